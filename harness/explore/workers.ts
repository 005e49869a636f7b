import { startThreads } from '../threads/pool.ts';
import type { Case } from './case.ts';
import { type Trial, type TryCase, tryCase } from './trial.ts';

/** Where cases are tried, `count` at a time. */
export interface Workers {
  readonly count: number;
  readonly tryCase: TryCase;
}

export function startWorkers(count: number): Workers & { close(): Promise<void> } {
  if (count === 1) return { count, tryCase, close: async () => {} };
  const { run, close } = startThreads<Case, Trial>('explore-worker', count);
  return { count, tryCase: run, close };
}

/** The first of the cases whose trial is wanted. Which trial happens to end first makes no difference. */
export async function firstWanted(
  workers: Workers,
  cases: Iterable<Case>,
  isWanted: (trial: Trial) => boolean,
): Promise<{ index: number; trial: Trial } | undefined> {
  const iterator = cases[Symbol.iterator]();
  const ends: ({ index: number } & ({ trial: Trial } | { error: unknown }))[] = [];
  let started = 0;
  const work = async () => {
    while (ends.length === 0) {
      const index = started++;
      try {
        const next = iterator.next();
        if (next.done) return;
        const trial = await workers.tryCase(next.value);
        if (isWanted(trial)) ends.push({ index, trial });
      } catch (error) {
        ends.push({ index, error });
      }
    }
  };
  await Promise.all(Array.from({ length: workers.count }, work));
  const [first] = ends.sort((a, b) => a.index - b.index);
  if (first && 'error' in first) throw first.error;
  return first;
}
