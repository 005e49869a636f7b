import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

export const POD_ENTRY = 'job-pod.js';
export const CONTAINER = 'shard';
export const PAYLOAD_FOLDER = '/weighbridge-job/payload';
export const OUT_FOLDER = '/weighbridge-job/out';
export const PART_PREFIX = 'part-';
/** In `OUT_FOLDER`, from a pod that was given a list of tasks. */
export const ANSWERS_FILE = 'answers.json';

/** What every pod of a Job is told. It travels in Secrets, since arguments may hold passwords. */
export interface Order {
  readonly workingFolder: string;
  /** They must exist, even where no file is in them. */
  readonly folders: readonly string[];
  /** Node's arguments, for each shard. */
  readonly commands: readonly (readonly string[])[];
  /** In hexadecimal. It seals the outcomes. */
  readonly key: string;
}

interface Ending {
  readonly exitCode: number;
  /** The end of its standard error. */
  readonly complaint: string;
  readonly nodeVersion: string;
}

/** How a shard's command ended, and what it wrote in `OUT_FOLDER`. */
export type ShardOutput = Archive<Ending>;

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MARK = 'outcome ';
/** Below the 16 KiB at which a container runtime splits a line. */
const LINE = /.{1,8000}/g;

export const newKey = () => randomBytes(32).toString('hex');

/** Lines for a pod's log. They are encrypted because logs are gathered and kept, and a result may hold a password. */
export function seal(outcome: ShardOutput, key: string, index: number): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, Buffer.from(key, 'hex'), nonce).setAAD(Buffer.from(String(index)));
  const sealed = Buffer.concat([nonce, cipher.update(pack(outcome)), cipher.final(), cipher.getAuthTag()]);
  return sealed.toString('base64').replace(LINE, `${MARK}$&\n`);
}

/** Undefined unless the log holds the whole outcome of this very shard. */
export function unseal(log: string, key: string, index: number): ShardOutput | undefined {
  const lines = log.split('\n').flatMap((line) => (line.startsWith(MARK) ? [line.slice(MARK.length)] : []));
  const sealed = Buffer.from(lines.join(''), 'base64');
  try {
    const decipher = createDecipheriv(CIPHER, Buffer.from(key, 'hex'), sealed.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(String(index))).setAuthTag(sealed.subarray(-TAG_BYTES));
    return unpack(Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]));
  } catch {
    return undefined;
  }
}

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
