import type { Rematch, Verdict } from '../../reports/tuning.ts';
import { throttles } from './candidates.ts';
import { beats, differenceOf, goodputOf, MARGIN_PERCENT, ranked, type Standing } from './standings.ts';

export interface Finding {
  readonly verdict: Verdict;
  /** The best, or with `none-meets-objective` the nearest. */
  readonly leader: Standing;
  /** Those that meet the objective, and that the leader does not beat. */
  readonly tied: readonly Standing[];
}

/** What the sweep alone says of F5's candidates. */
export function findLeader(standings: readonly Standing[]): Finding {
  const order = ranked(standings);
  const leader = order[0] as Standing;
  if (!leader.meetsObjective) return { verdict: 'none-meets-objective', leader, tied: [] };

  const eligible = order.filter(({ meetsObjective }) => meetsObjective);
  const calm = eligible.find((standing) => needsNoThrottle(standing, eligible));
  if (calm) return { verdict: 'not-needed', leader: calm, tied: [] };

  const tied = eligible.slice(1).filter((rival) => !beats(leader, rival));
  const hasInterval = leader.figures.goodputPercent.low !== null;
  return { verdict: hasInterval && tied.length === 0 ? 'clear' : 'no-clear-winner', leader, tied };
}

/** Overload is judged from the requests, so an analyzer that cannot see the queues does not hide it. */
function needsNoThrottle(standing: Standing, field: readonly Standing[]): boolean {
  const isCalm = standing.runs.flat().every((run) => !run.wasOverloaded && run.peakReductionPercent === 0);
  return isCalm && !field.some((other) => didThrottle(other) && beats(other, standing));
}

export const didThrottle = ({ runs }: Standing) => runs.flat().some((run) => run.peakReductionPercent > 0);

/** The leader, the next best that throttle, and the best that does not. */
export function finalistsOf(leader: Standing, standings: readonly Standing[], throttling: number): Standing[] {
  const order = ranked(standings);
  const best = [...order.filter(throttles).slice(0, throttling), ...order.filter((one) => !throttles(one)).slice(0, 1)];
  return [leader, ...best.filter((standing) => standing !== leader)];
}

/** Under other assumptions a rival's lead counts even if it may be chance, so that few seeds cannot pass for proof. */
export function holdsOtherwise(verdict: Verdict, [leader, ...rivals]: readonly Standing[]): boolean {
  const eligible = rivals.filter(({ meetsObjective }) => meetsObjective);
  if (verdict === 'none-meets-objective') return !leader?.meetsObjective && eligible.length === 0;
  if (!leader?.meetsObjective) return false;
  return eligible.every((rival) => goodputOf(rival) - goodputOf(leader) < MARGIN_PERCENT);
}

/** The best of many may just have been lucky, which fresh seeds show. */
export function confirm({ verdict }: Finding, [leader, ...rivals]: readonly Standing[]) {
  const eligible = rivals.filter(({ meetsObjective }) => meetsObjective);
  const isAsGood = leader?.meetsObjective === true && !eligible.some((rival) => beats(rival, leader));
  const tied = isAsGood ? eligible.filter((rival) => !beats(leader, rival)) : eligible;
  return { isAsGood, tied, holds: isAsGood && (verdict !== 'clear' || tied.length === 0) };
}

/** The leader comes first in `finalists`. */
export function rematchOf(finalists: readonly Standing[], seeds: number, holds: boolean): Rematch {
  const [best] = ranked(finalists);
  return {
    ...{ seeds, holds, best: best?.meetsObjective ? best.id : null },
    candidates: finalists.map((standing) => {
      const { id, meetsObjective, figures } = standing;
      return { id, meetsObjective, figures, difference: differenceOf(standing, finalists[0] as Standing) };
    }),
  };
}
