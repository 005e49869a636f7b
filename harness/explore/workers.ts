import { firstFound } from '../threads/first-found.ts';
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
export function firstWanted(
  workers: Workers,
  cases: Iterable<Case>,
  isWanted: (trial: Trial) => boolean,
): Promise<{ index: number; trial: Trial } | undefined> {
  return firstFound(cases, workers.count, async (chosen, index) => {
    const trial = await workers.tryCase(chosen);
    return isWanted(trial) ? { index, trial } : undefined;
  });
}
