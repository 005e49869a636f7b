import type { Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import type { Output } from '../../../reports/text/progress.ts';

export const EXIT = {
  success: 0,
  checkFailed: 1,
  badInput: 2,
  environmentFailed: 3,
  // As a shell reports them: 128 and the signal's number.
  SIGHUP: 129,
  SIGINT: 130,
  SIGTERM: 143,
} as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface Streams {
  readonly stdout: Output;
  readonly stderr: Output;
}

/** What each command's file exports. */
export interface CommandModule {
  /** Declares its arguments, options and examples. */
  configure(command: Command): void;
  execute(command: Command, streams: Streams): Promise<ExitCode>;
  /** The files in its `--out` folder that give a verdict. */
  readonly VERDICT_FILES?: readonly string[];
}

/** Every scenario was skipped. Unlike other errors, it follows reports that say so. */
export class NothingRan extends UsageError {
  constructor(environment: string) {
    super(`nothing ran: no scenario has ${environment} among its environments`);
  }
}
