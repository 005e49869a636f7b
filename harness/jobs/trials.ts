import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstFound } from '../threads/first-found.ts';
import { replying } from '../threads/reply.ts';
import type { Task } from '../tune/sweep/task.ts';
import { startWorkers } from '../tune/sweep/workers.ts';
import type { Measurement } from '../tune/trial.ts';

export const MEASUREMENTS_FILE = 'measurements.json';

/** One shard of a stage of `tune`. It writes a `Reply`, so that bad input is reported as it would be locally. */
export async function measureTasks(tasksFile: string, workerCount: number, outFolder: string): Promise<void> {
  const workers = startWorkers(workerCount);
  const measureAll = replying(async (tasks: readonly Task[]) => {
    const measurements: Measurement[] = [];
    await firstFound(tasks.entries(), workerCount, async ([index, task]) => {
      measurements[index] = await workers.run(task);
    });
    return measurements;
  });
  const reply = await measureAll(JSON.parse(readFileSync(tasksFile, 'utf8'))).finally(workers.close);
  writeFileSync(join(outFolder, MEASUREMENTS_FILE), JSON.stringify(reply));
}
