#!/usr/bin/env node
import { EnvironmentError } from '../../platform/problems.ts';
import { main } from '../main.ts';
import type { Output } from './command.ts';
import { printError } from './print-error.ts';

function outputOf(stream: NodeJS.WriteStream): Output {
  let broken = false;
  stream.on('error', (error: NodeJS.ErrnoException) => {
    // A reader that has seen enough, such as `head`, changes no verdict.
    if (!broken && error.code !== 'EPIPE') {
      const failure = new EnvironmentError(`cannot write the output: ${error.message}`);
      process.exitCode = printError(failure, streams.stderr, { verbose: false });
    }
    broken = true;
  });
  const isTerminal = stream.isTTY === true && process.env.TERM !== 'dumb';
  return {
    color: isTerminal && !process.env.NO_COLOR,
    screen: isTerminal && stream.rows > 0 ? stream : undefined,
    write: (text) => broken || stream.write(text),
  };
}

const streams = { stdout: outputOf(process.stdout), stderr: outputOf(process.stderr) };
const exitCode = await main(process.argv.slice(2), streams);
process.exitCode ??= exitCode;
