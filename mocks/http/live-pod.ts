import { get, type ServerResponse } from 'node:http';
import type { Clock } from '../../platform/clock.ts';
import { MockPod } from '../pod.ts';
import type { InferenceRequest, Job, Refusal } from '../server/job.ts';
import { TimeSlicedGpu } from '../server/time-slicing.ts';
import { type Answer, CompletionReply } from './completion-reply.ts';
import type { CompletionRequest } from './completion-request.ts';
import { type Endpoints, HttpError, updating } from './endpoints.ts';
import { CONTROL, type ModelPodConfig } from './protocol.ts';

/** Node's timers go no finer. */
const MIN_FLUSH_MS = 1;

/** A mock pod that writes its tokens to clients as their time comes. It has one timer, and none while idle. */
export class LivePod {
  readonly mock: MockPod<Answer>;
  readonly neighbours = new GpuNeighbours((busyPods) => {
    this.sharedGpu?.setBusyElsewhere(busyPods, this.clock.nowMs());
    this.catchUp();
  });
  private readonly sharedGpu: TimeSlicedGpu<Answer> | undefined;
  /** The streamed jobs before their first token. */
  private readonly silent = new Set<Job<Answer>>();
  /** Those after it, each with a time before which it cannot have another token. */
  private readonly flowing = new Map<Job<Answer>, number>();
  private flushAtMs = Infinity;
  private wakeAtMs = Infinity;
  private cancelWake = () => {};
  private requests = 0;

  constructor(
    private readonly config: ModelPodConfig,
    private readonly clock: Clock,
  ) {
    const listener = {
      completed: (job: Job<Answer>) => this.release(job).finish(job.owner, job.cachedTokens),
      dropped: (job: Job<Answer>) => this.release(job).response.destroy(),
    };
    this.sharedGpu = config.profile.timeSlices ? new TimeSlicedGpu() : undefined;
    this.mock = new MockPod(config, listener, clock.nowMs(), () => this.wakeAt(clock.nowMs()), this.sharedGpu);
  }

  /** In one request, prompt and output together. */
  get mostTokens(): number {
    return Math.min(this.config.profile.contextTokens, this.config.profile.kvCacheTokens);
  }

  /** Throws an `HttpError` when the server refuses the request. */
  submit(request: CompletionRequest, response: ServerResponse): void {
    const { name, flushMs } = this.config;
    const { server } = this.mock;
    const nowMs = this.clock.nowMs();
    const tokensPerEvent = flushMs === 0 ? 1 : Infinity;
    const reply = new CompletionReply(request, response, `${name}-${++this.requests}`, nowMs, tokensPerEvent);
    const jobs: Job<Answer>[] = [];
    const cancel = (atMs: number) => {
      for (const job of jobs) {
        this.release(job);
        server.cancel(job, atMs);
      }
      this.catchUp();
    };
    for (const [index, each] of request.answers.entries()) {
      const job = server.submit({ reply, request: each, index, sentTokens: 0 }, each, nowMs);
      if (typeof job === 'string') {
        cancel(nowMs);
        throw this.errorFor(job, each);
      }
      jobs.push(job);
    }
    if (request.isStreamed) {
      for (const job of jobs) this.silent.add(job);
      reply.beginStream();
    }
    response.once('close', () => response.writableEnded || cancel(this.clock.nowMs()));
    this.catchUp();
  }

  private errorFor(refusal: Refusal, { promptTokens, outputTokens }: InferenceRequest): HttpError {
    const { name } = this.config;
    if (refusal === 'failed') return new HttpError(500, `${name} is set to fail`);
    if (refusal === 'full') return new HttpError(503, `${name} has as many requests waiting as it allows`);
    return new HttpError(
      400,
      `${promptTokens} tokens in and ${outputTokens} out are over the limit of ${this.mostTokens}`,
    );
  }

  /** Sends what is due and sets the timer. Call it after any change to `mock`. */
  catchUp(): void {
    const { silent, flowing } = this;
    const { server } = this.mock;
    const nowMs = this.clock.nowMs();
    server.advanceTo(nowMs);
    if (this.sharedGpu) this.neighbours.announce(this.sharedGpu.busyHere > 0);
    for (const job of silent) {
      if (Number.isNaN(job.firstTokenMs)) continue;
      silent.delete(job);
      flowing.set(job, job.firstTokenMs);
      this.flushAtMs = Math.min(this.flushAtMs, this.flush(job, nowMs));
    }
    if (nowMs >= this.flushAtMs || flowing.size === 0) {
      this.flushAtMs = Infinity;
      for (const job of flowing.keys()) this.flushAtMs = Math.min(this.flushAtMs, this.flush(job, nowMs));
    }
    // A prefill always ends a run of steps, so the next event is never later than the next first token.
    this.wakeAt(Math.min(server.nextEventMs(), this.flushAtMs));
  }

  /** Sends the job's new tokens, and says when to look again. No step is shorter than its fixed cost. */
  private flush(job: Job<Answer>, nowMs: number): number {
    const { profile, flushMs } = this.config;
    const { server, faults } = this.mock;
    const shortestStepMs = profile.stepCost.perStepMs * Math.min(1, faults.slowdown * faults.thermalSlowdown);
    const tokens = server.generatedTokens(job, nowMs);
    const newTokens = tokens - job.owner.sentTokens;
    const earliestMs = Math.max(
      nowMs,
      (this.flowing.get(job) ?? nowMs) +
        Math.floor(newTokens / (1 + (profile.speculative?.tokens ?? 0))) * shortestStepMs,
    );
    this.flowing.set(job, earliestMs);
    job.owner.reply.streamUpTo(job.owner, tokens);
    return Math.max(earliestMs, nowMs + Math.max(MIN_FLUSH_MS, flushMs));
  }

  private wakeAt(timeMs: number): void {
    if (timeMs === this.wakeAtMs) return;
    this.cancelWake();
    this.wakeAtMs = timeMs;
    if (timeMs === Infinity) return;
    this.cancelWake = this.clock.at(timeMs, () => this.catchUp());
  }

  private release(job: Job<Answer>): CompletionReply {
    this.silent.delete(job);
    this.flowing.delete(job);
    return job.owner.reply;
  }
}

/** Tells the pods that time-slice a GPU with this one whenever it begins or ceases to use it, and hears the same of them. */
class GpuNeighbours {
  readonly endpoints: Endpoints = {
    [`GET ${CONTROL.busy}`]: (_, response) => {
      this.followers.add(response.once('close', () => this.followers.delete(response)));
      response.write(this.state);
    },
    [`PUT ${CONTROL.neighbours}`]: updating(async (endpoints) => {
      if (!Array.isArray(endpoints) || !endpoints.every((each) => /^[\w.-]+:\d{1,5}$/.test(each)))
        throw new HttpError(400, 'the body must be a list of host:port');
      await Promise.all(endpoints.filter((each) => !this.isBusy.has(each)).map((each) => this.follow(each)));
    }),
  };
  private state = '0';
  private readonly followers = new Set<ServerResponse>();
  private readonly isBusy = new Map<string, boolean>();

  constructor(private readonly changed: (busyNeighbours: number) => void) {}

  announce(isBusy: boolean): void {
    const state = isBusy ? '1' : '0';
    if (state === this.state) return;
    this.state = state;
    for (const follower of this.followers) follower.write(state);
  }

  /** Until its process ends, and with it its use of the GPU. Resolves once it has answered or failed. */
  private follow(endpoint: string): Promise<void> {
    this.isBusy.set(endpoint, false);
    return new Promise((resolve) => {
      const hear = (isBusy: boolean | undefined) => {
        if (isBusy === undefined) this.isBusy.delete(endpoint);
        else this.isBusy.set(endpoint, isBusy);
        this.changed([...this.isBusy.values()].filter(Boolean).length);
        resolve();
      };
      get(`http://${endpoint}${CONTROL.busy}`, { agent: false }, (answer) =>
        answer.on('data', (states) => hear(String(states).endsWith('1'))),
      )
        .on('socket', (socket) => socket.unref())
        .on('error', () => {})
        .on('close', () => hear(undefined));
    });
  }
}
