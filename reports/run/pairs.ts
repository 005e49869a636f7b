/**
 * Each later item in order, with an earlier one that has the same key, and then the earlier ones that are left over.
 * What one key leaves single is tried with the next, and so is an item that has no such key.
 */
export function pairUp<Item>(
  earlier: readonly Item[],
  later: readonly Item[],
  ...keys: readonly ((item: Item) => unknown)[]
): (readonly [earlier: Item | undefined, later: Item | undefined])[] {
  const single = new Map(earlier.entries());
  const partners = new Map<number, Item>();
  for (const keyOf of keys) {
    const waiting = new Map<unknown, number[]>();
    for (const [place, item] of [...single].reverse()) {
      const key = keyOf(item);
      if (key !== undefined && !waiting.get(key)?.push(place)) waiting.set(key, [place]);
    }
    for (const [at, item] of later.entries()) {
      const place = partners.has(at) ? undefined : waiting.get(keyOf(item))?.pop();
      if (place !== undefined && single.delete(place)) partners.set(at, earlier[place] as Item);
    }
  }
  return [
    ...later.map((item, at) => [partners.get(at), item] as const),
    ...[...single.values()].map((item) => [item, undefined] as const),
  ];
}
