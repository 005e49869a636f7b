import { Ranking } from '../../platform/ranking.ts';
import type { Balancer, Upstream, Weighted } from './balancer.ts';

/** Deterministic weighted round robin, earliest deadline first: a member is due again 1 / share after its turn. */
export class WeightedRotation implements Balancer {
  private members: readonly Weighted[] = [];
  private deadlines = new Ranking();
  private turns = 0;

  /** Each member keeps the part of a turn that it is owed, so frequent updates bias nothing. */
  configure(members: readonly Weighted[]): void {
    const turnsToWait = new Map(
      this.members.map(({ upstream, share }, slot) => [upstream, (this.deadlines.keyOf(slot) - this.turns) * share]),
    );
    this.members = members;
    this.deadlines = new Ranking();
    this.turns = 0;
    // Newcomers are staggered, or those of equal weight would all fall due together and starve a heavier one.
    const newcomers = members.filter(({ upstream }) => !turnsToWait.has(upstream));
    for (const [index, { upstream }] of newcomers.entries())
      turnsToWait.set(upstream, (index + 0.5) / newcomers.length);
    // Members that left took their credit or debt with them. Recentring keeps that from piling up.
    const waits = members.map(({ upstream }) => turnsToWait.get(upstream) as number);
    const drift = waits.reduce((total, wait) => total + wait - 0.5, 0);
    members.forEach(({ share }, slot) => void this.deadlines.add((waits[slot] as number) / share - drift));
  }

  pick(): Upstream | undefined {
    if (this.members.length === 0) return undefined;
    const slot = this.deadlines.first;
    const { upstream, share } = this.members[slot] as Weighted;
    this.deadlines.set(slot, this.deadlines.keyOf(slot) + 1 / share);
    this.turns++;
    return upstream;
  }

  recount(): void {}
}
