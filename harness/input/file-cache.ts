import { realpathSync } from 'node:fs';
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import { sum } from '../../platform/numbers.ts';
import { wallNowMs } from '../../platform/real-clock.ts';
import { statusOf } from './files.ts';

const MAX_BYTES = 64 * 2 ** 20;
const LEAST_ENTRY_BYTES = 2 ** 18;
/** Two writes within one tick of a file system's clock leave the same time. Some count in whole seconds. */
const TICK_MS = { fine: 50, coarse: 2000 };
const NAME = 'weighbridge/file-cache';

interface Entry {
  readonly stamp: string;
  readonly content: unknown;
  readonly bytes: number;
}

/** The least recently used first. A thread starts with a copy of its parent's. */
const entries = (getEnvironmentData(NAME) ?? new Map()) as Map<string, Entry>;
setEnvironmentData(NAME, entries);

/** It changes when the file does. */
export function stampOf(path: string): string {
  const { ino, size, mtimeMs, ctimeMs } = statusOf(path) ?? {};
  return [ino, size, mtimeMs, ctimeMs].join();
}

/** Whether it is old enough that another write would change its stamp. */
function isSettled(path: string): boolean {
  const { ctimeMs = Infinity } = statusOf(path) ?? {};
  return wallNowMs() - ctimeMs > (ctimeMs % 1000 === 0 ? TICK_MS.coarse : TICK_MS.fine);
}

/** What `read` makes of a file, which must be plain data. It is read again only for another `purpose`, or if it changes. */
export function readOnce<Content>(
  path: string,
  purpose: unknown,
  read: () => Content,
  bytesOf = (_: Content) => 0,
): Content {
  const stamp = stampOf(path);
  if (!isSettled(path)) return read();
  const key = JSON.stringify([realpathSync(path), purpose]);
  const known = entries.get(key);
  entries.delete(key);
  const content = known?.stamp === stamp ? (known.content as Content) : read();
  entries.set(key, { stamp, content, bytes: Math.max(LEAST_ENTRY_BYTES, bytesOf(content)) });
  for (const oldest of entries.keys()) {
    if (sum([...entries.values()].map(({ bytes }) => bytes)) <= MAX_BYTES) break;
    entries.delete(oldest);
  }
  return content;
}
