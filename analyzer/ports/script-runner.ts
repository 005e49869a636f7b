/** One call of a custom script. Plain JSON, so that it can be run elsewhere. */
export interface ScriptJob {
  readonly source: string;
  /** What tracebacks call it. */
  readonly fileName: string;
  /** Its stdin. */
  readonly input: string;
  readonly timeoutMs: number;
  /** When set, the script's clock reads this, and `random` is seeded with it. */
  readonly nowMs?: number;
}

export interface ScriptEnding {
  readonly stdout: string;
  readonly stderr: string;
  /** Null when a signal ended it. */
  readonly exitCode: number | null;
  /** Why the runner ended it, when it did. */
  readonly stopped?: 'timeout' | 'flood';
}

/** Rejects only when the script could not be started. Whatever the script does is an ending. */
export type ScriptRunner = (job: ScriptJob) => Promise<ScriptEnding>;

/** For each of stdout and stderr. */
export const MAX_OUTPUT_BYTES = 2 ** 20;

export const runnerLost = (cause: string) =>
  `the script runner was lost while the script ran (${cause}); the script may have used up its memory or sent it a signal`;
