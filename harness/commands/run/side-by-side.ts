export interface Task<Result> {
  /** The room that it takes while it runs. */
  readonly size: number;
  run(): Promise<Result>;
}

/**
 * Starts tasks in order, as many at once as the limits allow, and gives their results in order.
 * A task that fails aborts `stop`. However it ends, no task is left running.
 */
export async function* sideBySide<Result>(
  tasks: readonly Task<Result>[],
  limits: { readonly count: number; readonly room: number },
  stop: AbortController,
): AsyncIterable<Result> {
  const unreported: Promise<Result | undefined>[] = [];
  let started = 0;
  const running = new Set<Task<Result>>();
  const fits = ({ size }: Task<Result>) =>
    running.size < limits.count && [...running].reduce((sum, task) => sum + task.size, size) <= limits.room;
  const startMore = () => {
    for (let task = tasks[started]; task && !stop.signal.aborted; task = tasks[++started]) {
      if (running.size > 0 && !fits(task)) return;
      running.add(task);
      unreported.push(runToEnd(task));
    }
  };
  const runToEnd = async (task: Task<Result>) => {
    const result = await task.run().catch((error) => void stop.abort(error));
    running.delete(task);
    startMore();
    return result;
  };

  try {
    startMore();
    for (let ending = unreported.shift(); ending; ending = unreported.shift()) {
      const result = await ending;
      if (result === undefined) break;
      yield result;
    }
    stop.signal.throwIfAborted();
  } finally {
    if (running.size > 0) stop.abort(new Error('the results are no longer wanted'));
    await Promise.all(unreported);
  }
}
