import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { TextDecoder } from 'node:util';
import { isUTF16BE, isUTF16LE } from 'encoding-japanese/src/encoding-detect.js';
import isGzip from 'is-gzip';
import { type InputError, messageOf, refusal } from './problems.ts';

const MIB = 2 ** 20;
/** Small, so that the rows parsed from a piece are used before the garbage collector must move them. */
const PIECE_BYTES = 8 * 1024;
const SAMPLED_BYTES = 512;

export const OPEN_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'no such file',
  ENOTDIR: 'no such file',
  EACCES: 'permission to read it is denied',
};

export function causeOfFailure(error: unknown): string {
  return OPEN_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? `cannot be read: ${messageOf(error)}`;
}

/** A user's text file in UTF-8 or UTF-16, decoded piece by piece. Every failure is an `InputError`. */
export class TextFile {
  private characters = 0;
  private descriptor: number | undefined;
  private decoder: TextDecoder | undefined;
  private readonly buffer = Buffer.allocUnsafe(PIECE_BYTES);

  /** With `onBadBytes: 'replace'`, bytes of another encoding become U+FFFD, for readers that need only the ASCII. */
  constructor(
    private readonly path: string,
    private readonly maxBytes: number,
    private readonly onBadBytes: 'refuse' | 'replace' = 'refuse',
  ) {
    try {
      // Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
      this.descriptor = openSync(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
    } catch (error) {
      throw this.refuse(causeOfFailure(error));
    }
    const status = fstatSync(this.descriptor);
    if (status.isDirectory()) throw this.refuse('is a directory, not a file');
    if (!status.isFile()) throw this.refuse('is a pipe or a device; save it to a file first');
    this.checkSize(status.size);
  }

  /** The next piece, without any byte order mark. At the end it closes the file and gives undefined. */
  read(): string | undefined {
    if (this.descriptor === undefined) return undefined;
    const bytes = this.buffer.subarray(0, readSync(this.descriptor, this.buffer));
    if (isGzip(bytes)) throw this.refuse('is compressed with gzip, not text; unpack it first');
    this.decoder ??= decoderFor(bytes, { fatal: this.onBadBytes === 'refuse' });
    let text: string;
    try {
      text = this.decoder.decode(bytes, { stream: bytes.length > 0 });
    } catch {
      throw this.refuse(`is not valid ${this.decoder.encoding.toUpperCase()} text; save it as UTF-8`);
    }
    if (text.includes('\0')) throw this.refuse('is not text: it holds zero bytes, as an archive or a workbook does');
    // A file may grow while it is read.
    this.characters += text.length;
    this.checkSize(this.characters);
    if (bytes.length > 0) return text;
    this.close();
    return undefined;
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  private checkSize(size: number): void {
    if (size <= this.maxBytes) return;
    this.close();
    throw tooLarge(this.path, this.maxBytes);
  }

  private refuse(message: string): InputError {
    this.close();
    return refusal(this.path, message);
  }
}

/** For the text that begins with `start`: UTF-16 where the library finds it, and otherwise UTF-8. */
export function decoderFor(start: Buffer, options?: { fatal: boolean }): TextDecoder {
  // The library takes any zero byte for UTF-16, so it is shown two characters far apart, and a stray zero stays an error.
  const sample = [...start.subarray(0, 2), ...start.subarray(0, SAMPLED_BYTES).subarray(-2)];
  return new TextDecoder(isUTF16LE(sample) ? 'utf-16le' : isUTF16BE(sample) ? 'utf-16be' : 'utf-8', options);
}

export function tooLarge(file: string, maxBytes: number): InputError {
  const limit = maxBytes % MIB === 0 ? `${maxBytes / MIB} MiB` : `${maxBytes} bytes`;
  return refusal(file, `is larger than the limit of ${limit}`);
}

/** The whole of a text file. Throws `InputError` when it is missing, not a file, too large or not text. */
export function readTextFile(path: string, maxBytes: number): string {
  const file = new TextFile(path, maxBytes);
  let text = '';
  for (let piece = file.read(); piece !== undefined; piece = file.read()) text += piece;
  return text;
}
