import { closeSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { UsageError } from './command.ts';

const LONGEST_STEM = 80;

/** The folder that `--out` names. */
export class OutputFolder {
  private readonly stems = new Set<string>();

  constructor(readonly path: string) {
    if (path === '') throw new UsageError('--out needs the name of a folder');
    try {
      mkdirSync(path, { recursive: true });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'EEXIST' || code === 'ENOTDIR') throw new UsageError(`--out ${path}: a file is in the way`);
      throw new EnvironmentError(`cannot create ${path}: ${messageOf(error)}`);
    }
  }

  /** The start of a file name, made from a user's text: safe on any file system, and not given out before. */
  claimStem(text: string): string {
    const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? ['scenario'];
    const wanted = words.join('-').slice(0, LONGEST_STEM);
    let stem = wanted;
    for (let copy = 2; this.stems.has(stem); copy++) stem = `${wanted}-${copy}`;
    this.stems.add(stem);
    return stem;
  }

  remove(name: string): void {
    try {
      rmSync(join(this.path, name), { force: true });
    } catch (error) {
      throw new EnvironmentError(`cannot remove ${join(this.path, name)}: ${messageOf(error)}`);
    }
  }

  /** The file appears whole or not at all. */
  write(name: string, pieces: Iterable<string>): void {
    const path = join(this.path, name);
    const draft = join(this.path, `.${name}.${process.pid}.tmp`);
    try {
      writeNewFile(draft, pieces);
      renameSync(draft, path);
    } catch (error) {
      rmSync(draft, { force: true });
      throw new EnvironmentError(`cannot write ${path}: ${messageOf(error)}`);
    }
  }
}

function writeNewFile(path: string, pieces: Iterable<string>): void {
  const descriptor = openSync(path, 'wx');
  try {
    for (const piece of pieces) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
}
