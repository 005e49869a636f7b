import { statSync } from 'node:fs';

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
