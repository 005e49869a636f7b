import type { Member } from '../../platform/members.ts';
import { Ranking } from '../../platform/ranking.ts';

/** One replica's view of one member of one rule. A connection holds its upstream until it closes. */
export interface Upstream {
  readonly member: Member;
  /** The Service through which the rule reaches it. */
  readonly backend: string;
  readonly replica: number;
  outstanding: number;
  /** Its place in the balancer, or -1 once it gets no more traffic. */
  slot: number;
}

export interface Weighted {
  readonly upstream: Upstream;
  /** Above 0. */
  readonly share: number;
}

export interface Balancer {
  /** `members[i].upstream.slot` is `i`. */
  configure(members: readonly Weighted[]): void;
  /** Undefined with no usable member. */
  pick(): Upstream | undefined;
  /** Called after the count of a member has changed. */
  recount(upstream: Upstream): void;
}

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
