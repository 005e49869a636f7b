import type { Command } from 'commander';

export const EXIT = { held: 0, checkFailed: 1, badInput: 2, environmentFailed: 3 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface Output {
  write(text: string): unknown;
  /** Whether a person is watching who wants colour. */
  readonly color?: boolean;
}

export interface Streams {
  readonly stdout: Output;
  readonly stderr: Output;
}

/** What each command's file exports. */
export interface CommandModule {
  /** Declares its arguments, options and examples. */
  configure(command: Command): void;
  execute(command: Command, streams: Streams): Promise<ExitCode>;
}

/** The command line asks for something that cannot be done. Commands exit with 2. */
export class UsageError extends Error {}
