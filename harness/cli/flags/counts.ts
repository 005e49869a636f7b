import { availableParallelism } from 'node:os';
import { type Command, InvalidArgumentError } from 'commander';
import type { Shard } from '../../parallel/share.ts';

const within = (digits: RegExp, least: number, most: number) => (text: string) => {
  if (digits.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from ${least} to ${most}.`);
};

export const wholeNumber = (least: number, most: number) => within(/^\d+$/, least, most);

/** From 1, with no leading zero. */
export const countUpTo = (most: number) => within(/^[1-9]\d*$/, 1, most);

export const parseSeed = wholeNumber(0, Number.MAX_SAFE_INTEGER);

export const MAX_SEEDS = 10_000;
export const parseSeedCount = countUpTo(MAX_SEEDS);

export function parseShard(text: string): Shard {
  const [, position = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.map(Number) ?? [];
  if (position < 1 || position > count) throw new InvalidArgumentError('Write I/N with I from 1 to N, such as 2/4.');
  return { position, count };
}

const MAX_WORKERS = 256;

export function addWorkersFlag(
  command: Command,
  what = 'how many runs to do at once',
  usual = 'one for each core',
): Command {
  return command.option('--workers <count>', `${what} (default: ${usual})`, wholeNumber(1, MAX_WORKERS));
}

export const workerCountOf = ({ workers }: { readonly workers?: number }) => workers ?? availableParallelism();
