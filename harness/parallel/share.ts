export interface Shard {
  /** From 1. */
  readonly position: number;
  readonly count: number;
}

/** Dealt like cards, so that a folder of long scenarios is spread over the shards. */
export function shareOf<Item>(items: readonly Item[], { position, count }: Shard): Item[] {
  return items.filter((_, index) => index % count === position - 1);
}

export const sizeOfShare = (total: number, { position, count }: Shard) => Math.floor((total - position) / count) + 1;
