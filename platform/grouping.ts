type Group<Item> = [Item, ...Item[]];

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Group<Item>> {
  const groups = new Map<Key, Group<Item>>();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

export function addTo<Item, Key>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** What a map has under a key, which is made on first use. */
export function getOrAdd<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

/** `flat`, which takes ten times as long in Node 20. */
export function concat<Item>(lists: readonly (readonly Item[])[]): Item[] {
  const items: Item[] = [];
  for (const list of lists) for (const item of list) items.push(item);
  return items;
}

export const isSameList = (left: readonly unknown[], right: readonly unknown[]) =>
  left === right || (left.length === right.length && left.every((item, place) => item === right[place]));

/** `map`, without the results that are undefined. `flatMap` could do it, as slowly as `flat`. */
export function filterMap<Item, Result>(items: readonly Item[], map: (item: Item) => Result | undefined): Result[] {
  const results: Result[] = [];
  for (const item of items) {
    const result = map(item);
    if (result !== undefined) results.push(result);
  }
  return results;
}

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
      if (key !== undefined) addTo(waiting, key, place);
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

/** Remembers an answer for as long as its argument lives. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}
