/** Keeps the items 0 to size - 1 in order of a number that can change, at O(log size) a change. Ties go to the lowest. */
export class Ranking {
  /** The item with the lowest key. Meaningless while empty. */
  first = 0;
  /** Infinity while empty. */
  lowestKey = Infinity;
  private size = 0;
  /** A tournament: node 1 is the final, the children of node n are 2n and 2n + 1, and item 0 is node `leaves`. */
  private leaves = 1;
  private keys = new Float64Array(2).fill(Infinity);
  private winners = new Int32Array(2);

  /** Returns the new item. */
  add(key: number): number {
    if (this.size === this.leaves) this.grow();
    this.set(this.size, key);
    return this.size++;
  }

  keyOf(item: number): number {
    return this.keys[this.leaves + item] as number;
  }

  set(item: number, key: number): void {
    const { keys, winners } = this;
    let node = this.leaves + item;
    if (keys[node] === key && winners[node] === item) return;
    keys[node] = key;
    winners[node] = item;
    for (; node > 1; node >>= 1) {
      const left = node & ~1;
      const winner = left + Number((keys[left + 1] as number) < (keys[left] as number));
      keys[node >> 1] = keys[winner] as number;
      winners[node >> 1] = winners[winner] as number;
    }
    this.first = winners[1] as number;
    this.lowestKey = keys[1] as number;
  }

  /** The lowest item, not below `from`, whose key is at most `limit`. With none, it is past the last item. */
  nextWithin(from: number, limit: number): number {
    const { keys, leaves } = this;
    if (from >= leaves || this.lowestKey > limit) return leaves;
    let node = leaves + from;
    while ((keys[node] as number) > limit) {
      while (node & 1) node >>= 1;
      if (node++ === 0) return leaves;
    }
    while (node < leaves) node = 2 * node + Number((keys[2 * node] as number) > limit);
    return node - leaves;
  }

  private grow(): void {
    const keys = this.keys.subarray(this.leaves);
    this.leaves *= 2;
    this.keys = new Float64Array(2 * this.leaves).fill(Infinity);
    this.winners = new Int32Array(2 * this.leaves);
    for (const [item, key] of keys.entries()) this.set(item, key);
  }
}
