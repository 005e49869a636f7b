import { InvalidArgumentError } from 'commander';

export interface Shard {
  /** From 1. */
  readonly position: number;
  readonly count: number;
}

export function parseShard(text: string): Shard {
  const [, position = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.map(Number) ?? [];
  if (position < 1 || position > count) throw new InvalidArgumentError('Write I/N with I from 1 to N, such as 2/4.');
  return { position, count };
}

/** Dealt like cards, so that a folder of long scenarios is spread over the shards. */
export function shareOf<Item>(items: readonly Item[], { position, count }: Shard): Item[] {
  return items.filter((_, index) => index % count === position - 1);
}

export const sizeOfShare = (total: number, { position, count }: Shard) => Math.floor((total - position) / count) + 1;
