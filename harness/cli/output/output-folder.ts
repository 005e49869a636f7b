import {
  closeSync,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { EnvironmentError, messageOf, UsageError } from '../../../platform/problems.ts';
import { catchSignals } from '../../../platform/scratch.ts';
import { statusOf } from '../../input/files.ts';

const CHARACTERS_PER_WRITE = 65_536;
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

  /** For a file that its user may edit. Where another text has its name, it takes the next free one, which is returned. */
  add(stem: string, extension: string, text: string): string {
    for (let copy = 1; ; copy++) {
      const name = `${stem}${copy > 1 ? `-${copy}` : ''}${extension}`;
      const path = join(this.path, name);
      if (!isTaken(path)) this.write(name, [text]);
      else if (!statusOf(path)?.isFile() || readFileSync(path, 'utf8') !== text) continue;
      return name;
    }
  }

  /** The file appears whole or not at all. */
  write(name: string, pieces: Iterable<string>): void {
    writeWholeFile(join(this.path, name), pieces);
  }
}

/** A broken link counts. Where nothing can be seen, writing there says why. */
const isTaken = (path: string) => statusOf(path, lstatSync) !== undefined;

/** Throws `UsageError` unless a file that its user may edit can be written here. No input is ever overwritten. */
export function checkOutputFile(path: string | undefined, isForced = false, inputs: Iterable<string> = []): void {
  if (path === undefined) {
    if (isForced) throw new UsageError('--force needs --out');
    return;
  }
  if (path === '' || path === '-' || path.endsWith('/')) throw new UsageError('--out needs the name of a file');
  const target = statusOf(path);
  if (target && !target.isFile()) throw new UsageError(`${path} is not a file; --out needs the name of one`);
  const sources = target ? [...new Set(inputs)].map((file) => statusOf(file)) : [];
  if (sources.some((source) => source?.ino === target?.ino && source?.dev === target?.dev))
    throw new UsageError(`${path} is one of the inputs; choose another --out`);
  if (isTaken(path) && !isForced) throw new UsageError(`${path} exists; add --force to overwrite it`);
}

/** The one file that `--out` names. A link is followed, and a device such as `/dev/stdout` is never replaced. */
export function writeOutputFile(path: string, pieces: Iterable<string>): void {
  if (isDeviceOrPipe(path)) explaining(path, () => writePieces(path, 'w', pieces));
  else if (existsSync(path) && lstatSync(path).isSymbolicLink()) writeWholeFile(realpathSync(path), pieces);
  else new OutputFolder(dirname(path)).write(basename(path), pieces);
}

export const REPORT_FILES = ['result.json', 'junit.xml', 'summary.md', 'report.html'];

/** So that an earlier run's verdict cannot be taken for this one's. A folder that cannot be changed is reported elsewhere. */
export function removeVerdicts(folder: string | undefined, names: readonly string[]): void {
  if (!folder) return;
  for (const name of names) {
    try {
      unlinkSync(join(folder, name));
    } catch {}
  }
}

/** The file appears whole or not at all, and a failure leaves the one that was there. */
function writeWholeFile(path: string, pieces: Iterable<string>): void {
  const draft = join(dirname(path), `.weighbridge-${process.pid}.tmp`);
  // A signal then waits until the draft is gone.
  catchSignals();
  explaining(path, () => {
    if (isDeviceOrPipe(path)) throw new EnvironmentError(`cannot write ${path}: a device or a pipe is in the way`);
    // In a container every run has the same process id, and one that was killed leaves its draft.
    rmSync(draft, { force: true });
    try {
      writePieces(draft, 'wx', pieces);
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  });
}

function isDeviceOrPipe(path: string): boolean {
  const status = statusOf(path);
  return status !== undefined && !status.isFile() && !status.isDirectory();
}

/** Such as `no space left on device (ENOSPC)`, without the call and the draft's name. */
export function causeOf(error: unknown): string {
  const [code, words] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
  return words ? `${words} (${code})` : messageOf(error);
}

function explaining(path: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    // An error in making the text is no fault of the disk.
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new EnvironmentError(`cannot write ${path}: ${causeOf(error)}`);
  }
}

function writePieces(path: string, mode: string, pieces: Iterable<string>): void {
  const descriptor = openSync(path, mode);
  try {
    let pending = '';
    for (const piece of pieces) {
      pending += piece;
      if (pending.length < CHARACTERS_PER_WRITE) continue;
      writeFileSync(descriptor, pending);
      pending = '';
    }
    writeFileSync(descriptor, pending);
  } finally {
    closeSync(descriptor);
  }
}
