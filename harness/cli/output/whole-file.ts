import { closeSync, openSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { catchSignals } from '../../../platform/scratch.ts';

const CHARACTERS_PER_WRITE = 65_536;

/** The file appears whole or not at all, and a failure leaves the one that was there. */
export function writeWholeFile(path: string, pieces: Iterable<string>): void {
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

export function writeToDevice(path: string, pieces: Iterable<string>): void {
  explaining(path, () => writePieces(path, 'w', pieces));
}

export function isDeviceOrPipe(path: string): boolean {
  try {
    const stats = statSync(path);
    return !stats.isFile() && !stats.isDirectory();
  } catch {
    // Whatever is wrong with the path is reported when it is written.
    return false;
  }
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
