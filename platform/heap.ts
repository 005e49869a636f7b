/** A binary min-heap of items under numeric keys. Items with equal keys leave in the order they came. */
export class Heap<Item> {
  /** Infinity when empty. */
  lowestKey = Infinity;
  private readonly keys: number[] = [];
  private readonly turns: number[] = [];
  private readonly items: Item[] = [];
  private nextTurn = 0;

  get size(): number {
    return this.items.length;
  }

  get lowest(): Item | undefined {
    return this.items[0];
  }

  push(key: number, item: Item): void {
    let at = this.items.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if ((this.keys[parent] as number) <= key) break;
      this.move(parent, at);
      at = parent;
    }
    this.place(at, key, this.nextTurn++, item);
    this.lowestKey = this.keys[0] as number;
  }

  pop(): Item | undefined {
    const lowest = this.items[0];
    const last = this.items.length - 1;
    if (last < 0) return undefined;
    let at = 0;
    for (let child = 1; child < last; child = 2 * at + 1) {
      if (child + 1 < last && this.precedes(child + 1, child)) child++;
      if (this.precedes(last, child)) break;
      this.move(child, at);
      at = child;
    }
    this.move(last, at);
    this.keys.pop();
    this.turns.pop();
    this.items.pop();
    this.lowestKey = last > 0 ? (this.keys[0] as number) : Infinity;
    return lowest;
  }

  private precedes(a: number, b: number): boolean {
    const keyA = this.keys[a] as number;
    const keyB = this.keys[b] as number;
    return keyA < keyB || (keyA === keyB && (this.turns[a] as number) < (this.turns[b] as number));
  }

  private move(from: number, to: number): void {
    this.place(to, this.keys[from] as number, this.turns[from] as number, this.items[from] as Item);
  }

  private place(at: number, key: number, turn: number, item: Item): void {
    this.keys[at] = key;
    this.turns[at] = turn;
    this.items[at] = item;
  }
}
