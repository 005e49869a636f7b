import { Heap } from '../../platform/heap.ts';
import { dynamo } from '../exporters/servers/dynamo.ts';
import type { InferenceRequest, Job, Refusal, ServerListener } from '../server/job.ts';
import { JobList } from '../server/job.ts';
import type { InferenceServer } from '../server/model-server.ts';
import { BLOCK_TOKENS } from '../server/prefix.ts';
import type { ServerProfile } from '../server/profile.ts';
import { EngineStats, type GpuWork, NO_WORK, type ServerStats } from '../server/stats.ts';
import { type RouterName, WorkerLoad, WorkerRouter } from './worker-router.ts';

/** A frontend's part of a pod's settings. */
export interface GraphSpec {
  readonly router: RouterName;
  /** Set where prefill workers read the prompts: the time to move one token's cache to a decode worker. */
  readonly transferMsPerToken?: number | undefined;
}

/** Whoever waits for a job. */
export interface Caller {
  /** It has its first token. */
  jobStarted?(): void;
  jobEnded(job: Job<Caller>, completed: boolean, atMs: number): void;
}

/** A worker as a frontend reaches it: by a call in virtual time, or over HTTP. */
export interface WorkerLink extends Pick<InferenceServer<Caller>, 'submit' | 'cancel' | 'generatedTokens'> {
  /** It changes when the worker restarts. */
  readonly id: string;
  readonly cacheTokens: number;
}

export type WorkerRole = 'decode' | 'prefill';

class Worker<Owner> extends WorkerLoad {
  /** The ends of the chain of its requests that have no first token yet. */
  private oldest: Relay<Owner> | undefined = undefined;
  private newest: Relay<Owner> | undefined = undefined;

  constructor(
    readonly link: WorkerLink,
    private readonly router: WorkerRouter<Worker<Owner>>,
  ) {
    super(link.cacheTokens, router.board);
  }

  add(relay: Relay<Owner>, request: InferenceRequest): void {
    relay.worker = this;
    this.requests++;
    this.activeBlocks += Math.ceil(relay.promptTokens / BLOCK_TOKENS);
    if (this.router.name === 'kv') {
      relay.newBlocks = this.newBlocksOf(request);
      this.prefillBlocks += relay.newBlocks;
      if (this.oldest && this.newest) this.newest.nextStarting = relay;
      else this.oldest = relay;
      this.newest = relay;
      this.remember(request);
    }
    this.router.recount(this);
  }

  remove(relay: Relay<Owner>): void {
    relay.worker = undefined;
    this.requests--;
    this.activeBlocks -= Math.ceil(relay.promptTokens / BLOCK_TOKENS);
    this.release(relay);
    this.releasePrefills();
  }

  releasePrefills(): void {
    for (let relay = this.oldest; relay; relay = this.oldest) {
      if (relay.newBlocks !== undefined && Number.isNaN(relay.job?.firstTokenMs)) break;
      this.release(relay);
      this.oldest = relay.nextStarting;
      relay.nextStarting = undefined;
    }
    this.router.recount(this);
  }

  private release(relay: Relay<Owner>): void {
    this.prefillBlocks -= relay.newBlocks ?? 0;
    relay.newBlocks = undefined;
  }
}

/** One request on its way through the graph. */
class Relay<Owner> implements Job<Owner>, Caller {
  readonly promptTokens: number;
  readonly outputTokens: number;
  role: WorkerRole = 'decode';
  /** Undefined between two workers, and at the end. */
  worker: Worker<Owner> | undefined = undefined;
  job: Job<Caller> | undefined = undefined;
  prefillJob: Job<Caller> | undefined = undefined;
  /** While the router counts its prompt as still to be read: the blocks to compute, and the worker's next such request. */
  newBlocks: number | undefined = undefined;
  nextStarting: Relay<Owner> | undefined = undefined;
  isOpen = false;
  previous: Relay<Owner> | undefined = undefined;
  next: Relay<Owner> | undefined = undefined;
  /** Those that the frontend's counters have taken in. */
  countedTokens = 0;

  constructor(
    private readonly frontend: Frontend<Owner>,
    readonly owner: Owner,
    readonly request: InferenceRequest,
    readonly arrivedMs: number,
  ) {
    this.promptTokens = request.promptTokens;
    this.outputTokens = request.outputTokens;
  }

  get firstTokenMs(): number {
    return this.role === 'decode' && this.job ? this.job.firstTokenMs : Number.NaN;
  }

  get cachedTokens(): number {
    return (this.prefillJob ?? this.job)?.cachedTokens ?? 0;
  }

  jobStarted(): void {
    this.worker?.releasePrefills();
  }

  jobEnded(_: Job<Caller>, completed: boolean, atMs: number): void {
    this.frontend.workerAnswered(this, completed, atMs);
  }
}

/** A Dynamo frontend. Like a model server it has no clock, and its workers must be driven to the times that it is given. */
export class Frontend<Owner> implements InferenceServer<Owner> {
  private readonly routers: Record<WorkerRole, WorkerRouter<Worker<Owner>>>;
  private readonly relays = new JobList<Relay<Owner>>();
  /** By the time at which each one's cache reaches a decode worker. */
  private readonly transfers = new Heap<Relay<Owner>>();
  private current: ServerStats;
  private failing = false;

  constructor(
    private readonly spec: { readonly graph: GraphSpec; readonly profile: ServerProfile },
    private readonly listener: ServerListener<Owner>,
    startedAtMs: number,
    /** Called when a worker's answer has moved the next event. */
    private readonly rescheduled: () => void,
  ) {
    const { router, transferMsPerToken } = spec.graph;
    // A decode worker is given its cache, so what it already holds does not matter.
    const decodeRouter = router === 'kv' && transferMsPerToken !== undefined ? 'least-loaded' : router;
    this.routers = { prefill: new WorkerRouter(router), decode: new WorkerRouter(decodeRouter) };
    this.current = this.start(startedAtMs);
  }

  /** The ready ones. */
  setWorkers(role: WorkerRole, links: readonly WorkerLink[]): void {
    const router = this.routers[role];
    const known = new Map(router.workers.map((worker) => [worker.link.id, worker]));
    router.configure(links.map((link) => known.get(link.id) ?? new Worker(link, router)));
  }

  submit(owner: Owner, request: InferenceRequest, nowMs: number): Job<Owner> | Refusal {
    this.advanceTo(nowMs);
    const relay = new Relay(this, owner, request, nowMs);
    const role = this.spec.graph.transferMsPerToken === undefined ? 'decode' : 'prefill';
    const isTooLong = request.promptTokens + request.outputTokens > this.spec.profile.contextTokens;
    const refusal = this.failing ? 'failed' : isTooLong ? 'too-long' : this.send(relay, role, nowMs);
    if (refusal) this.current[refusal === 'too-long' ? 'refusedRequests' : 'failedRequests']++;
    else {
      relay.isOpen = true;
      this.relays.append(relay);
    }
    return refusal ?? relay;
  }

  cancel(job: Job<Owner>, nowMs: number): void {
    const relay = job as Relay<Owner>;
    this.generatedTokens(relay, nowMs);
    if (!this.close(relay)) return;
    if (relay.job) relay.worker?.link.cancel(relay.job, nowMs);
    relay.worker?.remove(relay);
  }

  workerAnswered(relay: Relay<Owner>, completed: boolean, atMs: number): void {
    if (!completed) this.generatedTokens(relay, atMs);
    relay.worker?.remove(relay);
    if (!completed) this.fail(relay, atMs);
    else if (relay.role === 'decode') this.complete(relay, atMs);
    else {
      relay.prefillJob = relay.job;
      this.transfers.push(atMs + this.transferMsOf(relay), relay);
      this.rescheduled();
    }
  }

  advanceTo(nowMs: number): void {
    while (this.transfers.lowestKey <= nowMs) {
      const atMs = this.transfers.lowestKey;
      const relay = this.transfers.pop() as Relay<Owner>;
      if (relay.isOpen && this.send(relay, 'decode', atMs)) this.fail(relay, atMs);
    }
  }

  nextEventMs(): number {
    return this.transfers.lowestKey;
  }

  isBusy(): boolean {
    return this.relays.size > 0;
  }

  generatedTokens(job: Job<Owner>, nowMs: number): number {
    const relay = job as Relay<Owner>;
    if (relay.role === 'decode' && relay.job && relay.worker)
      this.countTokens(relay, relay.worker.link.generatedTokens(relay.job, nowMs));
    return relay.countedTokens;
  }

  /** It has no steps to slow. */
  setSlowdown(): void {}

  /** Nor an engine to wait for. */
  setDelay(): void {}

  setFailing(failing: boolean): void {
    this.failing = failing;
  }

  restart(nowMs: number): void {
    for (const relay of this.openRelays()) {
      this.generatedTokens(relay, nowMs);
      if (!relay.isOpen) continue;
      this.cancel(relay, nowMs);
      this.listener.dropped(relay, nowMs);
    }
    this.current = this.start(nowMs);
  }

  stats(nowMs: number): ServerStats {
    let running = 0;
    for (const relay of this.openRelays()) if (this.generatedTokens(relay, nowMs) > 0) running++;
    Object.assign(this.counts, { running, waiting: this.relays.size - running });
    return this.current;
  }

  gpuWork(): GpuWork {
    return NO_WORK;
  }

  private get counts(): EngineStats {
    return this.current.engines[0] as EngineStats;
  }

  private start(startedAtMs: number): ServerStats {
    return { startedAtMs, engines: [new EngineStats(dynamo.latencyBounds)], refusedRequests: 0, failedRequests: 0 };
  }

  private transferMsOf({ promptTokens }: Relay<Owner>): number {
    return promptTokens * (this.spec.graph.transferMsPerToken ?? 0);
  }

  private send(relay: Relay<Owner>, role: WorkerRole, nowMs: number): Refusal | undefined {
    const original = relay.request;
    const isPrefill = role === 'prefill';
    // Spreading the original would take a third of the time of a run.
    const request = {
      prompt: original.prompt,
      promptTokens: original.promptTokens,
      outputTokens: isPrefill ? 1 : original.outputTokens,
      prefix: original.prefix,
      transferMs: isPrefill ? this.transferMsOf(relay) : original.transferMs,
      isPrefilled: isPrefill ? original.isPrefilled : relay.prefillJob !== undefined,
      choices: original.choices,
    };
    const worker = (isPrefill ? this.routers.prefill : this.routers.decode).pick(request);
    const job = worker?.link.submit(relay, request, nowMs) ?? 'failed';
    if (!worker || typeof job === 'string') return job as Refusal;
    relay.role = role;
    relay.job = job;
    worker.add(relay, request);
    return undefined;
  }

  /** Says whether it was open. */
  private close(relay: Relay<Owner>): boolean {
    if (!relay.isOpen) return false;
    relay.isOpen = false;
    this.relays.remove(relay);
    return true;
  }

  /** Oldest first, but for those that end meanwhile. */
  private *openRelays(): Iterable<Relay<Owner>> {
    const relays = [];
    for (let relay = this.relays.first; relay; relay = relay.next) relays.push(relay);
    for (const relay of relays) if (relay.isOpen) yield relay;
  }

  private countTokens(relay: Relay<Owner>, tokens: number): void {
    if (tokens <= relay.countedTokens) return;
    if (relay.countedTokens === 0) this.counts.firstTokenSeconds.observe((relay.firstTokenMs - relay.arrivedMs) / 1000);
    this.counts.generatedTokens += tokens - relay.countedTokens;
    relay.countedTokens = tokens;
  }

  private complete(relay: Relay<Owner>, atMs: number): void {
    const { counts } = this;
    const gaps = relay.outputTokens - 1;
    this.close(relay);
    this.countTokens(relay, relay.outputTokens);
    counts.completedRequests++;
    counts.requestSeconds.observe((atMs - relay.arrivedMs) / 1000);
    if (gaps > 0) counts.tokenGapSeconds.observe((atMs - relay.firstTokenMs) / 1000 / gaps, gaps);
    counts.countLengths(relay);
    this.listener.completed(relay, atMs);
  }

  private fail(relay: Relay<Owner>, atMs: number): void {
    this.close(relay);
    this.current.failedRequests++;
    this.listener.dropped(relay, atMs);
  }
}
