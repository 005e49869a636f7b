import { formatLatency } from '../../../platform/duration.ts';
import { formatPercent } from '../../../platform/numbers.ts';
import { countOf, listOf } from '../../../platform/wording.ts';
import { spanOf } from '../../../reports/tune/blocks.ts';
import type { AssumptionCheck, Estimate, Miss, Rematch, Sizing } from '../../../reports/tune/result.ts';
import { isAvailableInF5, throttles } from './candidates.ts';
import type { Measurement } from './measurement.ts';
import type { Plan, PlannedScenario } from './plan.ts';
import { sizingAdvice } from './sizing.ts';
import { differenceOf, figuresOf, hasInterval, missesOf, ranked, type Standing } from './standings.ts';
import { didThrottle, isLadderUntried, type Lead } from './verdict.ts';
import { worstWindowOf } from './worst-window.ts';

/** A finding, after all the stages. */
export interface Conclusion extends Lead {
  readonly standings: readonly Standing[];
  readonly runs: number;
  readonly chosen?: Standing | undefined;
  readonly otherAssumptions?: readonly AssumptionCheck[];
  readonly confirmation?: Rematch;
  readonly sizing?: Sizing | undefined;
}

const MAX_NAMED = 4;
const PROVENANCE =
  "This comes from Weighbridge's analyzer in simulation, not from F5's, whose formula is not public. " +
  'Watch any change on your own cluster.';

const percent = ({ mean }: Estimate) => `${(mean ?? 0).toFixed(1)}%`;

function points({ mean, low, high }: Estimate): string {
  const interval = low === null || high === null ? '' : ` (${low.toFixed(1)} to ${high.toFixed(1)})`;
  return `${(mean ?? 0).toFixed(1)} points${interval}`;
}

export function adviceOf(plan: Plan, conclusion: Conclusion): string[] {
  const { verdict, leader, chosen, sizing } = conclusion;
  const pods = sizing ? sizingAdvice(sizing) : [];
  const atWorst = worstWindows(plan, leader);
  if (verdict === 'not-needed') return [calm(conclusion), ...atWorst, ...pods, ...guesses(plan), PROVENANCE];
  const lines =
    verdict === 'none-meets-objective'
      ? [...shortfall(plan, leader, sizing !== undefined), ...atWorst]
      : [headline(plan, conclusion), ...(chosen ? [gain(conclusion)] : []), ...atWorst, ...freshSeeds(conclusion)];
  return [...lines, ...robustness(conclusion), ...pods, ...guesses(plan), PROVENANCE];
}

function worstWindows({ scenarios }: Plan, { id, runs }: Standing): string[] {
  return scenarios.flatMap(({ name }, index) => {
    const window = worstWindowOf(runs[index] ?? []);
    if (!window || window.goodputPercent.mean === 100) return [];
    const where = `In its worst window${scenarios.length > 1 ? ` of ${name}` : ''}, ${spanOf(window)}`;
    return `${where}, ${id} serves ${percent(window.goodputPercent)} and rejects ${percent(window.rejectedPercent)}.`;
  });
}

export const guessesIn = ({ scenarios }: Plan) => [...new Set(scenarios.flatMap(({ guesses }) => guesses))];

function guesses(plan: Plan): string[] {
  const all = guessesIn(plan);
  return all.length > 0
    ? [`This rests on ${countOf(all.length, 'guess', 'guesses')}, which you should check first: ${all.join('; ')}.`]
    : [];
}

function inWords({ id, settings: { reduction, schedule, metricsSources, parameters } }: Standing): string {
  const setting = reduction === 'off' ? 'capacity reduction off' : `${reduction} aggressiveness`;
  const sources = metricsSources ? ` and ${metricsSources.join(' + ')} metrics` : '';
  const pairs = parameters?.map(({ key, value }) => `${key}=${value}`);
  const values = pairs ? ` and the parameters ${pairs.join(', ')}` : '';
  return `${setting} with a schedule of ${schedule}${sources}${values} (${id})`;
}

function calm({ leader, standings }: Conclusion): string {
  const without = throttles(leader) ? `Under ${leader.id}, which never throttled,` : 'Without it';
  const { goodputPercent: good, ttftP99Ms } = leader.figures;
  const tail = ttftP99Ms.mean === null ? '' : `, and the p99 time to first token was ${formatLatency(ttftP99Ms.mean)}`;
  const queued = standings.some(didThrottle) ? ' The pods did queue at times, but these limits allow for that.' : '';
  const finding = `Capacity reduction is not needed to keep this load within your limits. ${without} ${percent(good)} of requests were served within them${tail}.${queued}`;
  const [other] = ranked(standings.filter(isAvailableInF5).filter(didThrottle));
  if (!other) return finding;
  const { goodputPercent, rejectedPercent } = other.figures;
  return `${finding} The best that throttled, ${other.id}, served ${percent(goodputPercent)} and rejected ${percent(rejectedPercent)}.`;
}

function headline({ seeds }: Plan, { verdict, leader, chosen, tied, standings }: Conclusion): string {
  if (verdict === 'clear') {
    const hasRival = standings.some((other) => other !== leader && other.meetsObjective && isAvailableInF5(other));
    const why = hasRival ? 'It has the best goodput of those that meet' : 'It is the only one tried that meets';
    return `Use ${inWords(leader)}. ${why} the objective.`;
  }
  if (isLadderUntried(standings)) {
    return 'There is no advice: requests missed the limits, but no preset ever throttled, so none was put to the test. Check that the metric sources show the queues, and that the limits suit these pods.';
  }
  if (standings.filter(isAvailableInF5).length === 1) {
    return `Only ${inWords(leader)} was tried, so there is no winner to name. Try more --presets or --schedules.`;
  }
  if (!chosen) return `There is no clear winner: ${leader.id} led at first, but that did not last. Try more --seeds.`;
  if (seeds === 1) return `There is no clear winner from one seed, on which ${inWords(leader)} led. Try more --seeds.`;
  if (!hasInterval(leader)) return `There is no clear winner from one repeated run, in which ${inWords(leader)} led.`;
  const named = tied.slice(0, MAX_NAMED).map(({ id }) => id);
  const others = tied.length > MAX_NAMED ? [countOf(tied.length - MAX_NAMED, 'other')] : [];
  const close = `${leader.id} is too close to ${listOf([...named, ...others], 'and')} to call`;
  return `There is no clear winner: ${close}. If you must choose, ${inWords(leader)} is as good as any.`;
}

function gain({ leader, standings }: Conclusion): string {
  const { goodputPercent, rejectedPercent } = leader.figures;
  const own = `It serves ${percent(goodputPercent)} of requests within the limits, and rejects ${percent(rejectedPercent)}.`;
  const [other] = ranked(standings.filter((one) => isAvailableInF5(one) && throttles(one) !== throttles(leader)));
  if (!other) return own;
  const kind = throttles(other) ? 'the best that throttles' : 'the best with reduction off';
  return `${own} Its lead over ${other.id}, ${kind}, is ${points(differenceOf(leader, other).goodputPercent)}.`;
}

function freshSeeds({ verdict, confirmation, chosen, leader }: Conclusion): string[] {
  const again = confirmation?.candidates[0];
  if (!again) return [];
  const seeds = countOf(confirmation.seeds, 'fresh seed');
  const outcome = verdict === 'clear' ? 'it held up, serving' : 'no other finalist beat it, and it served';
  if (confirmation.holds) return [`On ${seeds} ${outcome} ${percent(again.figures.goodputPercent)}.`];
  if (chosen) return [`It led clearly at first, but not on ${seeds}.`];
  return [
    `On ${seeds}, ${confirmation.lead ? `${confirmation.lead.over} beat it` : `${leader.id} missed the objective`}.`,
  ];
}

function robustness({ otherAssumptions = [], leader }: Conclusion): string[] {
  if (otherAssumptions.length === 0) return [];
  const failures = otherAssumptions
    .filter(({ holds }) => !holds)
    .map(({ name, best, lead, candidates }) => {
      const rival = candidates.find(({ id }) => id === lead?.over);
      if (!leader.meetsObjective) return `with ${name}, ${best} meets the objective`;
      if (!rival) return `with ${name}, ${leader.id} misses the objective`;
      return `with ${name}, ${rival.id} does better by ${points(rival.difference.goodputPercent)}`;
    });
  const close = otherAssumptions.filter(({ holds, tooClose }) => holds && tooClose).length;
  const all = `${otherAssumptions.length} other assumptions about F5's trigger, base and recovery`;
  if (failures.length > 0) {
    const rest = close > 0 ? ` Under ${close} more it is too close to call.` : '';
    return [`This fails under ${failures.length} of ${all}: ${failures.join('; ')}.${rest}`];
  }
  if (2 * close > otherAssumptions.length)
    return [`Under ${close} of ${all} it is too close to call, so this may not carry over to F5's analyzer.`];
  if (close > 0) return [`None of the ${all} overturns this, but under ${close} it is too close to call.`];
  return [`This holds under all ${all}.`];
}

/** Why no candidate meets the objective, and what would help. */
function shortfall({ scenarios }: Plan, nearest: Standing, isSized: boolean): string[] {
  const where = ({ name }: PlannedScenario) => (scenarios.length > 1 ? `, in ${name}` : '');
  const missed = scenarios.flatMap((scenario, index) => {
    const runs = nearest.runs[index] ?? [];
    const words = missesOf(runs, scenario.objective).map((miss) => missInWords(miss, scenario, runs));
    return words.length > 0 ? { scenario, fact: words.join(', and ') + where(scenario) } : [];
  });
  const facts = missed.map(({ fact }) => fact);
  const beyondCapacity = missed.flatMap(({ scenario }) => evenWhenIdle(scenario, where(scenario)));
  return [
    `No candidate meets the objective. The one with the best goodput, ${nearest.id}, ${facts.join('; and ')}.`,
    ...(beyondCapacity.length > 0 || isSized ? beyondCapacity : ['Loosen the limits, or add capacity.']),
  ];
}

function missInWords(miss: Miss, { objective, defaults }: PlannedScenario, runs: readonly Measurement[]): string {
  const isOfRejections = miss.endsWith('rejected');
  const window = miss.startsWith('window')
    ? worstWindowOf(runs, isOfRejections ? 'rejectedPercent' : 'attainmentPercent')
    : null;
  const { rejectedPercent, attainmentPercent } = window ?? figuresOf([runs]);
  const when = window ? ` ${spanOf(window)}` : '';
  if (miss === 'itl') return `keeps no request's ITL within ${formatLatency(objective.itlMs)}`;
  if (isOfRejections) {
    return `rejects ${formatPercent(rejectedPercent.mean)} of requests${when}, where ${objective.rejectedPercent}% is allowed`;
  }
  const origin = defaults.includes('attainmentPercent') ? ' (the default of --attainment)' : '';
  const needed =
    objective.attainmentPercent > 0 ? `${objective.attainmentPercent}% is needed${origin}` : 'some must be';
  return `keeps ${formatPercent(attainmentPercent.mean)} of admitted requests within the limits${when}, where ${needed}`;
}

function evenWhenIdle({ idle, objective }: PlannedScenario, where: string): string[] {
  const hopeless = idle.filter(({ goodPercent }) => goodPercent === 0 || goodPercent < objective.attainmentPercent);
  const [worst] = hopeless.toSorted((a, b) => a.goodPercent - b.goodPercent);
  if (!worst) return [];
  const opening = `More pods would not help${hopeless.length < idle.length ? ' part of the load' : ''}${where}:`;
  if (worst.ttftMs === null) return [`${opening} its requests are too long for any of the pods.`];
  const gap = worst.itlMs === null ? '' : ` and ${formatLatency(worst.itlMs)} between tokens`;
  return [
    `${opening} even with an idle pod each, ${worst.goodPercent.toFixed(0)}% of requests are within the limits. ` +
      `A typical one then waits ${formatLatency(worst.ttftMs)} for its first token${gap}. ` +
      'Loosen the limits, or use a faster GPU or a smaller model.',
  ];
}
