import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { poll } from '../../../platform/poll.ts';
import { printable } from '../../../reports/text/printable.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { readInputFiles } from '../../input/files.ts';
import { filesNamedBy, type Overrides } from '../../input/scenario/load-scenario.ts';
import type { Scenario } from '../../model/scenario.ts';
import { interruptibly, printError } from '../output/command.ts';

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
const nextChange = (watched: WatchedFiles, stderr: Output) =>
  interruptibly(({ signal }) => {
    stderr.write('\nWatching for changes. Ctrl-C ends it.\n');
    return poll(() => watched.hasSettledChange(), { everyMs: LOOK_EVERY_MS, signal });
  });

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

/** It differs after any save, in place or by a rename, and when the file comes or goes. */
function stampOf(path: string): string {
  try {
    const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    return `${ino} ${size} ${mtimeNs} ${ctimeNs}`;
  } catch {
    return 'absent';
  }
}

export interface Changes {
  /** The files that were saved, added or removed. */
  readonly files: readonly string[];
  /** The listed files that are among those, or name one of them. */
  readonly affected: readonly string[];
}

/**
 * Finds changes by looking. Unlike the system's file events, that works through renames and links, for files that do
 * not exist yet, and on network and container mounts.
 */
export class WatchedFiles {
  /** For each listed file: its own stamp and those of the files that it names, as they were before it was last read. */
  private stamps = new Map<string, Map<string, string>>();
  private lastLook = '';

  constructor(
    private readonly list: () => readonly string[],
    private readonly filesNamedBy: (file: string) => readonly string[],
  ) {}

  /** Whether something has changed, and then stayed the same since the last call, so that a save is over. */
  hasSettledChange(): boolean {
    const { files } = this.changesAmong(this.list());
    const previous = this.lastLook;
    this.lastLook = JSON.stringify(files.map((file) => [file, stampOf(file)]));
    return files.length > 0 && this.lastLook === previous;
  }

  /** What has changed since the last call. At first, that is every listed file. */
  takeChanges(): Changes {
    const listed = this.list();
    const changes = this.changesAmong(listed);
    const stamped = (file: string) => [file, stampOf(file)] as const;
    const afresh = (file: string) => new Map([stamped(file), ...this.filesNamedBy(file).map(stamped)]);
    const affected = new Set(changes.affected);
    this.stamps = new Map(listed.map((file) => [file, (!affected.has(file) && this.stamps.get(file)) || afresh(file)]));
    return changes;
  }

  private changesAmong(listed: readonly string[]): Changes {
    const files = new Set(this.stamps.keys());
    for (const file of listed) files.delete(file);
    const affected = listed.filter((file) => {
      const known = [...(this.stamps.get(file) ?? [[file, 'new'] as const])];
      const changed = known.filter(([path, stamp]) => stampOf(path) !== stamp);
      for (const [path] of changed) files.add(path);
      return changed.length > 0;
    });
    return { files: [...files], affected };
  }
}
