import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import pRetry from 'p-retry';
import { textAt, valueAt } from '../../platform/json.ts';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import {
  MAX_OUTPUT_BYTES,
  runnerLost,
  type ScriptEnding,
  type ScriptJob,
  type ScriptRunner,
} from '../ports/script-runner.ts';

/** Each is a Python process, within the container's one limit on memory. */
const MAX_SCRIPTS_AT_ONCE = 8;

/**
 * Runs each job that is POSTed to the socket, and answers with its ending. The status line leaves before the script
 * starts, so a client without one may safely ask again. It stops listening if it is idle when `shouldStop`.
 */
export async function serveScripts(socketPath: string, run: ScriptRunner, shouldStop: () => boolean): Promise<Server> {
  let running = 0;
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST') return void response.end('ok\n');
    if (running >= MAX_SCRIPTS_AT_ONCE) return void response.writeHead(503).end();
    running += 1;
    try {
      const job = (await readJsonBody(request)) as ScriptJob;
      await new Promise((sent) => response.write('\n', sent));
      response.end(JSON.stringify({ ending: await run(job) }));
    } catch (error) {
      response.end(JSON.stringify({ error: messageOf(error) }));
    } finally {
      // Closing would cut off an answer that is still on its way.
      await finished(response).catch(() => {});
      running -= 1;
      if (running === 0 && shouldStop()) server.close();
    }
  }
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(socketPath), 'listening').catch((error: unknown) => {
    throw new EnvironmentError(`cannot listen on ${socketPath}: ${messageOf(error)}`);
  });
  return server;
}

/** How long a runner may take to accept a job, as when it is starting, and to answer after the script's time-out. */
const PATIENCE_MS = 10_000;
const RETRY_MS = 100;

/** Runs scripts through `serveScripts`. A script can kill, stop or replace that process, so it is not trusted. */
export function remoteRunner(
  socketPath: string,
  limits: { patienceMs?: number; signal?: AbortSignal } = {},
): ScriptRunner {
  const { patienceMs = PATIENCE_MS, signal } = limits;
  return async (job) => {
    const deadline = new AbortController();
    const abort = () => deadline.abort();
    let timer = setTimeout(abort, patienceMs);
    signal?.addEventListener('abort', abort);
    try {
      signal?.throwIfAborted();
      const response = await submit(socketPath, job, deadline.signal);
      clearTimeout(timer);
      timer = setTimeout(abort, job.timeoutMs + patienceMs);
      return await readJsonBody(response).then(endingOf, (error: unknown) => {
        throw new Error(runnerLost(deadline.signal.aborted ? 'it stopped answering' : messageOf(error)));
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      abort();
    }
  };
}

/** Throws unless a runner answers. */
export async function checkScriptServer(socketPath: string): Promise<void> {
  (await send(socketPath, undefined, AbortSignal.timeout(PATIENCE_MS))).resume();
}

/** Asks until the runner accepts the job. It starts no script before that. */
async function submit(socketPath: string, job: ScriptJob, signal: AbortSignal): Promise<IncomingMessage> {
  const body = JSON.stringify(job);
  let cause = 'it does not answer';
  const offer = async () => {
    const response = await send(socketPath, body, signal);
    if (response.statusCode === 200) return response;
    response.destroy();
    throw new Error(response.statusCode === 503 ? 'it is busy with other scripts' : `HTTP ${response.statusCode}`);
  };
  const onFailedAttempt = ({ error }: { error: Error }) => {
    if (!signal.aborted) cause = textAt(error, 'code') ?? error.message;
  };
  return pRetry(offer, { retries: Infinity, factor: 1, minTimeout: RETRY_MS, signal, onFailedAttempt }).catch(() => {
    throw new Error(`the script runner at ${socketPath} did not take the script: ${cause}`);
  });
}

function send(socketPath: string, body: string | undefined, signal: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    request({ socketPath, method: body ? 'POST' : 'GET', agent: false, signal }, resolve)
      .on('error', reject)
      .end(body);
  });
}

function endingOf(answer: unknown): ScriptEnding {
  const field = (name: string) => valueAt(answer, 'ending', name);
  const [stdout, stderr, exitCode, stopped] = ['stdout', 'stderr', 'exitCode', 'stopped'].map(field);
  const isOutput = (text: unknown): text is string => typeof text === 'string' && text.length <= MAX_OUTPUT_BYTES;
  if (isOutput(stdout) && isOutput(stderr) && (exitCode === null || typeof exitCode === 'number')) {
    return { stdout, stderr, exitCode, ...((stopped === 'timeout' || stopped === 'flood') && { stopped }) };
  }
  throw new Error(`the script runner failed: ${textAt(answer, 'error')?.slice(0, 300) ?? 'its answer is garbled'}`);
}

/** Room for a full ConfigMap, or for all that a script may print, with every character escaped. */
const MAX_BODY_MIB = 16;

/** An error never quotes the body, which may hold a password. */
async function readJsonBody(body: AsyncIterable<Buffer>): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_MIB * 1024 * 1024) throw new Error(`the message is over ${MAX_BODY_MIB} MiB`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new Error('the message is not JSON');
  }
}
