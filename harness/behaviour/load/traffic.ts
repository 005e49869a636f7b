import { isPerRequest, type Policy } from '../../../mocks/ingress/settings.ts';
import type { InferenceRequest } from '../../../mocks/server/job.ts';
import type { Prefix } from '../../../mocks/server/prefix.ts';
import type { Clock } from '../../../platform/clock.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { addTo } from '../../../platform/grouping.ts';
import { Heap } from '../../../platform/heap.ts';
import { sum } from '../../../platform/numbers.ts';
import { Ranking } from '../../../platform/ranking.ts';
import { listOf } from '../../../platform/wording.ts';
import type { ArrivalProcess } from '../../model/arrivals.ts';
import type { Recording } from '../../model/recording.ts';
import { type LoadPlan, type LoadTarget, servedNamesOf } from '../../model/scenario.ts';
import { isWithin, type Outcome, type PodTally, type Tally } from '../../model/tally.ts';
import { startArrivals } from './arrivals.ts';

/** One request, from its arrival through every attempt to serve it. */
export class Request implements InferenceRequest {
  readonly promptTokens: number;
  readonly outputTokens: number;
  readonly prefix: Prefix | undefined;
  /** What its source is to be given back when it ends. */
  readonly sequel: unknown;
  /** Of the attempt that completed. */
  cachedTokens = 0;
  retries = 0;
  /** Of the attempt under way. NaN when there is none, or the client waits for ever. */
  deadlineMs = Number.NaN;
  sentMs = Number.NaN;
  pod: PodTally | undefined = undefined;
  /** The channel's own note of the attempt under way. */
  attempt: unknown = undefined;

  constructor(
    content: InferenceRequest & { readonly sequel?: unknown },
    readonly arrivedMs: number,
    readonly tally: Tally,
  ) {
    this.promptTokens = content.promptTokens;
    this.outputTokens = content.outputTokens;
    this.prefix = content.prefix;
    this.sequel = content.sequel;
  }
}

/** Without it, a closed loop that is refused would ask again without end at one instant. */
const PAUSE_AFTER_ERROR_MS = 100;

/** How many requests stay on one pod's connection. Undefined where each request is balanced on its own. */
export function pinnedRequests({ target, client }: LoadPlan, policy: Policy): number | undefined {
  const isPinned = 'route' in target && target.route.kind === 'L4Route' && !isPerRequest(policy);
  return isPinned ? client.requestsPerConnection : undefined;
}

/** How one load's requests travel: as events in `sim`, over HTTP on `kind`. It reports back to its client. */
export interface Channel {
  /** How long the route now gives an attempt. */
  readonly timeoutMs: number | undefined;
  send(request: Request, nowMs: number): void;
  /** Hangs up, and reports the attempt as ended with `outcome` and whatever it had received. */
  abort(request: Request, outcome: Outcome, nowMs: number): void;
  /** Aborts every attempt under way as unfinished. */
  close(nowMs: number): void;
}

/** The senders of one load: they time out, retry, and see that each request is tallied exactly once. */
export class Client {
  /** Requests that have arrived and not yet ended. */
  open = 0;
  /** Where requests now go. */
  target: LoadTarget;
  private readonly channel: Channel;
  private readonly deadlines = new Heap<Request>();
  private readonly backingOff = new Heap<Request>();
  private current: { tally: Tally; untilMs: number } | undefined;

  constructor(
    readonly load: LoadPlan,
    private readonly arrivals: ArrivalProcess,
    private readonly recording: Recording,
    connect: (client: Client) => Channel,
    /** Called when `nextMs` may have changed. */
    private readonly rescheduled: () => void,
  ) {
    this.target = load.target;
    this.channel = connect(this);
  }

  moveTo(target: LoadTarget): void {
    this.target = target;
    this.current = undefined;
  }

  get nextMs(): number {
    return Math.min(this.arrivals.atMs, this.deadlines.lowestKey, this.backingOff.lowestKey);
  }

  /** Does the one thing that is due at `nextMs`. */
  step(): void {
    const { arrivals } = this;
    const nowMs = this.nextMs;
    if (nowMs === arrivals.atMs) {
      if (!this.current || nowMs >= this.current.untilMs) this.current = this.recording.tallyFrom(this.target, nowMs);
      const request = new Request(arrivals, nowMs, this.current.tally);
      arrivals.advance();
      this.open++;
      this.send(request, nowMs);
    } else if (nowMs === this.deadlines.lowestKey) {
      const request = this.deadlines.pop() as Request;
      if (request.deadlineMs === nowMs) this.timeOut(request, nowMs);
    } else {
      const request = this.backingOff.pop() as Request;
      request.tally.retries++;
      this.send(request, nowMs);
    }
    this.rescheduled();
  }

  admitted(request: Request, pod: string): void {
    request.pod = request.tally.pod(pod);
    request.pod.admitted++;
  }

  tooLong({ tally }: Request, atMs: number): void {
    tally.tooLong++;
    const message = "a request was too long for the model's context or the pod's KV cache";
    this.recording.warn('load', 'too-long', message, atMs);
  }

  /** A pod has answered 404. */
  wrongModel(pod: string, atMs: number): void {
    const backend = this.recording.backendsByPod.get(pod);
    const message = `a request for the model ${this.load.model} got 404 from ${backend?.id}, which serves ${listOf(backend ? servedNamesOf(backend) : [], 'and')}`;
    this.recording.warn('load', 'not-found', message, atMs);
  }

  /** An attempt has ended, having received `tokens`, the first of them at `firstTokenMs`. */
  ended(request: Request, outcome: Outcome, atMs: number, firstTokenMs = Number.NaN, tokens = 0): void {
    const { tally, pod } = request;
    const { retries, backoffMs } = this.load.client;
    const { limits, goodput } = this.recording;
    request.deadlineMs = Number.NaN;
    request.attempt = undefined;
    request.pod = undefined;
    // A pod answers for each attempt that it is given, or a retry would hide its failures.
    if (pod !== undefined && pod.parts.length > 0) {
      const isGood = outcome === 'completed' && isWithin(limits, request.sentMs, firstTokenMs, atMs, tokens);
      for (const part of pod.parts) part.add(outcome, isGood, request.sentMs, firstTokenMs, atMs, tokens);
      if (outcome === 'completed') for (const part of pod.parts) part.countPrompt(request);
    }
    if (outcome !== 'completed' && outcome !== 'unfinished' && request.retries < retries) {
      this.backingOff.push(atMs + backoffMs * 2 ** Math.min(30, request.retries++), request);
      this.rescheduled();
      return;
    }

    this.open--;
    const isGood = outcome === 'completed' && isWithin(limits, request.arrivedMs, firstTokenMs, atMs, tokens);
    tally.add(outcome, isGood, request.arrivedMs, firstTokenMs, atMs, tokens);
    goodput?.count(outcome, request.arrivedMs, isGood);
    if (outcome === 'completed' && pod) {
      tally.countPrompt(request);
      pod.outputTokens += tokens;
      if (firstTokenMs < pod.earliestMs) pod.earliestMs = firstTokenMs;
      if (firstTokenMs > pod.latestMs) pod.latestMs = firstTokenMs;
    }
    if (this.arrivals.release) {
      if (outcome === 'unfinished') addTo(this.recording.stuckSinceMs, this.load, request.arrivedMs);
      this.arrivals.release(outcome === 'completed' ? atMs : atMs + PAUSE_AFTER_ERROR_MS, request.sequel);
      this.rescheduled();
    }
  }

  /** Whatever is still open is unfinished. */
  close(nowMs: number): void {
    this.channel.close(nowMs);
    for (let request = this.backingOff.pop(); request; request = this.backingOff.pop()) {
      this.ended(request, 'unfinished', nowMs);
    }
    this.arrivals.close?.();
  }

  private get timeoutMs(): number {
    return Math.min(this.load.client.timeoutMs ?? Infinity, this.channel.timeoutMs ?? Infinity);
  }

  private timeOut(request: Request, nowMs: number): void {
    const { timeoutMs, target } = this;
    if (timeoutMs === this.channel.timeoutMs && 'route' in target) {
      const message = `${target.route.name}: the route's timeout of ${formatDuration(timeoutMs)} cut a request short`;
      this.recording.warn('ingress', 'route-timeout', message, nowMs);
    }
    this.channel.abort(request, 'timed-out', nowMs);
  }

  private send(request: Request, nowMs: number): void {
    const timeoutMs = this.timeoutMs;
    request.sentMs = nowMs;
    if ('notFound' in this.target) {
      this.recording.warn('ingress', 'not-found', `a request reached no model, since ${this.target.notFound}`, nowMs);
      this.ended(request, 'failed', nowMs);
      return;
    }
    if (timeoutMs < Infinity) {
      request.deadlineMs = nowMs + timeoutMs;
      this.deadlines.push(request.deadlineMs, request);
    }
    this.channel.send(request, nowMs);
  }
}

/** All of a scenario's load. Like a model server it holds no clock: it says when its next step is due. */
export class Traffic {
  private readonly clients: readonly Client[];
  private readonly agenda = new Ranking();

  constructor(recording: Recording, seed: number, connect: (client: Client) => Channel) {
    this.clients = recording.scenario.load.map((load, index) => {
      const reschedule = () => this.agenda.set(index, client.nextMs);
      const client: Client = new Client(load, startArrivals(load, seed, index), recording, connect, reschedule);
      this.agenda.add(client.nextMs);
      return client;
    });
  }

  /** `clock` must let the events of the same moment finish first, so that the new rule is there. */
  followRoutes(clock: Clock): void {
    for (const client of this.clients)
      for (const { atMs, target } of client.load.moves ?? []) clock.at(atMs, () => client.moveTo(target));
  }

  get nextMs(): number {
    return this.agenda.lowestKey;
  }

  get openRequests(): number {
    return sum(this.clients.map(({ open }) => open));
  }

  step(): void {
    (this.clients[this.agenda.first] as Client).step();
  }

  close(nowMs: number): void {
    for (const client of this.clients) client.close(nowMs);
  }
}
