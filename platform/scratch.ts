import { mkdtempSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { EnvironmentError, messageOf } from './problems.ts';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
export type StopSignal = (typeof STOP_SIGNALS)[number];

const folders = new Set<string>();
const stopping = new AbortController();
let mayCatchSignals = false;

/** For a program that writes in a scratch folder, and must end before that is removed. */
export const STOPPING: AbortSignal = stopping.signal;

/** For the command's own process. A program that imports the API keeps its signals to itself. */
export function ownSignals(): void {
  mayCatchSignals = true;
}

/**
 * From now on a signal waits for the event loop, and removes the scratch folders before it ends the process.
 * This starts only when there is something to lose, since reading a large file or a pipe does not yield. It never ends,
 * since Node drops a signal that is waiting when its last listener goes.
 */
export function catchSignals(): void {
  // First in line, so that it still sees a listener that is there for one signal only.
  if (mayCatchSignals) for (const name of STOP_SIGNALS) process.prependListener(name, stop);
  mayCatchSignals = false;
}

function stop(name: NodeJS.Signals): void {
  // Another listener winds the command down, which removes the folders in their turn.
  if (process.listenerCount(name) > 1) return;
  stopping.abort();
  try {
    for (const folder of folders) {
      // Threads are still at work, and would add to it as it is emptied.
      renameSync(folder, `${folder}-ended`);
      removeScratch(`${folder}-ended`);
    }
  } finally {
    process.off(name, stop).kill(process.pid, name);
    // Process 1 of a container outlives that.
    process.exit(128 + constants.signals[name]);
  }
}

/** The real path of a new temporary folder. */
export function makeScratch(purpose: string): string {
  catchSignals();
  try {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), `weighbridge-${purpose}-`)));
    folders.add(folder);
    return folder;
  } catch (error) {
    throw new EnvironmentError(`cannot create a temporary folder: ${messageOf(error)}`);
  }
}

export function removeScratch(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  folders.delete(folder);
}

export async function inScratch<Result>(purpose: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = makeScratch(purpose);
  try {
    return await work(folder);
  } finally {
    removeScratch(folder);
  }
}
