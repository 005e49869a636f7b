import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { startThreads, type Threads } from '../../threads/pool.ts';
import type { Measurement } from '../trial.ts';
import { perform, type Task } from './task.ts';

export type Workers = Threads<Task, Measurement>;

/** Threads load the bundle, which may be older than the source. */
const IS_SOURCE = import.meta.url.endsWith('.ts');

/** Even one worker is a thread, so that a signal can end it in the middle of a run. */
export function startWorkers(count: number): Workers {
  if (count === 1 && IS_SOURCE) return { run: perform, close: async () => {} };
  // A thread that is ended cannot remove the folder of a script that it was running.
  const scratch = scratchFolder();
  const { run, close } = startThreads<Task, Measurement>('tune-worker', count, { TMPDIR: scratch });
  return { run, close: () => close().finally(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })) };
}

function scratchFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), 'weighbridge-tune-'));
  } catch (error) {
    throw new EnvironmentError(`cannot create a temporary folder: ${messageOf(error)}`);
  }
}
