import { createInterface } from 'node:readline';
import type { KubeObject } from '../cluster.ts';
import { textAt, valueAt } from '../json.ts';
import { type KubeConnection, parseJson, TransientError } from './kube-connection.ts';
import { KubeError } from './kube-error.ts';

const WATCH_SECONDS = 600;
const CONNECT_TIMEOUT_MS = 30_000;
/** Bookmarks come about once a minute, so a longer silence suggests a dead connection. */
const MAX_SILENCE_MS = 90_000;

export interface WatchRequest {
  readonly path: string;
  /** The version to start from, and any selectors. */
  readonly query: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  onOpen(): void;
  onEvent(type: string, object: KubeObject): void;
}

/** One watch request. Resolves when it ends, drops or falls silent. Rejects when it cannot open, or on an ERROR event. */
export async function streamWatch(connection: KubeConnection, request: WatchRequest): Promise<void> {
  const ending = new AbortController();
  const stop = () => ending.abort();
  const query = { ...request.query, watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(WATCH_SECONDS) };
  let timer = setTimeout(
    () => ending.abort(new KubeError(0, `no answer within ${CONNECT_TIMEOUT_MS} ms`)),
    CONNECT_TIMEOUT_MS,
  );
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(stop, MAX_SILENCE_MS);
  };
  request.signal.addEventListener('abort', stop);
  try {
    const input = await connection
      .stream(`${request.path}?${new URLSearchParams(query)}`, ending.signal)
      .catch((error) => {
        throw ending.signal.aborted ? ending.signal.reason : error;
      });
    heard();
    request.onOpen();
    await new Promise<void>((resolve, reject) => {
      const lines = createInterface({ input, signal: ending.signal });
      lines.on('close', resolve).on('error', stop);
      lines.on('line', (line) => {
        // A connection that drops leaves half a line.
        const { type, object } = (parseJson(line) ?? {}) as { type?: string; object?: KubeObject };
        if (!type || !object || ending.signal.aborted) return;
        heard();
        if (type !== 'ERROR') return request.onEvent(type, object);
        const retryAfterMs = 1000 * (Number(valueAt(object, 'details', 'retryAfterSeconds')) || 0);
        reject(new TransientError(Number(object.code ?? 0), textAt(object, 'message') ?? line, retryAfterMs));
        stop();
      });
    });
  } finally {
    clearTimeout(timer);
    request.signal.removeEventListener('abort', stop);
    stop();
  }
}
