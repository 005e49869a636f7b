import { groupBy } from '../../../platform/grouping.ts';
import { VERSION } from '../../../platform/installation.ts';
import { mean, round } from '../../../platform/numbers.ts';
import type { CandidateInScenario, TuningResult } from '../../../reports/tune/result.ts';
import { replayCommand } from '../../run/replay-command.ts';
import { adviceOf, type Conclusion, guessesIn } from './advice.ts';
import { assignmentsOf, isAvailableInF5, kubectlPatch, patchOf, throttles } from './candidates.ts';
import type { Measurement } from './measurement.ts';
import type { Plan } from './plan.ts';
import {
  advantagesOf,
  beaterOf,
  beats,
  differenceOf,
  figuresOf,
  goodputOf,
  isOnParetoFront,
  isRepeated,
  MARGIN_PERCENT,
  missesOf,
  ranked,
  type Standing,
} from './standings.ts';
import { CONFIDENCE_PERCENT } from './statistics.ts';
import { variationOf } from './trace-variation.ts';
import { describeErrors, didThrottle } from './verdict.ts';
import { MIN_WINDOW_REQUESTS, worstWindowAcross, worstWindowOf } from './worst-window.ts';

const REPEATED =
  'every seed gave the same run, so there is no interval and no clear winner; give the load a rate, or sizes that vary';

/** What `run` would warn of in any of a scenario's runs: the first message of each code. */
function warningsIn(runs: readonly Measurement[]): string[] {
  const all = runs.flatMap(({ warnings = [] }) => warnings);
  return Array.from(groupBy(all, ({ code }) => code).values(), ([{ message }]) => message);
}

function unjudgedWindows(runs: readonly Measurement[]): string[] {
  if (worstWindowOf(runs)) return [];
  return runs.some(({ worstWindows }) => worstWindows)
    ? [`no window has ${MIN_WINDOW_REQUESTS} requests, so only the whole run is judged; lengthen objective.window`]
    : ['an earlier release saved these runs without their windows, so only the whole run is judged'];
}

/** What the reader should know before trusting the figures. */
function notesOf({ scenarios, seeds }: Plan, { standings, leader, verdict }: Conclusion): string[] {
  const notes = scenarios.flatMap((scenario, index) => {
    const runs = leader.runs[index] ?? [];
    const errors = describeErrors(standings, index)?.text ?? [];
    const own = scenario.notes.concat(isRepeated(runs) ? REPEATED : [], unjudgedWindows(runs), errors);
    return own.map((note) => `${scenario.name}: ${note}`);
  });
  if (seeds === 1) notes.push('one seed shows what happened once, but gives no interval and so no clear winner');

  const throttling = standings.filter(throttles);
  if (verdict !== 'not-needed' && throttling.length > 0 && !throttling.some(didThrottle)) {
    notes.push('the ladder never rose: the pods did not queue for long, or the metric sources cannot show it');
  }
  const [ours] = ranked(standings.filter((standing) => !isAvailableInF5(standing)));
  if (ours?.meetsObjective && (!leader.meetsObjective || beats(ours, leader))) {
    const goodput = `${goodputOf(ours).toFixed(1)}% goodput`;
    notes.push(
      `${ours.id} did better than any of F5's settings, with ${goodput}, but is not available in F5's product`,
    );
  }
  return notes;
}

export function resultOf(plan: Plan, conclusion: Conclusion): TuningResult {
  const { verdict, leader, chosen, tied, standings, runs, sizing } = conclusion;
  const { otherAssumptions = [], confirmation = null } = conclusion;
  const field = standings.filter(isAvailableInF5);
  const warnings = plan.scenarios.flatMap(({ name, warnings }, index) =>
    [...warnings, ...warningsIn(standings.flatMap(({ runs }) => runs[index] ?? []))].map(
      (warning) => `${name}: ${warning}`,
    ),
  );
  const patch = chosen ? patchOf(chosen.settings) : null;
  const analyzers = plan.scenarios.flatMap((scenario) => scenario.analyzers);
  return {
    version: 1,
    environment: 'sim',
    analyzer: { name: 'weighbridge', version: VERSION },
    seeds: plan.seeds,
    confidencePercent: CONFIDENCE_PERCENT,
    marginPercent: MARGIN_PERCENT,
    runs,
    scenarios: plan.scenarios.map(({ name, file, firstSeed, objective, defaults }) => {
      return { name, file, firstSeed, objective, defaults };
    }),
    candidates: standings.map((standing) => ({
      id: standing.id,
      settings: standing.settings,
      availableInF5: isAvailableInF5(standing),
      meetsObjective: standing.meetsObjective,
      // What F5's product lacks pushes none of its own settings off the front.
      onParetoFront: isOnParetoFront(standing, isAvailableInF5(standing) ? field : standings),
      beatenBy: beaterOf(standing, isAvailableInF5(standing) ? field : standings)?.id ?? null,
      advantages: advantagesOf(standing, leader),
      figures: standing.figures,
      worstWindow: worstWindowAcross(standing.runs),
      difference: differenceOf(standing, leader),
      scenarios: inEachScenario(plan, standing),
    })),
    reference: leader.id,
    otherAssumptions,
    confirmation,
    // A program may look for the warnings among the notes.
    notes: [...warnings, ...notesOf(plan, conclusion)],
    warnings,
    guesses: guessesIn(plan),
    sizing,
    recommendation: {
      verdict,
      candidate: chosen?.id ?? null,
      patch,
      podsNeeded: sizing?.podsNeeded ?? null,
      robust:
        otherAssumptions.every(({ holds }) => holds) &&
        2 * otherAssumptions.filter(({ tooClose }) => tooClose).length <= otherAssumptions.length,
      tiedWith: tied.map(({ id }) => id),
      text: adviceOf(plan, conclusion),
      commands: patch ? [...new Set(analyzers.map((analyzer) => kubectlPatch(analyzer, patch)))] : [],
    },
  };
}

function inEachScenario({ scenarios, overrides }: Plan, standing: Standing): CandidateInScenario[] {
  return scenarios.map(({ file, firstSeed, objective, set, traces }, index) => {
    const runs = standing.runs[index] ?? [];
    const misses = missesOf(runs, objective);
    return {
      meetsObjective: misses.length === 0,
      misses,
      overLimitPercent: overLimitOf(runs),
      figures: figuresOf([runs]),
      worstWindow: worstWindowOf(runs),
      overloadedRuns: runs.filter((run) => run.wasOverloaded).length,
      unrecoveredRuns: runs.filter((run) => !run.hasRecovered).length,
      replay: replayCommand(file, {
        seed: firstSeed,
        policy: 'analyzer',
        env: 'sim',
        set: [...overrides.set, ...set, ...variationOf(traces, firstSeed), ...assignmentsOf(standing)],
        var: Object.entries(overrides.vars).map(([name, value]) => `${name}=${value}`),
      }),
      course: (runs[0] as Measurement).course,
    };
  });
}

function overLimitOf(runs: readonly Measurement[]): CandidateInScenario['overLimitPercent'] {
  const all = runs.flatMap(({ overLimitPercent }) => overLimitPercent ?? []);
  const meanOf = (limit: 'ttft' | 'itl') => round(mean(all.map((one) => one[limit])), 2);
  return all.length > 0 ? { ttft: meanOf('ttft'), itl: meanOf('itl') } : undefined;
}
