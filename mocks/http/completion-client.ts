import { Agent, type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { processClock } from '../../platform/real-clock.ts';
import type { Caller, WorkerLink } from '../dynamo/frontend.ts';
import type { InferenceRequest, Job, Tokens } from '../server/job.ts';
import type { GraphWorker } from './protocol.ts';

const TEXT = /"text":"([^"]*)"/g;
const CACHED = /"cached_tokens":(\d+)/;

/** The body of a request whose answer a `CompletionStream` can follow. */
export function streamedRequest(prompt: string | Tokens, request: InferenceRequest, model?: string): string {
  const { outputTokens, transferMs, isPrefilled } = request;
  return JSON.stringify({
    model,
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: outputTokens,
    prompt,
    kv_transfer_params: { transfer_ms: transferMs, do_remote_prefill: isPrefilled },
  });
}

/** How far a mock's streamed answer has got. */
export class CompletionStream {
  firstTokenMs = Number.NaN;
  tokens = 0;
  cachedTokens = 0;

  follow(answer: IncomingMessage, nowMs: () => number, onTokens = () => {}): void {
    let unread = '';
    answer.setEncoding('latin1').on('data', (chunk: string) => {
      const text = unread + chunk;
      const whole = text.lastIndexOf('\n') + 1;
      unread = text.slice(whole);
      // Each token is one word and a space.
      for (const [, words = ''] of text.slice(0, whole).matchAll(TEXT)) this.tokens += words.split(' ').length - 1;
      this.cachedTokens = Number(CACHED.exec(text.slice(0, whole))?.[1] ?? this.cachedTokens);
      if (this.tokens > 0 && Number.isNaN(this.firstTokenMs)) this.firstTokenMs = nowMs();
      onTokens();
    });
  }
}

const agent = new Agent({ keepAlive: true });

class RemoteJob extends CompletionStream implements Job<Caller> {
  hasEnded = false;

  constructor(
    readonly owner: Caller,
    readonly promptTokens: number,
    readonly outputTokens: number,
    readonly outgoing: ClientRequest,
  ) {
    super();
  }
}

/** A frontend's way to a worker in another process. `changed` is called whenever a job has moved on. */
export function remoteWorker({ id, host, port, cacheTokens }: GraphWorker, changed: () => void): WorkerLink {
  return {
    id,
    cacheTokens,
    submit(owner, request) {
      const headers = { 'content-type': 'application/json' };
      const outgoing = httpRequest({ host, port, agent, headers, method: 'POST', path: '/v1/completions' });
      const job = new RemoteJob(owner, request.promptTokens, request.outputTokens, outgoing);
      const end = () => {
        if (job.hasEnded) return;
        job.hasEnded = true;
        owner.jobEnded(job, job.tokens === job.outputTokens, processClock.nowMs());
        changed();
      };
      outgoing.on('error', end).on('response', (answer) => {
        job.follow(answer.on('error', end).on('end', end), processClock.nowMs, () => {
          if (job.tokens > 0) owner.jobStarted?.();
          changed();
        });
      });
      const { prompt = [] } = request;
      outgoing.end(streamedRequest(typeof prompt[0] === 'string' ? prompt.join(' ') : prompt, request));
      return job;
    },
    cancel(job) {
      (job as RemoteJob).hasEnded = true;
      (job as RemoteJob).outgoing.destroy();
    },
    generatedTokens: (job) => (job as RemoteJob).tokens,
  };
}
