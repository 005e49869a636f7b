import { Ranking } from '../../platform/ranking.ts';
import type { Balancer, Upstream, Weighted } from './balancer.ts';

/** More than the turns of any run, so that the turn only breaks ties between equal counts. */
const TURNS = 2 ** 31;

/** The baseline that sees every request: fewest in flight first, and among those the one that has waited longest. */
export class LeastOutstanding implements Balancer {
  private members: readonly Weighted[] = [];
  private ranking = new Ranking();
  private lastTurns: number[] = [];
  private turn = 0;

  configure(members: readonly Weighted[]): void {
    const lastTurns = new Map(this.members.map(({ upstream }, slot) => [upstream, this.lastTurns[slot]]));
    this.members = members;
    this.lastTurns = members.map(({ upstream }) => lastTurns.get(upstream) ?? 0);
    this.ranking = new Ranking();
    for (const { upstream } of members) this.ranking.add(this.rankOf(upstream));
  }

  pick(): Upstream | undefined {
    if (this.members.length === 0) return undefined;
    const slot = this.ranking.first;
    this.lastTurns[slot] = ++this.turn % TURNS;
    return (this.members[slot] as Weighted).upstream;
  }

  recount(upstream: Upstream): void {
    if (upstream.slot >= 0) this.ranking.set(upstream.slot, this.rankOf(upstream));
  }

  private rankOf({ outstanding, slot }: Upstream): number {
    return outstanding * TURNS + (this.lastTurns[slot] as number);
  }
}
