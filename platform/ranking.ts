/** Keeps the items 0 to size - 1 in order of a number that can change, at O(log size) a change. Ties go to the lowest. */
export class Ranking {
  /** The item with the lowest key. Meaningless while empty. */
  first = 0;
  /** Infinity while empty. */
  lowestKey = Infinity;
  private readonly keys: number[] = [];
  private readonly heap: number[] = [];
  private readonly places: number[] = [];

  /** Returns the new item. */
  add(key: number): number {
    const item = this.keys.length;
    this.keys.push(key);
    this.heap.push(item);
    this.places.push(item);
    this.set(item, key);
    return item;
  }

  keyOf(item: number): number {
    return this.keys[item] as number;
  }

  set(item: number, key: number): void {
    const { keys, heap, places } = this;
    keys[item] = key;
    let at = places[item] as number;
    while (at > 0) {
      const above = heap[(at - 1) >> 1] as number;
      if (!this.precedes(item, above)) break;
      heap[at] = above;
      places[above] = at;
      at = (at - 1) >> 1;
    }
    for (let child = 2 * at + 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && this.precedes(heap[child + 1] as number, heap[child] as number)) child++;
      const below = heap[child] as number;
      if (!this.precedes(below, item)) break;
      heap[at] = below;
      places[below] = at;
      at = child;
    }
    heap[at] = item;
    places[item] = at;
    this.first = heap[0] as number;
    this.lowestKey = keys[this.first] as number;
  }

  private precedes(a: number, b: number): boolean {
    const keyA = this.keys[a] as number;
    const keyB = this.keys[b] as number;
    return keyA < keyB || (keyA === keyB && a < b);
  }
}
