import { InvalidArgumentError } from 'commander';
import type { Shard } from '../../shards/share.ts';

export function parseShard(text: string): Shard {
  const [, position = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.map(Number) ?? [];
  if (position < 1 || position > count) throw new InvalidArgumentError('Write I/N with I from 1 to N, such as 2/4.');
  return { position, count };
}
