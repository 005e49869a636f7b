import type { CandidateInScenario, TuningResult } from '../../reports/tuning.ts';
import { replayCommand } from '../commands/output/replay.ts';
import { VERSION } from '../package-root.ts';
import { adviceOf, type Conclusion } from './advice.ts';
import { assignmentsOf, isAvailableInF5 } from './candidates.ts';
import { notesOf } from './notes.ts';
import { advantagesOf, isOnParetoFront } from './pareto.ts';
import { kubectlPatch, patchOf } from './patch.ts';
import type { Plan } from './plan.ts';
import { differenceOf, figuresOf, MARGIN_PERCENT, missesOf, type Standing } from './standings.ts';
import { CONFIDENCE_PERCENT } from './statistics.ts';
import { variationOf } from './trace-variation.ts';
import type { Measurement } from './trial.ts';

export function resultOf(plan: Plan, conclusion: Conclusion): TuningResult {
  const { verdict, leader, chosen, tied, standings, runs, otherAssumptions = [], confirmation = null } = conclusion;
  const field = standings.filter(isAvailableInF5);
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
      advantages: advantagesOf(standing, leader),
      figures: standing.figures,
      difference: differenceOf(standing, leader),
      scenarios: inEachScenario(plan, standing),
    })),
    reference: leader.id,
    otherAssumptions,
    confirmation,
    notes: notesOf(plan, conclusion),
    recommendation: {
      verdict,
      candidate: chosen?.id ?? null,
      patch,
      robust: otherAssumptions.every(({ holds }) => holds),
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
      figures: figuresOf([runs]),
      overloadedRuns: runs.filter((run) => run.wasOverloaded).length,
      unrecoveredRuns: runs.filter((run) => !run.hasRecovered).length,
      replay: replayCommand(file, {
        ...{ seed: firstSeed, policy: 'analyzer', env: 'sim' },
        set: [...overrides.set, ...set, ...variationOf(traces, firstSeed), ...assignmentsOf(standing)],
        var: Object.entries(overrides.vars).map(([name, value]) => `${name}=${value}`),
      }),
      course: (runs[0] as Measurement).course,
    };
  });
}
