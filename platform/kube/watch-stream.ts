import type { Agent } from 'node:http';
import { type KubeConfig, Watch } from '@kubernetes/client-node';
import type { KubeObject } from '../cluster.ts';
import { textAt, valueAt } from '../json.ts';
import { messageOf } from '../problems.ts';
import { KubeError } from './kube-error.ts';

const WATCH_SECONDS = 600;
const CONNECT_TIMEOUT_MS = 30_000;
/** Bookmarks come about once a minute, so a longer silence suggests a dead connection. */
const MAX_SILENCE_MS = 90_000;

export interface WatchRequest {
  readonly path: string;
  readonly resourceVersion: string;
  readonly signal: AbortSignal;
  onOpen(): void;
  onEvent(type: string, object: KubeObject): void;
}

/** One watch request. Resolves when it ends, drops or falls silent. Rejects when it cannot open, or on an ERROR event. */
export function streamWatch(config: KubeConfig, request: WatchRequest): Promise<void> {
  return new Promise((resolve, reject) => {
    let agent: Agent | undefined;
    let controller: AbortController | undefined;
    let hasEnded = false;
    let timer = setTimeout(
      () => end(new KubeError(0, `no answer within ${CONNECT_TIMEOUT_MS} ms`)),
      CONNECT_TIMEOUT_MS,
    );

    const stop = () => end();
    const end = (error?: KubeError) => {
      if (hasEnded) return;
      hasEnded = true;
      clearTimeout(timer);
      request.signal.removeEventListener('abort', stop);
      controller?.abort();
      agent?.destroy();
      if (error) reject(error);
      else resolve();
    };
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(stop, MAX_SILENCE_MS);
    };
    const onEvent = (type: string, object: KubeObject) => {
      if (hasEnded) return;
      heard();
      if (type === 'ERROR') end(errorOf(object, 'code'));
      else request.onEvent(type, object);
    };
    const onDone = (error: unknown) => end(error && !controller ? errorOf(error, 'statusCode') : undefined);

    // Watch hands out its controller only once the server has answered. Until then, only its agent can hang up.
    const observed: KubeConfig = Object.create(config);
    observed.applyToFetchOptions = async (options) => {
      const fetchOptions = await config.applyToFetchOptions(options);
      if (hasEnded) throw new Error('the watch has ended');
      agent = fetchOptions.agent as Agent;
      return fetchOptions;
    };

    request.signal.addEventListener('abort', stop);
    const query = {
      resourceVersion: request.resourceVersion,
      allowWatchBookmarks: true,
      timeoutSeconds: WATCH_SECONDS,
    };
    new Watch(observed).watch(request.path, query, onEvent, onDone).then((opened) => {
      controller = opened;
      if (hasEnded) return opened.abort();
      heard();
      request.onOpen();
    }, onDone);
  });
}

function errorOf(cause: unknown, statusField: string): KubeError {
  return new KubeError(Number(valueAt(cause, statusField) ?? 0), textAt(cause, 'message') ?? messageOf(cause));
}
