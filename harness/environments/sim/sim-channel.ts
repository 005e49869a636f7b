import type { Caller } from '../../../mocks/dynamo/frontend.ts';
import type { Upstream } from '../../../mocks/ingress/balancer.ts';
import type { Pool } from '../../../mocks/ingress/pool.ts';
import type { Job } from '../../../mocks/server/model-server.ts';
import type { Channel, Client, Request } from '../../behaviour/load/traffic.ts';
import { type LoadTarget, servedNamesOf } from '../../model/scenario.ts';
import type { Outcome } from '../../model/tally.ts';
import type { Pending, SimPod } from './sim-pod.ts';
import type { SimPods } from './sim-pods.ts';

/** A connection to one pod, with the request that it now carries. */
class Connection implements Caller, Pending {
  request: Request | undefined = undefined;
  job: Job<Caller> | undefined = undefined;
  sentMs = Number.NaN;

  constructor(
    private readonly channel: SimChannel,
    readonly pod: SimPod,
    readonly pool: Pool | undefined,
    readonly upstream: Upstream | undefined,
    public requestsLeft: number,
  ) {}

  submit(): void {
    this.channel.submit(this);
  }

  jobEnded(job: Job<Caller>, completed: boolean, atMs: number): void {
    if (completed) this.channel.finish(this, 'completed', atMs, job.outputTokens);
    else this.channel.dropped(this, job, atMs);
  }
}

/** Carries one load's requests to the simulated pods, through a rule's pool or past the ingress. */
export class SimChannel implements Channel {
  /** Connections that may carry another request, the longest idle first. */
  private readonly idle = new Set<Connection>();
  private turn = 0;
  private target: LoadTarget | undefined = undefined;
  private current: Pool | undefined = undefined;

  constructor(
    private readonly client: Client,
    private readonly pods: SimPods,
    private readonly pools: ReadonlyMap<LoadTarget, Pool | undefined>,
    private readonly requestsPerConnection: number,
  ) {}

  private get pool(): Pool | undefined {
    const { target } = this.client;
    if (target !== this.target) [this.target, this.current] = [target, this.pools.get(target)];
    return this.current;
  }

  get timeoutMs(): number | undefined {
    return this.pool?.timeoutMs;
  }

  send(request: Request, nowMs: number): void {
    const connection = this.reuse(request) ?? this.connect(request, nowMs);
    if (typeof connection === 'string') {
      this.client.ended(request, connection, nowMs);
      return;
    }
    connection.request = request;
    connection.requestsLeft--;
    connection.sentMs = nowMs;
    connection.pod.accept(connection);
  }

  submit(connection: Connection): void {
    const request = connection.request as Request;
    const nowMs = connection.sentMs;
    const job = connection.pod.server.submit(connection, request, nowMs);
    connection.pod.reschedule();
    if (typeof job === 'object') {
      connection.job = job;
      request.attempt = connection;
      return;
    }
    if (job === 'too-long') this.client.tooLong(request, nowMs);
    this.finish(connection, 'failed', nowMs, 0);
  }

  abort(request: Request, outcome: Outcome, nowMs: number): void {
    const connection = request.attempt as Connection;
    const { pod, job } = connection as Connection & { job: Job<Caller> };
    const tokens = pod.server.generatedTokens(job, nowMs);
    if (connection.job !== job) return;
    pod.server.cancel(job, nowMs);
    pod.reschedule();
    this.finish(connection, outcome, nowMs, tokens);
  }

  /** The pods have been stopped by now, which ended every attempt. */
  close(): void {}

  dropped(connection: Connection, job: Job<Caller>, atMs: number): void {
    if (this.pods.isStopped)
      this.finish(connection, 'unfinished', atMs, connection.pod.server.generatedTokens(job, atMs));
    else this.finish(connection, 'failed', atMs, 0);
  }

  finish(connection: Connection, outcome: Outcome, atMs: number, tokens: number): void {
    const { request, job } = connection;
    connection.request = undefined;
    connection.job = undefined;
    if (outcome === 'completed' && connection.requestsLeft > 0) this.idle.add(connection);
    else this.hangUp(connection);
    (request as Request).cachedTokens = job?.cachedTokens ?? 0;
    this.client.ended(request as Request, outcome, atMs, job?.firstTokenMs, tokens);
  }

  private reuse(request: Request): Connection | undefined {
    if (this.idle.size === 0) return undefined;
    for (const connection of this.idle) {
      this.idle.delete(connection);
      const { place, takesRequests } = connection.pod;
      if (takesRequests) {
        this.client.admitted(request, place.name);
        return connection;
      }
      this.hangUp(connection);
    }
    return undefined;
  }

  private connect(request: Request, nowMs: number): Connection | 'rejected' | 'failed' {
    const { pool } = this;
    const upstream = pool?.connect(request, nowMs);
    if (typeof upstream === 'string') return upstream === 'over-limit' ? 'rejected' : 'failed';
    const pod = upstream ? this.pods.byAddress.get(upstream.member.address) : this.nextDirectPod();
    if (!pod) return 'failed';
    this.client.admitted(request, pod.place.name);
    const connection = new Connection(this, pod, pool, upstream, this.requestsPerConnection);
    const { model } = this.client.load;
    if (pod.takesRequests) {
      if (model === undefined || servedNamesOf(pod.place.backend).includes(model)) return connection;
      this.client.wrongModel(pod.place.name, nowMs);
    }
    this.hangUp(connection);
    return 'failed';
  }

  private nextDirectPod(): SimPod | undefined {
    const { target } = this.client.load;
    if ('pod' in target) return this.pods.byName.get(target.pod);
    const ready = 'backend' in target ? this.pods.readyByBackend.get(target.backend) : undefined;
    return ready?.[this.turn++ % ready.length];
  }

  private hangUp({ pool, upstream }: Connection): void {
    if (upstream) pool?.disconnect(upstream);
  }
}
