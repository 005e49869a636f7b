import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { TextDecoder } from 'node:util';
import { InputError, messageOf } from './problems.ts';

const MIB = 2 ** 20;
const PIECE_BYTES = 64 * 1024;
const SNIFFED_BYTES = 512;

export const OPEN_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'no such file',
  ENOTDIR: 'no such file',
  EACCES: 'permission to read it is denied',
};

/** A user's text file in UTF-8 or UTF-16, decoded piece by piece. Every failure is an `InputError`. */
export class TextFile {
  readonly sizeBytes: number;
  private descriptor: number | undefined;
  private decoder: TextDecoder | undefined;
  private readonly buffer = Buffer.allocUnsafe(PIECE_BYTES);

  /** With `onBadBytes: 'replace'`, bytes of another encoding become U+FFFD, for readers that need only the ASCII. */
  constructor(
    private readonly path: string,
    private readonly onBadBytes: 'refuse' | 'replace' = 'refuse',
  ) {
    try {
      // Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
      this.descriptor = openSync(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
    } catch (error) {
      throw this.refuse(OPEN_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error));
    }
    const status = fstatSync(this.descriptor);
    if (status.isDirectory()) throw this.refuse('is a directory, not a file');
    if (!status.isFile()) throw this.refuse('is a pipe or a device; save it to a file first');
    this.sizeBytes = status.size;
  }

  /** The next piece, without any byte order mark. At the end it closes the file and gives undefined. */
  read(): string | undefined {
    if (this.descriptor === undefined) return undefined;
    const bytes = this.buffer.subarray(0, readSync(this.descriptor, this.buffer));
    this.decoder ??= this.chooseDecoder(bytes);
    let text: string;
    try {
      text = this.decoder.decode(bytes, { stream: bytes.length > 0 });
    } catch {
      throw this.refuse(`is not valid ${this.decoder.encoding.toUpperCase()} text; save it as UTF-8`);
    }
    if (text.includes('\0')) throw this.refuse('is not text: it holds zero bytes');
    if (bytes.length > 0) return text;
    this.close();
    return undefined;
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  private chooseDecoder(start: Buffer): TextDecoder {
    const signature = start.toString('latin1', 0, 4);
    if (signature.startsWith('\x1f\x8b')) throw this.refuse('is compressed with gzip, not text; unpack it first');
    if (signature === 'PK\x03\x04') throw this.refuse('is a zip archive or a workbook, not text');
    return new TextDecoder(encodingOf(start), { fatal: this.onBadBytes === 'refuse' });
  }

  private refuse(message: string): InputError {
    this.close();
    return new InputError([{ file: this.path, message }]);
  }
}

export function encodingOf(start: Buffer): string {
  if (start[0] === 0xff && start[1] === 0xfe) return 'utf-16le';
  if (start[0] === 0xfe && start[1] === 0xff) return 'utf-16be';
  // With no byte order mark, UTF-16 shows as a zero beside each ASCII character.
  const sniffed = start.subarray(0, SNIFFED_BYTES);
  const zerosAt = (parity: number) => sniffed.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  if (zerosAt(1) > sniffed.length / 4) return 'utf-16le';
  return zerosAt(0) > sniffed.length / 4 ? 'utf-16be' : 'utf-8';
}

export function tooLarge(file: string, maxBytes: number): InputError {
  const limit = maxBytes % MIB === 0 ? `${maxBytes / MIB} MiB` : `${maxBytes} bytes`;
  return new InputError([{ file, message: `is larger than the limit of ${limit}` }]);
}

/** The whole of a text file. Throws `InputError` when it is missing, not a file, too large or not text. */
export function readTextFile(path: string, maxBytes: number): string {
  const file = new TextFile(path);
  try {
    if (file.sizeBytes > maxBytes) throw tooLarge(path, maxBytes);
    let text = '';
    for (let piece = file.read(); piece !== undefined; piece = file.read()) {
      text += piece;
      if (text.length > maxBytes) throw tooLarge(path, maxBytes);
    }
    return text;
  } finally {
    file.close();
  }
}
