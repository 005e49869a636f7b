import { groupBy } from '../../../platform/grouping.ts';
import { formatPercent, mean } from '../../../platform/numbers.ts';
import { refuseAny } from '../../../platform/problems.ts';
import type { Rematch, TuningVerdict } from '../../../reports/tune/result.ts';
import { differInParameters, throttles } from './candidates.ts';
import type { Measurement } from './measurement.ts';
import type { Plan } from './plan.ts';
import { beats, differenceOf, hasInterval, leadIn, outdoes, ranked, type Standing } from './standings.ts';

export interface Lead {
  readonly verdict: TuningVerdict;
  /** The best, or with `none-meets-objective` the nearest. */
  readonly leader: Standing;
  /** Those that meet the objective, and that the leader does not beat. */
  readonly tied: readonly Standing[];
}

/** What the sweep alone says of F5's candidates. */
export function findLeader(standings: readonly Standing[]): Lead {
  const order = ranked(standings);
  const leader = order[0] as Standing;
  if (!leader.meetsObjective) return { verdict: 'none-meets-objective', leader, tied: [] };

  const eligible = order.filter(({ meetsObjective }) => meetsObjective);
  const calm = eligible.find((standing) => needsNoThrottle(standing, eligible));
  if (calm && !doParametersMatter(standings)) return { verdict: 'not-needed', leader: calm, tied: [] };

  const tied = eligible.slice(1).filter((rival) => !beats(leader, rival));
  const isClear = standings.length > 1 && hasInterval(leader) && tied.length === 0;
  return { verdict: isClear ? 'clear' : 'no-clear-winner', leader, tied };
}

/** Then there is something to advise, even where no throttle is needed. */
function doParametersMatter(standings: readonly Standing[]): boolean {
  const withoutParameters = ({ settings }: Standing) => JSON.stringify({ ...settings, parameters: undefined });
  return [...groupBy(standings, withoutParameters).values()].some((alike) =>
    alike.some((one) => alike.some((other) => one.meetsObjective && (!other.meetsObjective || outdoes(one, other)))),
  );
}

/** Overload is judged from the requests, so an analyzer that cannot see the queues does not hide it. */
function needsNoThrottle(standing: Standing, field: readonly Standing[]): boolean {
  const isCalm = standing.runs.flat().every((run) => !run.wasOverloaded && run.peakReductionPercent === 0);
  return isCalm && !field.some((other) => didThrottle(other) && outdoes(other, standing));
}

export const didThrottle = ({ runs }: Standing) => runs.flat().some((run) => run.peakReductionPercent > 0);

/** The leader, the next best that throttle, the best that does not, and the best with other parameters. */
export function finalistsOf(leader: Standing, standings: readonly Standing[], throttling: number): Standing[] {
  const order = ranked(standings);
  const best = [...order.filter(throttles).slice(0, throttling), ...order.filter((one) => !throttles(one)).slice(0, 1)];
  const otherwise = order.filter((one) => throttling > 0 && differInParameters(one, leader)).slice(0, 1);
  return [...new Set([leader, ...best, ...otherwise])];
}

/** A rival's lead that may be chance overturns nothing. The rematch then says that it is too close to call. */
export function holdsOtherwise(verdict: TuningVerdict, [leader, ...rivals]: readonly Standing[]): boolean {
  const eligible = rivals.filter(({ meetsObjective }) => meetsObjective);
  if (verdict === 'none-meets-objective') return !leader?.meetsObjective && eligible.length === 0;
  if (!leader?.meetsObjective) return false;
  return !eligible.some((rival) => outdoes(rival, leader));
}

/** The best of many may just have been lucky, which fresh seeds show. */
export function confirm({ verdict }: Lead, [leader, ...rivals]: readonly Standing[]) {
  const eligible = rivals.filter(({ meetsObjective }) => meetsObjective);
  const isAsGood = leader?.meetsObjective === true && !eligible.some((rival) => beats(rival, leader));
  const tied = isAsGood ? eligible.filter((rival) => !beats(leader, rival)) : eligible;
  return { isAsGood, tied, holds: isAsGood && (verdict !== 'clear' || tied.length === 0) };
}

/** The best that is ahead of the leader, or else the best that is level with it, or else the best. */
function closestRival(leader: Standing, finalists: readonly Standing[]): Standing | undefined {
  if (!leader.meetsObjective) return undefined;
  const rivals = ranked(finalists).filter((rival) => rival !== leader && rival.meetsObjective);
  return rivals.find((rival) => outdoes(rival, leader)) ?? rivals.find((rival) => !outdoes(leader, rival)) ?? rivals[0];
}

/** The leader comes first in `finalists`. */
export function rematchOf(finalists: readonly Standing[], seeds: number, holds: boolean): Rematch {
  const leader = finalists[0] as Standing;
  const [best] = ranked(finalists);
  const rival = closestRival(leader, finalists);
  return {
    seeds,
    holds,
    best: best?.meetsObjective ? best.id : null,
    lead: rival ? { over: rival.id, goodputPercent: leadIn('goodputPercent', leader, rival) } : null,
    tooClose: rival !== undefined && !outdoes(rival, leader) && !outdoes(leader, rival),
    candidates: finalists.map((standing) => {
      const { id, meetsObjective, figures } = standing;
      return { id, meetsObjective, figures, difference: differenceOf(standing, leader) };
    }),
  };
}

/** Whether the pods were overloaded, and yet no candidate that could throttle ever did. Those were then never put to the test. */
export function isLadderUntried(standings: readonly Standing[]): boolean {
  const throttling = standings.filter(throttles);
  return (
    throttling.length > 0 &&
    !doParametersMatter(standings) &&
    !throttling.some(didThrottle) &&
    throttling.some(({ runs }) => runs.flat().some((run) => run.wasOverloaded))
  );
}

/** With more errors than this under every candidate, goodput says more of their cause than of any setting. */
const MAX_ERRORS_PERCENT = 10;

const percentOf = (runs: readonly Measurement[], count: (run: Measurement) => number | undefined) =>
  mean(runs.map((run) => (100 * (count(run) ?? 0)) / run.requests));

/** Why requests fail under the candidate with the fewest errors. Undefined where none does. */
export function describeErrors(standings: readonly Standing[], scenario: number) {
  const [runs = []] = standings
    .map(({ runs }) => runs[scenario] ?? [])
    .sort((a, b) => percentOf(a, ({ errors }) => errors) - percentOf(b, ({ errors }) => errors));
  const percent = percentOf(runs, ({ errors }) => errors);
  if (!(percent > 0)) return undefined;
  const noMember = runs.flatMap(({ warnings = [] }) => warnings).find(({ code }) => code === 'no-member');
  const cause =
    percentOf(runs, ({ tooLong }) => tooLong) > percent / 2
      ? "they are too long for the model's context or the pod's KV cache"
      : (noMember?.message ?? 'pods that are down or failing answer them with errors');
  return {
    percent,
    text: `at least ${formatPercent(percent)} of requests fail under every candidate, which no setting can fix: ${cause}`,
  };
}

/** Throws `InputError` where the sweep shows that a scenario can support no advice. */
export function checkSupport({ scenarios }: Plan, standings: readonly Standing[]): void {
  const problems = scenarios.flatMap(({ file }, index) => {
    const errors = describeErrors(standings, index);
    return errors && errors.percent > MAX_ERRORS_PERCENT ? [{ file, message: errors.text }] : [];
  });
  refuseAny(problems);
}
