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
  private oldest: RoutedJob<Owner> | undefined = undefined;
  private newest: RoutedJob<Owner> | undefined = undefined;

  constructor(
    readonly link: WorkerLink,
    private readonly router: WorkerRouter<Worker<Owner>>,
  ) {
    super(link.cacheTokens, router.board);
  }

  add(routed: RoutedJob<Owner>, request: InferenceRequest): void {
    routed.worker = this;
    this.requests++;
    this.activeBlocks += Math.ceil(routed.promptTokens / BLOCK_TOKENS);
    if (this.router.name === 'kv') {
      routed.newBlocks = this.newBlocksOf(request);
      this.prefillBlocks += routed.newBlocks;
      if (this.oldest && this.newest) this.newest.nextStarting = routed;
      else this.oldest = routed;
      this.newest = routed;
      this.remember(request);
    }
    this.router.recount(this);
  }

  remove(routed: RoutedJob<Owner>): void {
    routed.worker = undefined;
    this.requests--;
    this.activeBlocks -= Math.ceil(routed.promptTokens / BLOCK_TOKENS);
    this.release(routed);
    this.releasePrefills();
  }

  releasePrefills(): void {
    for (let routed = this.oldest; routed; routed = this.oldest) {
      if (routed.newBlocks !== undefined && Number.isNaN(routed.job?.firstTokenMs)) break;
      this.release(routed);
      this.oldest = routed.nextStarting;
      routed.nextStarting = undefined;
    }
    this.router.recount(this);
  }

  private release(routed: RoutedJob<Owner>): void {
    this.prefillBlocks -= routed.newBlocks ?? 0;
    routed.newBlocks = undefined;
  }
}

/** One request on its way through the graph. */
class RoutedJob<Owner> implements Job<Owner>, Caller {
  readonly promptTokens: number;
  readonly outputTokens: number;
  role: WorkerRole = 'decode';
  /** Undefined between two workers, and at the end. */
  worker: Worker<Owner> | undefined = undefined;
  job: Job<Caller> | undefined = undefined;
  prefillJob: Job<Caller> | undefined = undefined;
  /** While the router counts its prompt as still to be read: the blocks to compute, and the worker's next such request. */
  newBlocks: number | undefined = undefined;
  nextStarting: RoutedJob<Owner> | undefined = undefined;
  isOpen = false;
  previous: RoutedJob<Owner> | undefined = undefined;
  next: RoutedJob<Owner> | undefined = undefined;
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
  private readonly routedJobs = new JobList<RoutedJob<Owner>>();
  /** By the time at which each one's cache reaches a decode worker. */
  private readonly transfers = new Heap<RoutedJob<Owner>>();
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
    const routed = new RoutedJob(this, owner, request, nowMs);
    const role = this.spec.graph.transferMsPerToken === undefined ? 'decode' : 'prefill';
    const isTooLong = request.promptTokens + request.outputTokens > this.spec.profile.contextTokens;
    const refusal = this.failing ? 'failed' : isTooLong ? 'too-long' : this.send(routed, role, nowMs);
    if (refusal) this.current[refusal === 'too-long' ? 'refusedRequests' : 'failedRequests']++;
    else {
      routed.isOpen = true;
      this.routedJobs.append(routed);
    }
    return refusal ?? routed;
  }

  cancel(job: Job<Owner>, nowMs: number): void {
    const routed = job as RoutedJob<Owner>;
    this.generatedTokens(routed, nowMs);
    if (!this.close(routed)) return;
    if (routed.job) routed.worker?.link.cancel(routed.job, nowMs);
    routed.worker?.remove(routed);
  }

  workerAnswered(routed: RoutedJob<Owner>, completed: boolean, atMs: number): void {
    if (!completed) this.generatedTokens(routed, atMs);
    routed.worker?.remove(routed);
    if (!completed) this.fail(routed, atMs);
    else if (routed.role === 'decode') this.complete(routed, atMs);
    else {
      routed.prefillJob = routed.job;
      this.transfers.push(atMs + this.transferMsOf(routed), routed);
      this.rescheduled();
    }
  }

  advanceTo(nowMs: number): void {
    while (this.transfers.lowestKey <= nowMs) {
      const atMs = this.transfers.lowestKey;
      const routed = this.transfers.pop() as RoutedJob<Owner>;
      if (routed.isOpen && this.send(routed, 'decode', atMs)) this.fail(routed, atMs);
    }
  }

  nextEventMs(): number {
    return this.transfers.lowestKey;
  }

  isBusy(): boolean {
    return this.routedJobs.size > 0;
  }

  generatedTokens(job: Job<Owner>, nowMs: number): number {
    const routed = job as RoutedJob<Owner>;
    if (routed.role === 'decode' && routed.job && routed.worker)
      this.countTokens(routed, routed.worker.link.generatedTokens(routed.job, nowMs));
    return routed.countedTokens;
  }

  /** It has no steps to slow. */
  setSlowdown(): void {}

  /** Nor an engine to wait for. */
  setDelay(): void {}

  setFailing(failing: boolean): void {
    this.failing = failing;
  }

  restart(nowMs: number): void {
    for (const routed of this.openJobs()) {
      this.generatedTokens(routed, nowMs);
      if (!routed.isOpen) continue;
      this.cancel(routed, nowMs);
      this.listener.dropped(routed, nowMs);
    }
    this.current = this.start(nowMs);
  }

  stats(nowMs: number): ServerStats {
    let running = 0;
    for (const routed of this.openJobs()) if (this.generatedTokens(routed, nowMs) > 0) running++;
    Object.assign(this.counts, { running, waiting: this.routedJobs.size - running });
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

  private transferMsOf({ promptTokens }: RoutedJob<Owner>): number {
    return promptTokens * (this.spec.graph.transferMsPerToken ?? 0);
  }

  private send(routed: RoutedJob<Owner>, role: WorkerRole, nowMs: number): Refusal | undefined {
    const original = routed.request;
    const isPrefill = role === 'prefill';
    // Spreading the original would take a third of the time of a run.
    const request = {
      prompt: original.prompt,
      promptTokens: original.promptTokens,
      outputTokens: isPrefill ? 1 : original.outputTokens,
      prefix: original.prefix,
      transferMs: isPrefill ? this.transferMsOf(routed) : original.transferMs,
      isPrefilled: isPrefill ? original.isPrefilled : routed.prefillJob !== undefined,
      choices: original.choices,
    };
    const worker = (isPrefill ? this.routers.prefill : this.routers.decode).pick(request);
    const job = worker?.link.submit(routed, request, nowMs) ?? 'failed';
    if (!worker || typeof job === 'string') return job as Refusal;
    routed.role = role;
    routed.job = job;
    worker.add(routed, request);
    return undefined;
  }

  /** Says whether it was open. */
  private close(routed: RoutedJob<Owner>): boolean {
    if (!routed.isOpen) return false;
    routed.isOpen = false;
    this.routedJobs.remove(routed);
    return true;
  }

  /** Oldest first, but for those that end meanwhile. */
  private *openJobs(): Iterable<RoutedJob<Owner>> {
    const routedJobs = [];
    for (let routed = this.routedJobs.first; routed; routed = routed.next) routedJobs.push(routed);
    for (const routed of routedJobs) if (routed.isOpen) yield routed;
  }

  private countTokens(routed: RoutedJob<Owner>, tokens: number): void {
    if (tokens <= routed.countedTokens) return;
    if (routed.countedTokens === 0)
      this.counts.firstTokenSeconds.observe((routed.firstTokenMs - routed.arrivedMs) / 1000);
    this.counts.generatedTokens += tokens - routed.countedTokens;
    routed.countedTokens = tokens;
  }

  private complete(routed: RoutedJob<Owner>, atMs: number): void {
    const { counts } = this;
    const gaps = routed.outputTokens - 1;
    this.close(routed);
    this.countTokens(routed, routed.outputTokens);
    counts.completedRequests++;
    counts.requestSeconds.observe((atMs - routed.arrivedMs) / 1000);
    if (gaps > 0) counts.tokenGapSeconds.observe((atMs - routed.firstTokenMs) / 1000 / gaps, gaps);
    counts.countLengths(routed);
    this.listener.completed(routed, atMs);
  }

  private fail(routed: RoutedJob<Owner>, atMs: number): void {
    this.close(routed);
    this.current.failedRequests++;
    this.listener.dropped(routed, atMs);
  }
}
