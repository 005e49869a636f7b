import { availableParallelism } from 'node:os';
import type { Command } from 'commander';
import { wholeNumber } from './whole-number.ts';

const MOST_WORKERS = 256;

export function addWorkersFlag(command: Command, what = 'how many to run at once'): Command {
  return command.option('--workers <count>', `${what} (default: one for each core)`, wholeNumber(1, MOST_WORKERS));
}

export const workerCountOf = ({ workers }: { readonly workers?: number }) => workers ?? availableParallelism();
