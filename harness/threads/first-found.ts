/**
 * Tries the items, `count` at a time, up to the first that gives something or throws. Those under way are let finish.
 * Which happens to end first makes no difference.
 */
export async function firstFound<Item, Found>(
  items: Iterable<Item>,
  count: number,
  attempt: (item: Item, index: number) => Promise<Found | undefined>,
): Promise<Found | undefined> {
  const iterator = items[Symbol.iterator]();
  const ends: ({ index: number } & ({ found: Found } | { error: unknown }))[] = [];
  let started = 0;
  const work = async () => {
    while (ends.length === 0) {
      const index = started++;
      try {
        const next = iterator.next();
        if (next.done) return;
        const found = await attempt(next.value, index);
        if (found !== undefined) ends.push({ index, found });
      } catch (error) {
        ends.push({ index, error });
      }
    }
  };
  await Promise.all(Array.from({ length: count }, work));
  const [first] = ends.sort((a, b) => a.index - b.index);
  if (first && 'error' in first) throw first.error;
  return first?.found;
}
