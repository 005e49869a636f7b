import { formatLatency } from '../../../platform/duration.ts';
import { formatPercent } from '../../../platform/numbers.ts';
import { spanOf } from '../../../reports/tune/blocks.ts';
import type { Miss } from '../../../reports/tune/result.ts';
import type { Measurement } from './measurement.ts';
import type { Plan, PlannedScenario } from './plan.ts';
import { figuresOf, missesOf, type Standing } from './standings.ts';
import { worstWindowOf } from './worst-window.ts';

/** Why no candidate meets the objective, and what would help. */
export function shortfall({ scenarios }: Plan, nearest: Standing, isSized: boolean): string[] {
  const where = ({ name }: PlannedScenario) => (scenarios.length > 1 ? `, in ${name}` : '');
  const missed = scenarios
    .map((scenario, index) => ({ scenario, runs: nearest.runs[index] ?? [] }))
    .map(({ scenario, runs }) => ({ scenario, runs, misses: missesOf(runs, scenario.objective) }))
    .filter(({ misses }) => misses.length > 0);
  const facts = missed.map(
    ({ scenario, runs, misses }) =>
      misses.map((miss) => inWords(miss, scenario, runs)).join(', and ') + where(scenario),
  );
  const beyondCapacity = missed.flatMap(({ scenario }) => evenWhenIdle(scenario, where(scenario)));
  return [
    `No candidate meets the objective. The one with the best goodput, ${nearest.id}, ${facts.join('; and ')}.`,
    ...(beyondCapacity.length > 0 || isSized ? beyondCapacity : ['Loosen the limits, or add capacity.']),
  ];
}

function inWords(miss: Miss, { objective, defaults }: PlannedScenario, runs: readonly Measurement[]): string {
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
