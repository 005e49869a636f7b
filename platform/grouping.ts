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
