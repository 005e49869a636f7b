import { resolve } from 'node:path';
import { poll } from '../../../platform/poll.ts';
import { printable } from '../../../reports/text/printable.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { readInputFiles } from '../../input/files.ts';
import { filesNamedBy, type Overrides } from '../../input/scenario/load-scenario.ts';
import type { Scenario } from '../../model/scenario.ts';
import { abortOnSignals } from '../output/interruption.ts';
import { printError } from '../output/print-error.ts';
import { WatchedFiles } from './watched-files.ts';

const LOOK_EVERY_MS = 200;
const MAX_FILES_NAMED = 3;

interface Watching {
  readonly paths: readonly string[];
  readonly overrides: Overrides;
  readonly stderr: Output;
  readonly verbose: boolean;
  /** Loads every scenario, and runs those that are due. */
  run(isDue: (scenario: Scenario) => boolean): Promise<unknown>;
}

function listFiles(paths: readonly string[]): string[] {
  const files: string[] = [];
  readInputFiles(paths, ({ path }) => files.push(path));
  return files;
}

/** Only here does a signal become an `Interruption`. During a run it ends the process. */
async function nextChange(watched: WatchedFiles, stderr: Output): Promise<void> {
  const controller = new AbortController();
  const release = abortOnSignals(controller);
  stderr.write('\nWatching for changes. Ctrl-C ends it.\n');
  try {
    await poll(() => watched.hasSettledChange(), { everyMs: LOOK_EVERY_MS, signal: controller.signal });
  } finally {
    release();
  }
}

/** Runs everything, and then what each change affects, until a signal throws `Interruption`. */
export async function watch({ paths, overrides, stderr, verbose, run }: Watching): Promise<never> {
  const watched = new WatchedFiles(
    () => listFiles(paths),
    (file) => filesNamedBy(file, overrides),
  );
  const due = new Set(watched.takeChanges().affected.map((file) => resolve(file)));
  for (;;) {
    try {
      await run(({ file }) => due.has(resolve(file)));
      // After an error they stay due, since a mistake in one file keeps all from running.
      due.clear();
    } catch (error) {
      printError(error, stderr, { verbose });
    }
    await nextChange(watched, stderr);
    const { files, affected } = watched.takeChanges();
    for (const file of affected) due.add(resolve(file));
    const more = files.length > MAX_FILES_NAMED ? ` and ${files.length - MAX_FILES_NAMED} more` : '';
    stderr.write(`\nChanged: ${printable(files.slice(0, MAX_FILES_NAMED).join(', '))}${more}\n\n`);
  }
}
