import { countOf } from '../../reports/figures.ts';
import type { AssumptionCheck, Estimate, Rematch } from '../../reports/tuning.ts';
import { listOf } from '../scenario/input/wording.ts';
import { isAvailableInF5, throttles } from './candidates.ts';
import type { Plan } from './plan.ts';
import { differenceOf, figuresOf, meets, ranked, type Standing } from './standings.ts';
import type { Finding } from './verdict.ts';

/** A finding, after all the stages. */
export interface Conclusion extends Finding {
  readonly standings: readonly Standing[];
  readonly runs: number;
  readonly chosen?: Standing | undefined;
  readonly otherAssumptions?: readonly AssumptionCheck[];
  readonly confirmation?: Rematch;
}

const MOST_NAMED = 4;
const PROVENANCE =
  "This comes from Weighbridge's analyzer in simulation, not from F5's, whose formula is not public. " +
  'Watch any change on your own cluster.';

const percent = ({ mean }: Estimate) => `${(mean ?? 0).toFixed(1)}%`;

export function adviceOf(plan: Plan, conclusion: Conclusion): string[] {
  const { verdict, leader, chosen } = conclusion;
  if (verdict === 'not-needed') return [calm(conclusion), PROVENANCE];
  const lines =
    verdict === 'none-meets-objective'
      ? [shortfall(plan, leader)]
      : [headline(plan, conclusion), ...(chosen ? [gain(conclusion)] : []), freshSeeds(conclusion)];
  return [...lines, ...robustness(conclusion), PROVENANCE];
}

function inWords({ id, settings: { reduction, schedule, metricsSources } }: Standing): string {
  const setting = reduction === 'off' ? 'capacity reduction off' : `${reduction} aggressiveness`;
  const sources = metricsSources ? ` and ${metricsSources.join(' + ')} metrics` : '';
  return `${setting} with a schedule of ${schedule}${sources} (${id})`;
}

function calm({ leader, standings }: Conclusion): string {
  const isAlwaysCalm = standings.every(({ runs }) => runs.flat().every((run) => !run.wasOverloaded));
  const where = isAlwaysCalm ? 'The' : `With ${inWords(leader)}, unlike with some other settings, the`;
  const served = `${percent(leader.figures.goodputPercent)} of requests were served within the limits`;
  return `Capacity reduction is not needed for this load. ${where} pods were never overloaded, and ${served}.`;
}

function headline({ seeds }: Plan, { verdict, leader, chosen, tied, standings }: Conclusion): string {
  if (verdict === 'clear') {
    const hasRival = standings.some((other) => other !== leader && other.meetsObjective && isAvailableInF5(other));
    const why = hasRival ? 'It has the best goodput of those that meet' : 'It is the only one tried that meets';
    return `Use ${inWords(leader)}. ${why} the objective.`;
  }
  if (!chosen) return `There is no clear winner: ${leader.id} led at first, but that did not last. Try more --seeds.`;
  if (seeds === 1) return `There is no clear winner from one seed, on which ${inWords(leader)} led. Try more --seeds.`;
  const named = tied.slice(0, MOST_NAMED).map(({ id }) => id);
  const others = tied.length > MOST_NAMED ? [countOf(tied.length - MOST_NAMED, 'other')] : [];
  const close = `${leader.id} is too close to ${listOf([...named, ...others], 'and')} to call`;
  return `There is no clear winner: ${close}. If you must choose, ${inWords(leader)} is as good as any.`;
}

function gain({ leader, standings }: Conclusion): string {
  const { goodputPercent, rejectedPercent } = leader.figures;
  const own = `It serves ${percent(goodputPercent)} of requests within the limits, and rejects ${percent(rejectedPercent)}.`;
  const [other] = ranked(standings.filter((one) => isAvailableInF5(one) && throttles(one) !== throttles(leader)));
  if (!other) return own;
  const { mean, low, high } = differenceOf(leader, other).goodputPercent;
  const interval = low === null || high === null ? '' : ` (${low.toFixed(1)} to ${high.toFixed(1)})`;
  const kind = throttles(other) ? 'the best that throttles' : 'the best with reduction off';
  return `${own} Its lead over ${other.id}, ${kind}, is ${(mean ?? 0).toFixed(1)} points${interval}.`;
}

function freshSeeds({ confirmation, chosen, leader }: Conclusion): string {
  const seeds = countOf(confirmation?.seeds ?? 0, 'fresh seed');
  const again = confirmation?.candidates[0];
  if (again && confirmation.holds) return `On ${seeds} it held up, serving ${percent(again.figures.goodputPercent)}.`;
  if (chosen) return `It led clearly at first, but not on ${seeds}.`;
  return `On ${seeds}, ${again?.meetsObjective ? `${confirmation?.best} beat it` : `${leader.id} missed the objective`}.`;
}

function robustness({ otherAssumptions = [], leader }: Conclusion): string[] {
  if (otherAssumptions.length === 0) return [];
  const failures = otherAssumptions
    .filter(({ holds }) => !holds)
    .map(({ name, best }) => {
      const outcome = leader.meetsObjective ? 'does better' : 'meets the objective';
      return `with ${name}, ${best === null ? 'no finalist meets the objective' : `${best} ${outcome}`}`;
    });
  const topics = "other assumptions about F5's trigger, base and recovery";
  if (failures.length === 0) return [`This holds under all ${otherAssumptions.length} ${topics}.`];
  return [`This fails under ${failures.length} of ${otherAssumptions.length} ${topics}: ${failures.join('; ')}.`];
}

function shortfall({ scenarios }: Plan, nearest: Standing): string {
  const misses = scenarios.flatMap(({ name, objective }, index) => {
    const figures = figuresOf([nearest.runs[index] ?? []]);
    if (meets(figures, objective)) return [];
    const miss =
      (figures.rejectedPercent.mean ?? 0) > objective.rejectedPercent
        ? `rejects ${percent(figures.rejectedPercent)} of requests, where ${objective.rejectedPercent}% is allowed`
        : `keeps ${percent(figures.attainmentPercent)} of admitted requests within the limits, where ` +
          `${objective.attainmentPercent > 0 ? `${objective.attainmentPercent}% is` : 'some are'} needed`;
    return [scenarios.length > 1 ? `${miss}, in ${name}` : miss];
  });
  return (
    `No candidate meets the objective. The one with the best goodput, ${nearest.id}, ${misses.join('; and ')}. ` +
    'Loosen the limits, or add capacity.'
  );
}
