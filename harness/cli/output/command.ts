import { CommanderError } from 'commander';
import { describeProblem, EnvironmentError, InputError, messageOf, UsageError } from '../../../platform/problems.ts';
import { STOP_SIGNALS, type StopSignal } from '../../../platform/scratch.ts';
import { printable } from '../../../reports/text/printable.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { causeOf } from './output-folder.ts';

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

/** Each stays one line, whatever a user's text in it holds. */
export function writeLines(output: Output, lines: readonly string[], prefix = ''): void {
  if (lines.length > 0) output.write(lines.map((line) => `${prefix}${printable(line)}\n`).join(''));
}

/** Every scenario was skipped. Unlike other errors, it follows reports that say so. */
export class NothingRan extends UsageError {
  constructor(environment: string) {
    super(`nothing ran: no scenario has ${environment} among its environments`);
  }
}

/** The process was asked to stop. */
export class Interruption extends Error {
  constructor(readonly signalName: StopSignal) {
    super(`stopped by ${signalName}`);
  }
}

/**
 * While `work` is under way, these signals abort its controller instead of ending the process.
 * A repeat changes nothing: under npm one Ctrl-C arrives twice, and it must not cut the cleaning short.
 */
export async function interruptibly<Result>(work: (stop: AbortController) => Promise<Result>): Promise<Result> {
  const stop = new AbortController();
  const interrupt = (name: StopSignal) => stop.abort(new Interruption(name));
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  try {
    return await work(stop);
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, interrupt);
  }
}

const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/** The one place where an error becomes text and an exit code. */
export function printError(error: unknown, stderr: Output, { verbose }: { verbose: boolean }): ExitCode {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.badInput;
  if (error instanceof Interruption) {
    stderr.write(`${error.message}\n`);
    return EXIT[error.signalName];
  }
  writeLines(stderr, linesOf(error));
  if (verbose && error instanceof Error) writeLines(stderr, (error.stack ?? '').split('\n'));
  return error instanceof InputError || error instanceof UsageError ? EXIT.badInput : EXIT.environmentFailed;
}

function linesOf(error: unknown): string[] {
  if (error instanceof InputError) {
    // Scenarios that share a manifest each report its problems.
    const distinct = new Map(error.problems.map((problem) => [describeProblem(problem), problem.details ?? []]));
    const lines = [...distinct].flatMap(([text, details]) => [text, ...details.map((line) => `  ${line}`)]);
    return distinct.size > 1 ? [...lines, `${distinct.size} problems`] : lines;
  }
  if (error instanceof UsageError || error instanceof EnvironmentError) return [`error: ${error.message}`];
  // Any temporary file can meet a full disk, and that is no bug.
  const { code = '', path = 'a temporary file' } = error instanceof Error ? (error as NodeJS.ErrnoException) : {};
  if (NO_ROOM.includes(code)) return [`error: cannot write ${path}: ${causeOf(error)}`];
  return [`internal error: ${messageOf(error)}`, 'This is a bug in Weighbridge. --verbose shows where it happened.'];
}
