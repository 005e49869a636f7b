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
  turns: 1000,
  weight: 1_000_000,
  /** Of all loads together, as their rates let one expect. */
  requests: 10_000_000_000,
  /** Pods times the scrapes, or the schedule periods, in a run. */
  podReadings: 20_000_000,
  /** The different times at which the windows of checks start or end. Requests are tallied between each two. */
  windowEdges: 1000,
  fileBytes: 8 * 2 ** 20,
  /** In one file, with its aliases expanded. */
  values: 500_000,
  /** In one file: each word, mark, comment, space and line break. */
  yamlTokens: 500_000,
  documents: 10_000,
  depth: 100,
} as const;
