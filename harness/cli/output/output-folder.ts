import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { EnvironmentError, UsageError } from '../../../platform/problems.ts';
import type { Formats } from '../../../reports/formats.ts';
import { causeOf, isDeviceOrPipe, writeToDevice, writeWholeFile } from './whole-file.ts';

const MAX_STEM_CHARACTERS = 80;
/** On Windows these are devices, whatever follows the dot. */
const RESERVED_STEM = /^(con|prn|aux|nul|com\d|lpt\d)$/;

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
      throw new EnvironmentError(`cannot create ${path}: ${causeOf(error)}`);
    }
  }

  /** The start of a file name, made from a user's text: safe on any file system, and not given out before. */
  claimStem(text: string): string {
    const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? ['scenario'];
    const wanted = words.join('-').slice(0, MAX_STEM_CHARACTERS).replace(RESERVED_STEM, '$1-scenario');
    let stem = wanted;
    for (let copy = 2; this.stems.has(stem); copy++) stem = `${wanted}-${copy}`;
    this.stems.add(stem);
    return stem;
  }

  remove(name: string): void {
    try {
      rmSync(join(this.path, name), { force: true });
    } catch (error) {
      throw new EnvironmentError(`cannot remove ${join(this.path, name)}: ${causeOf(error)}`);
    }
  }

  /** The file appears whole or not at all. */
  write(name: string, pieces: Iterable<string>): void {
    writeWholeFile(join(this.path, name), pieces);
  }

  writeAll<Subject extends unknown[]>(formats: Formats<Subject>, ...subject: Subject): void {
    for (const [name, render] of Object.entries(formats)) this.write(name, render(...subject));
  }
}

/** The one file that `--out` names. A link is followed, and a device such as `/dev/stdout` is never replaced. */
export function writeOutputFile(path: string, pieces: Iterable<string>): void {
  if (isDeviceOrPipe(path)) writeToDevice(path, pieces);
  else if (existsSync(path) && lstatSync(path).isSymbolicLink()) writeWholeFile(realpathSync(path), pieces);
  else new OutputFolder(dirname(path)).write(basename(path), pieces);
}

export const REPORT_FILES = ['result.json', 'junit.xml', 'summary.md', 'report.html'];

/** So that an earlier run's verdict cannot be taken for this one's. A folder that cannot be changed is reported elsewhere. */
export function removeVerdicts(folder: string | undefined, names: readonly string[]): void {
  for (const name of folder ? names : []) {
    try {
      unlinkSync(join(folder ?? '', name));
    } catch {}
  }
}
