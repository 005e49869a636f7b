import { createHash } from 'node:crypto';
import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import { packagePath, VERSION } from '../../../platform/installation.ts';
import { messageOf, refusal } from '../../../platform/problems.ts';
import { OPEN_FAILURES } from '../../../platform/text-file.ts';
import { readOnce } from '../../input/file-cache.ts';

const PIECE_BYTES = 256 * 1024;
const BUILD_DIGITS = 16;
const BUNDLE = packagePath('dist/weighbridge.js');

/** A file by its name and content. Its folder differs from one machine to the next. */
export interface Fingerprint {
  readonly name: string;
  readonly sha256: string;
}

export const digestOf = (text: string) => createHash('sha256').update(text).digest('hex');

/** In pieces, because a trace can be larger than memory. */
function digestOfFile(file: string): string {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(PIECE_BYTES);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer)) {
      hash.update(buffer.subarray(0, size));
    }
    return hash.digest('hex');
  } catch (error) {
    const message = OPEN_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw refusal(file, message);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function fingerprintOf(files: readonly string[]): Fingerprint[] {
  return files.map((file) => ({ name: basename(file), sha256: readOnce(file, 'digest', () => digestOfFile(file)) }));
}

/** The bundle's entry names its chunks by their content, so its digest changes with any of the code. */
export const PRODUCT = {
  version: VERSION,
  build: existsSync(BUNDLE) ? digestOfFile(BUNDLE).slice(0, BUILD_DIGITS) : 'unbuilt',
};
