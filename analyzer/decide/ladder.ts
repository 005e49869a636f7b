import type { CapacityReduction } from '../../platform/annotations/capacity.ts';
import type { Assumptions } from '../settings.ts';
import type { Aggressiveness } from '../spec.ts';
import type { Health } from './health.ts';

export interface Ladder {
  readonly steps: readonly number[];
  /** It is evaluated once in this many schedule periods. */
  readonly periods: number;
}

/** As F5 documents them. When to climb and descend, and from what base, is ours. */
export const LADDERS: Record<Aggressiveness, Ladder> = {
  low: { steps: [5, 10, 20, 35, 50], periods: 3 },
  medium: { steps: [10, 25, 50, 75, 90], periods: 2 },
  high: { steps: [20, 50, 80, 95], periods: 1 },
};

export interface LadderState {
  readonly percent: number;
  /** Connections for each ready member at 0%, fixed when the ladder began. */
  readonly basePerMember: number;
  readonly periodsWaited: number;
  /** At the last evaluation. */
  readonly waiting: number;
  readonly wasImproving: boolean;
  readonly healthyEvaluations: number;
  readonly knownAtMs: number;
  readonly movedAtMs: number;
}

export interface LadderInput {
  readonly ladder: Ladder;
  /** What is judged: the route, or all the analyzer's routes. */
  readonly judged: Health;
  readonly route: Health;
  readonly nowMs: number;
  readonly assumptions: Assumptions;
}

/** At 0, or on the step that an earlier analyzer left on the route. */
export function startLadder(found: CapacityReduction | undefined, members: number, nowMs: number): LadderState {
  const percent = found && found.percent < 100 ? found.percent : 0;
  return {
    percent,
    basePerMember: (found?.connectionLimit ?? 0) / (1 - percent / 100) / Math.max(1, members),
    periodsWaited: -1,
    waiting: 0,
    wasImproving: false,
    healthyEvaluations: 0,
    knownAtMs: nowMs,
    movedAtMs: nowMs,
  };
}

export function reductionOf({ percent, basePerMember }: LadderState, members: number): CapacityReduction | undefined {
  if (percent === 0) return undefined;
  const connectionLimit = Math.max(1, Math.round(basePerMember * Math.max(1, members) * (1 - percent / 100)));
  return { percent, connectionLimit };
}

/** Called once each schedule period. It moves one step at most, and only at an evaluation. */
export function stepLadder(before: LadderState, input: LadderInput): { state: LadderState; reason: string } {
  const { ladder, judged, route, nowMs, assumptions } = input;
  const knownAtMs = judged.known > 0 ? nowMs : before.knownAtMs;
  if (before.periodsWaited + 1 < ladder.periods) {
    const state = { ...before, knownAtMs, periodsWaited: before.periodsWaited + 1 };
    return { state, reason: `stays at ${before.percent}% until the next evaluation` };
  }

  const isSaturated = judged.saturated > 0 && judged.saturatedPercent >= assumptions.saturatedPods;
  const hasFallen = before.waiting > 0 && judged.waiting <= before.waiting * (1 - assumptions.improvement / 100);
  const isImproving = judged.isFresh ? hasFallen : before.wasImproving;
  const evaluated: LadderState = {
    ...before,
    knownAtMs,
    periodsWaited: 0,
    waiting: judged.waiting,
    wasImproving: isImproving,
    healthyEvaluations: isSaturated || judged.known === 0 ? 0 : before.healthyEvaluations + 1,
  };
  const stay = (why: string) => ({ state: evaluated, reason: `stays at ${before.percent}%: ${why}` });
  const move = (percent: number, why: string) => ({
    state: {
      ...evaluated,
      percent,
      movedAtMs: nowMs,
      basePerMember: before.percent === 0 ? baseOf(route, assumptions) : before.basePerMember,
    },
    reason: `${percent > before.percent ? 'rises' : 'falls'} to ${percent}%: ${why}`,
  });
  const above = ladder.steps.find((step) => step > before.percent);
  const below = ladder.steps.findLast((step) => step < before.percent) ?? 0;
  const facts = `${judged.saturated} of ${judged.pods} pods are saturated, with ${Math.round(judged.waiting)} waiting`;

  if (judged.known === 0) {
    const isOverdue = before.percent > 0 && nowMs - knownAtMs >= assumptions.releaseAfter;
    return isOverdue ? move(below, 'metrics have stayed away') : stay('there are no metrics to judge by');
  }
  if (isSaturated) {
    if (isImproving) return stay(`${facts}, but the queues are shrinking`);
    return above === undefined ? stay(`${facts}, and this is the top step`) : move(above, facts);
  }
  if (before.percent === 0) return stay(facts);
  if (evaluated.healthyEvaluations < assumptions.recoveryEvaluations) return stay('the pool has only just recovered');
  // Lifting a limit that demand still fills would only bring the queues back.
  const limit = reductionOf(before, route.pods)?.connectionLimit ?? Infinity;
  if (below === 0 && fillsLimit(route.running ?? 0, limit) && nowMs - before.movedAtMs < assumptions.holdAtLimit) {
    return stay('the pool is healthy, but demand still fills the limit');
  }
  return move(below, 'the pool has stayed healthy');
}

/** Requests come and go at random, so even under overload a sample finds a good part of a small limit free. */
function fillsLimit(running: number, limit: number): boolean {
  return limit - running <= Math.min(limit / 2, Math.max(limit / 10, 2 * Math.sqrt(limit)));
}

function baseOf({ running, waiting, known }: Health, assumptions: Assumptions): number {
  if (running === undefined || assumptions.throttleBase === 'per-member') return assumptions.basePerMember;
  const requests = assumptions.throttleBase === 'in-flight' ? running + waiting : running;
  return Math.max(assumptions.minBasePerMember, requests / known);
}
