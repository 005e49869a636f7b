import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { gunzipSync } from 'node:zlib';
import isGzip from 'is-gzip';
import { messageOf, refusal } from '../../../platform/problems.ts';
import { causeOfFailure, decoderFor } from '../../../platform/text-file.ts';
import { filesBelow, statusOf } from '../files.ts';
import type { Dump } from './dump.ts';
import { DumpBuilder } from './dump-builder.ts';
import { readText } from './read-text.ts';
import { DUMP_LIMITS, MIB } from './source.ts';

const NOTHING = 'holds no Kubernetes object, weights annotation or metrics; make a dump with kubectl get -o json';
const NOT_TEXT = 'is not text; if it is a tar or zip archive, unpack it and name the folder';
/** In a folder. Only a short ending rules a file out, since a page of metrics may be named after a pod or address. */
const NO_DUMP = /^logs\.txt|\.(?!(?:k?ya?ml|jsonl?|te?xt|md|prom|csv|out|dump|gz)$)[a-z]{1,4}$|\.(?:log|tar)\.gz$/i;
const TOO_LARGE = `is too large: a dump may hold ${DUMP_LIMITS.bytes / MIB} MiB in all, once unpacked; dump fewer namespaces or kinds`;
const SNIFFED_CHARACTERS = 512;
const FILES_NAMED = 3;

const mayBeDump = (path: string) => statusOf(path)?.isFile() && !NO_DUMP.test(basename(path));

/** Reads files, folders, pipes and standard input (`-`) as one dump. Throws `InputError`. */
export async function readDump(paths: readonly string[], stdin?: AsyncIterable<Uint8Array>): Promise<Dump> {
  const dump = new DumpBuilder();
  let bytesLeft: number = DUMP_LIMITS.bytes;
  /** Gives the reason when nothing was read. */
  const read = async (file: string, chunks?: AsyncIterable<Uint8Array>): Promise<string | undefined> => {
    const stored = await gather(chunks ?? createReadStream(file, { highWaterMark: MIB }), bytesLeft, file);
    const bytes = isGzip(stored) ? unpack(stored, bytesLeft, file) : stored;
    bytesLeft -= bytes.length;
    // Bytes of another encoding are let through, since a log or a comment may have them.
    const text = decoderFor(bytes).decode(bytes);
    if (text.slice(0, SNIFFED_CHARACTERS).includes('\0')) return NOT_TEXT;
    return readText(text, file, dump) ? undefined : text.trim() === '' ? 'is empty' : NOTHING;
  };
  const readFolder = async (folder: string): Promise<string | undefined> => {
    // With numbers in order, so that `dump-9` comes before `dump-10`.
    const files = filesBelow(folder, new Intl.Collator('en', { numeric: true }).compare);
    const unread: string[] = [];
    for (const path of files) if (!mayBeDump(path) || (await read(path))) unread.push(path);
    const more = unread.length > FILES_NAMED ? ` and ${unread.length - FILES_NAMED} more` : '';
    if (unread.length > 0) dump.note({ file: folder }, `ignored ${unread.slice(0, FILES_NAMED).join(', ')}${more}`);
    return unread.length === files.length ? NOTHING : undefined;
  };

  for (const path of new Set(paths)) {
    const [file, chunks] = path === '-' ? ['standard input', stdin ?? process.stdin] : [path];
    const problem = await (!chunks && statusOf(path)?.isDirectory() ? readFolder(path) : read(file, chunks));
    if (problem) throw refusal(file, problem);
  }
  return dump.finish();
}

async function gather(chunks: AsyncIterable<Uint8Array>, maxBytes: number, file: string): Promise<Buffer> {
  const gathered: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > maxBytes) break;
      gathered.push(chunk);
    }
  } catch (error) {
    throw refusal(file, causeOfFailure(error));
  }
  if (size > maxBytes) throw refusal(file, TOO_LARGE);
  return Buffer.concat(gathered);
}

function unpack(packed: Buffer, maxBytes: number, file: string): Buffer {
  try {
    return gunzipSync(packed, { maxOutputLength: Math.max(1, maxBytes), chunkSize: MIB });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ERR_BUFFER_TOO_LARGE') throw refusal(file, TOO_LARGE);
    if (code !== 'Z_BUF_ERROR') throw refusal(file, `is damaged gzip: ${messageOf(error)}`);
    throw refusal(file, `is truncated: the gzip data ends early, at byte ${packed.length}`);
  }
}
