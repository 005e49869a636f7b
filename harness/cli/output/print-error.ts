import { CommanderError } from 'commander';
import { describeProblem, EnvironmentError, InputError, messageOf, UsageError } from '../../../platform/problems.ts';
import { printable, printableLines } from '../../../reports/text/printable.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { EXIT, type ExitCode } from './command.ts';
import { Interruption } from './interruption.ts';
import { causeOf } from './whole-file.ts';

const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/** The one place where an error becomes text and an exit code. */
export function printError(error: unknown, stderr: Output, { verbose }: { verbose: boolean }): ExitCode {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.badInput;
  if (error instanceof Interruption) {
    stderr.write(`${error.message}\n`);
    return EXIT[error.signalName];
  }
  for (const line of linesOf(error)) stderr.write(`${printable(line)}\n`);
  if (verbose && error instanceof Error) stderr.write(`${printableLines(error.stack ?? '')}\n`);
  return error instanceof InputError || error instanceof UsageError ? EXIT.badInput : EXIT.environmentFailed;
}

function linesOf(error: unknown): string[] {
  if (error instanceof InputError) {
    // Scenarios that share a manifest each report its problems.
    const lines = [...new Set(error.problems.map(describeProblem))];
    return lines.length > 1 ? [...lines, `${lines.length} problems`] : lines;
  }
  if (error instanceof UsageError || error instanceof EnvironmentError) return [`error: ${error.message}`];
  // Any temporary file can meet a full disk, and that is no bug.
  const { code = '', path = 'a temporary file' } = error instanceof Error ? (error as NodeJS.ErrnoException) : {};
  if (NO_ROOM.includes(code)) return [`error: cannot write ${path}: ${causeOf(error)}`];
  return [`internal error: ${messageOf(error)}`, 'This is a bug in Weighbridge. --verbose shows where it happened.'];
}
