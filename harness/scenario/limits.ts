/** Well above real use. Past them a scenario is refused at once, rather than left to run out of memory. */
export const LIMITS = {
  pods: 5000,
  gpusPerPod: 64,
  podsPerGpu: 64,
  durationMs: 30 * 86_400_000,
  ratePerSecond: 1_000_000,
  traceSpeed: 1_000_000,
  concurrency: 1_000_000,
  tokens: 10_000_000,
  retries: 100,
  weight: 1_000_000,
  fileBytes: 8 * 2 ** 20,
  /** In one file, with its aliases expanded. */
  values: 500_000,
  depth: 100,
} as const;
