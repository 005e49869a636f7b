import { setImmediate as nextTurn } from 'node:timers/promises';
import { startThreads, type Threads } from '../../threads/pool.ts';
import type { Measurement } from '../trial.ts';
import { perform, type Task } from './task.ts';

export type Workers = Threads<Task, Measurement>;

export function startWorkers(count: number): Workers {
  if (count > 1) return startThreads('tune-worker', count);
  return {
    async run(task) {
      const measurement = await perform(task);
      // A run never yields to the event loop, which is where a signal is heard.
      await nextTurn();
      return measurement;
    },
    close: async () => {},
  };
}
