/** Behind a slow item, this many results for each place may wait to be taken. */
const MAX_WAITING = 8;

interface Room<Item> {
  /** How many items may be under way. */
  readonly count: number;
  /** The most that their sizes may come to. One that is larger runs alone. */
  readonly size?: number;
  sizeOf?(item: Item): number;
  /** Called at a failure, or when results are no longer wanted, so that those under way can be cut short. */
  abandon?(cause: unknown): void;
}

/**
 * Starts items in order, as many at once as there is room for, and gives their results in order, so which happens to
 * end first makes no difference. None starts after one has failed, and however it ends, none is left running.
 */
export async function* inOrder<Item, Result>(
  items: Iterable<Item>,
  { count, size = Infinity, sizeOf = () => 0, abandon }: Room<Item>,
  run: (item: Item) => Promise<Result>,
): AsyncGenerator<[Item, Result]> {
  const iterator = items[Symbol.iterator]();
  const untaken: Promise<() => [Item, Result]>[] = [];
  let next = iterator.next();
  let [running, used, isOver] = [0, 0, false];

  const start = async (item: Item) => {
    running++;
    used += sizeOf(item);
    try {
      const result = await run(item);
      return (): [Item, Result] => [item, result];
    } catch (error) {
      isOver = true;
      abandon?.(error);
      return () => {
        throw error;
      };
    } finally {
      running--;
      used -= sizeOf(item);
      // Alone, the next waits until this result is taken, since it may hold this thread for minutes.
      if (count > 1) queueMicrotask(startMore);
    }
  };
  const startMore = () => {
    for (; !next.done && !isOver && running < count && untaken.length < count * MAX_WAITING; next = iterator.next()) {
      if (running > 0 && used + sizeOf(next.value) > size) return;
      untaken.push(start(next.value));
    }
  };

  try {
    for (startMore(); untaken[0]; startMore()) {
      const ended = await untaken[0];
      untaken.shift();
      yield ended();
    }
  } finally {
    isOver = true;
    if (running > 0) abandon?.(new Error('the results are no longer wanted'));
    await Promise.all(untaken);
  }
}
