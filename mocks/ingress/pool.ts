import type { MemberShare } from '../../platform/annotations/split.ts';
import type { Balancer, Upstream } from './balancer.ts';

/** What the rules of one route share: the connections open on each replica, and each replica's part of the limit. */
export class Gate {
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
export type Refusal = 'over-limit' | 'no-member';

/** The data path of one rule. Connections reach the replicas in turn, and each replica balances on its own. */
export class Pool {
  /** How long the route gives a request. */
  timeoutMs: number | undefined = undefined;
  private upstreams: Map<string, Upstream>[];
  private nextReplica = 0;

  constructor(
    private readonly gate: Gate,
    private readonly balancers: readonly Balancer[],
  ) {
    this.upstreams = balancers.map(() => new Map());
  }

  configure(split: readonly MemberShare[]): void {
    this.upstreams = this.upstreams.map((before, replica) => {
      for (const upstream of before.values()) upstream.slot = -1;
      const kept = new Map<string, Upstream>();
      const usable = [];
      for (const { backend, member, share } of split) {
        const id = `${backend.namespace}/${backend.name}/${member.id}/${member.address}`;
        const upstream = before.get(id) ?? { member, backend: backend.name, replica, outstanding: 0, slot: -1 };
        kept.set(id, upstream);
        if (share > 1e-12) upstream.slot = usable.push({ upstream, share }) - 1;
      }
      this.balancers[replica]?.configure(usable);
      return kept;
    });
  }

  connect(): Upstream | Refusal {
    const replica = this.nextReplica;
    this.nextReplica = replica + 1 === this.balancers.length ? 0 : replica + 1;
    if (this.gate.isFull(replica)) return 'over-limit';
    const upstream = (this.balancers[replica] as Balancer).pick();
    if (!upstream) return 'no-member';
    this.count(upstream, 1);
    return upstream;
  }

  disconnect(upstream: Upstream): void {
    this.count(upstream, -1);
  }

  private count(upstream: Upstream, change: number): void {
    const { open } = this.gate;
    open[upstream.replica] = (open[upstream.replica] as number) + change;
    upstream.outstanding += change;
    (this.balancers[upstream.replica] as Balancer).recount(upstream);
  }
}
