import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { refusal } from '../../../platform/problems.ts';
import { filesBelow, statusOf } from '../files.ts';
import type { Dump } from './dump.ts';
import { DumpBuilder } from './dump-builder.ts';
import { DumpBytes } from './dump-bytes.ts';
import { MIB } from './limits.ts';
import { readText } from './read-text.ts';

const STANDARD_INPUT = 'standard input';
const NOTHING = 'holds no Kubernetes object, weights annotation or metrics; make a dump with kubectl get -o json';
const NOT_TEXT = 'is not text; if it is a tar or zip archive, unpack it and name the folder';
/** In a folder. Only a short ending rules a file out, since a page of metrics may be named after a pod or address. */
const NO_DUMP = /^logs\.txt|\.(?!(?:k?ya?ml|jsonl?|te?xt|md|prom|csv|out|dump|gz)$)[a-z]{1,4}$|\.(?:log|tar)\.gz$/i;
const FILES_NAMED = 3;

const mayBeDump = (path: string) => statusOf(path)?.isFile() && !NO_DUMP.test(basename(path));

/** Reads files, folders, pipes and standard input (`-`) as one dump. Throws `InputError`. */
export async function readDump(paths: readonly string[], stdin?: AsyncIterable<Uint8Array>): Promise<Dump> {
  const dump = new DumpBuilder();
  const bytes = new DumpBytes();
  /** Gives the reason when nothing was read. */
  const read = async (file: string, chunks?: AsyncIterable<Uint8Array>): Promise<string | undefined> => {
    const text = await bytes.textOf(chunks ?? createReadStream(file, { highWaterMark: MIB }), file);
    if (text === undefined) return NOT_TEXT;
    return readText(text, file, dump) ? undefined : text.trim() === '' ? 'is empty' : NOTHING;
  };
  const readFolder = async (folder: string): Promise<string | undefined> => {
    // With numbers in order, so that `dump-9` comes before `dump-10`.
    const files = filesBelow(folder, new Intl.Collator('en', { numeric: true }).compare);
    const unread: string[] = [];
    for (const path of files) if (!mayBeDump(path) || (await read(path))) unread.push(path);
    if (unread.length > 0) dump.note({ file: folder }, `ignored ${someOf(unread)}`);
    return unread.length === files.length ? NOTHING : undefined;
  };

  for (const path of new Set(paths)) {
    const file = path === '-' ? STANDARD_INPUT : path;
    const isFolder = path !== '-' && statusOf(path)?.isDirectory();
    const problem = await (isFolder
      ? readFolder(path)
      : read(file, path === '-' ? (stdin ?? process.stdin) : undefined));
    if (problem) throw refusal(file, problem);
  }
  return dump.finish();
}

function someOf(files: readonly string[]): string {
  const more = files.length - FILES_NAMED;
  return `${files.slice(0, FILES_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}
