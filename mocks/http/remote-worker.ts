import { Agent, type ClientRequest, request as httpRequest } from 'node:http';
import type { Caller, WorkerLink } from '../dynamo/frontend.ts';
import type { Job } from '../server/job.ts';
import type { CompletionRequest } from './completion-request.ts';
import { CompletionStream, streamedRequest } from './completion-stream.ts';
import { processClock } from './process-clock.ts';
import type { GraphWorker } from './protocol.ts';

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
      const { prompt } = request.original as CompletionRequest;
      outgoing.end(streamedRequest(typeof prompt[0] === 'string' ? prompt.join(' ') : (prompt as number[]), request));
      return job;
    },
    cancel(job) {
      (job as RemoteJob).hasEnded = true;
      (job as RemoteJob).outgoing.destroy();
    },
    generatedTokens: (job) => (job as RemoteJob).tokens,
  };
}
