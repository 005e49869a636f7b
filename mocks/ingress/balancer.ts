import type { Member } from '../../platform/members.ts';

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
