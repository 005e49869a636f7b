import { type IncomingMessage, request } from 'node:http';
import pRetry from 'p-retry';
import { textAt, valueAt } from '../../platform/json.ts';
import { messageOf } from '../../platform/problems.ts';
import {
  MAX_OUTPUT_BYTES,
  runnerLost,
  type ScriptEnding,
  type ScriptJob,
  type ScriptRunner,
} from '../ports/script-runner.ts';
import { readJsonBody } from './json-body.ts';

/** How long a runner may take to accept a job, as when it is starting, and to answer after the script's time-out. */
const PATIENCE_MS = 10_000;
const RETRY_MS = 100;

interface Limits {
  readonly patienceMs?: number;
  readonly signal?: AbortSignal;
}

/** Runs scripts through `serveScripts`. A script can kill, stop or replace that process, so it is not trusted. */
export function remoteRunner(socketPath: string, { patienceMs = PATIENCE_MS, signal }: Limits = {}): ScriptRunner {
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
