import type { MemberShare } from '../../platform/annotations/split.ts';
import { addTo } from '../../platform/grouping.ts';
import type { Backend } from '../../platform/members.ts';
import type { InferenceRequest } from '../server/job.ts';
import type { Balancer, Upstream } from './balancer.ts';
import type { EndpointPicker } from './endpoint-picker.ts';
import type { Policy } from './settings.ts';

/** What the rules of one route share: the connections open on each replica, and each replica's part of the limit. */
export class ConnectionLimit {
  readonly open: number[];
  private limits: number[];

  constructor(replicas: number) {
    this.open = Array<number>(replicas).fill(0);
    this.limits = this.open.map(() => Infinity);
  }

  setLimit(connections: number): void {
    this.limits = this.open.map((_, replica) => Math.floor((connections + replica) / this.open.length));
  }

  isFull(replica: number): boolean {
    return (this.open[replica] as number) >= (this.limits[replica] as number);
  }
}

/** Why a connection got no member: HTTP 429 or 500 on an HTTPRoute, a reset on an L4Route. */
export type Denial = 'over-limit' | 'no-member';

/** The data path of one rule. Connections reach the replicas in turn, and each replica balances on its own. */
export class Pool {
  /** How long the route gives a request. */
  timeoutMs: number | undefined = undefined;
  private upstreams: Map<string, Upstream>[];
  private nextReplica = 0;
  /** For a member that the balancer chooses, those among which the picker then does. */
  private readonly candidates = new Map<Upstream, readonly Upstream[]>();

  constructor(
    private readonly limit: ConnectionLimit,
    private readonly balancers: readonly Balancer[],
    private readonly policy: Policy,
    private readonly picker: EndpointPicker,
  ) {
    this.upstreams = balancers.map(() => new Map());
  }

  get needsRequests(): boolean {
    return this.candidates.size > 0;
  }

  configure(split: readonly MemberShare[]): void {
    this.candidates.clear();
    // Weights choose among a rule's InferencePools, and each one's picker among its pods.
    const poolOf = ({ name, isPool }: Backend) =>
      this.policy === 'endpoint-picker' ? 'all' : this.policy === 'analyzer' && isPool ? name : undefined;
    this.picker.configure(split.flatMap(({ backend, member }) => (poolOf(backend) ? member : [])));
    this.upstreams = this.upstreams.map((before, replica) => {
      for (const upstream of before.values()) upstream.slot = -1;
      const kept = new Map<string, Upstream>();
      const usable = [];
      const pools = new Map<string, Upstream[]>();
      for (const { backend, member, share } of split) {
        const id = `${backend.namespace}/${backend.name}/${member.id}/${member.address}`;
        const upstream = before.get(id) ?? { member, backend: backend.name, replica, outstanding: 0, slot: -1 };
        kept.set(id, upstream);
        if (share <= 1e-12) continue;
        upstream.slot = usable.push({ upstream, share }) - 1;
        const pool = poolOf(backend);
        if (pool) addTo(pools, pool, upstream);
      }
      for (const pool of pools.values()) for (const upstream of pool) this.candidates.set(upstream, pool);
      this.balancers[replica]?.configure(usable);
      return kept;
    });
  }

  /** A picker needs the request. */
  connect(request?: InferenceRequest, nowMs = 0): Upstream | Denial {
    const replica = this.nextReplica;
    this.nextReplica = replica + 1 === this.balancers.length ? 0 : replica + 1;
    if (this.limit.isFull(replica)) return 'over-limit';
    const turn = (this.balancers[replica] as Balancer).pick();
    if (!turn) return 'no-member';
    const candidates = this.candidates.size > 0 ? this.candidates.get(turn) : undefined;
    const upstream = candidates && request ? this.picker.pick(candidates, request, nowMs) : turn;
    this.count(upstream, 1);
    return upstream;
  }

  disconnect(upstream: Upstream): void {
    this.count(upstream, -1);
  }

  private count(upstream: Upstream, change: number): void {
    const { open } = this.limit;
    open[upstream.replica] = (open[upstream.replica] as number) + change;
    upstream.outstanding += change;
    (this.balancers[upstream.replica] as Balancer).recount(upstream);
  }
}
