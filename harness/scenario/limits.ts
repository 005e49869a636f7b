/** Well above real use. Past them a scenario is refused at once, rather than left to run out of memory. */
export const LIMITS = {
  pods: 5000,
} as const;
