import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

export type Files = ReadonlyMap<string, Buffer>;

/** Files, and plain data about them. */
export interface Archive<Header> {
  readonly header: Header;
  readonly files: Files;
}

// The wide window finds what repeats from one seed's files to the next.
const COMPRESSION = { params: { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 } };

/** A line of JSON, then the files end to end. It has no version, since one build both writes and reads it. */
export function pack<Header>({ header, files }: Archive<Header>): Buffer {
  const sizes = [...files].map(([path, bytes]) => [path, bytes.length]);
  const index = Buffer.from(`${JSON.stringify({ header, sizes })}\n`);
  return brotliCompressSync(Buffer.concat([index, ...files.values()]), COMPRESSION);
}

export function unpack<Header>(packed: Buffer): Archive<Header> {
  const bytes = brotliDecompressSync(packed);
  let offset = bytes.indexOf('\n') + 1;
  const index: { header: Header; sizes: [string, number][] } = JSON.parse(bytes.toString('utf8', 0, offset));
  const files = new Map<string, Buffer>();
  for (const [path, size] of index.sizes) {
    files.set(path, bytes.subarray(offset, offset + size));
    offset += size;
  }
  return { header: index.header, files };
}

/** Every file below a folder, by its path from there. */
export function readFolder(folder: string): Files {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return new Map(paths.sort().map((path) => [relative(folder, path), readFileSync(path)]));
}

export function writeFolder(folder: string, files: Files): void {
  mkdirSync(folder, { recursive: true });
  for (const [path, bytes] of files) {
    const target = join(folder, path);
    if (relative(folder, target).split('/')[0] === '..') throw new Error(`${path} is not below ${folder}`);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, bytes);
  }
}
