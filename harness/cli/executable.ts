import { fstatSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { EnvironmentError } from '../../platform/problems.ts';
import { ownSignals } from '../../platform/scratch.ts';
import type { Output } from '../../reports/text/progress.ts';
import { main } from './main.ts';
import { printError } from './output/command.ts';
import { causeOf } from './output/output-folder.ts';

/**
 * Node 20 spends a third of a run's CPU time optimising, much of it on code that runs once a cycle. With these it
 * waits longer and builds less. No result depends on them.
 */
const FLAGS = ['--interrupt-budget=250000', '--no-turbo-loop-peeling', '--no-turbo-inline-array-builtins'];
/** Flags come and go with V8's versions, and it complains of one that it does not know. */
const MEASURED_VERSION = '11.3.';

/**
 * For the command's own process, never for a program that imports the API. It waits until the command has loaded,
 * since V8 refuses compiled code from before a change of flags, and Node's own modules are such code.
 */
function tuneV8(): void {
  if (process.versions.v8.startsWith(MEASURED_VERSION)) for (const flag of FLAGS) setFlagsFromString(flag);
}

function outputOf(stream: NodeJS.WriteStream & { fd: number }, name: string): Output {
  let broken = false;
  const giveUp = (error: unknown) => {
    if (broken) return;
    broken = true;
    // A reader that has seen enough, such as `head`, changes no verdict.
    if ((error as NodeJS.ErrnoException).code === 'EPIPE') {
      streams.stderr.write(`warning: ${name} was closed by its reader, so the rest was not printed\n`);
    } else {
      const failure = new EnvironmentError(`cannot write ${name}: ${causeOf(error)}`);
      process.exitCode = printError(failure, streams.stderr, { verbose: false });
    }
  };
  // Node's stream says nothing when a file takes only a part of the text, as on a disk that has just filled.
  const writeToFile = (text: string) => {
    try {
      writeFileSync(stream.fd, text);
    } catch (error) {
      giveUp(error);
    }
  };
  stream.on('error', giveUp);
  const isFile = fstatSync(stream.fd).isFile();
  const isTerminal = stream.isTTY === true && process.env.TERM !== 'dumb';
  return {
    color: isTerminal && !process.env.NO_COLOR,
    screen: isTerminal && stream.rows > 0 ? stream : undefined,
    write: (text) => broken || (isFile ? writeToFile(text) : stream.write(text)),
  };
}

const streams = {
  stdout: outputOf(process.stdout, 'standard output'),
  stderr: outputOf(process.stderr, 'standard error'),
};
ownSignals();
export const exitCode = main(process.argv.slice(2), streams, tuneV8);
