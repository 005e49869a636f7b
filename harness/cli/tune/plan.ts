import { isDeepStrictEqual } from 'node:util';
import { refuseAny, UsageError } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { TUNING_FORMATS } from '../../../reports/formats.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { tuningSuites } from '../../../reports/tune/ci.ts';
import type { TuningResult } from '../../../reports/tune/result.ts';
import { tuningReport } from '../../../reports/tune/terminal.ts';
import { readInputFiles } from '../../input/files.ts';
import { isSupportingFile } from '../../input/scenario/load-scenario.ts';
import type { Shard } from '../../parallel/share.ts';
import { candidatesIn, isAvailableInF5 } from '../../tools/tune/candidates.ts';
import { commonResizing, type Plan, type PlannedScenario, planScenario } from '../../tools/tune/plan.ts';
import type { ContextFlags } from '../flags/context.ts';
import { type OverrideFlags, overridesOf } from '../flags/overrides.ts';
import { objectiveOf, type SearchFlags, spaceOf } from '../flags/search.ts';
import { EXIT, type ExitCode } from '../output/command.ts';
import type { Reporter, ReportFlags } from '../output/reporter.ts';

export interface TuneFlags extends ReportFlags, OverrideFlags, SearchFlags, ContextFlags {
  readonly seeds: number;
  readonly seed?: number;
  readonly pods?: readonly number[];
  readonly backend?: string;
  readonly workers?: number;
  readonly shard?: Shard;
}

export function planOf(paths: readonly string[], flags: TuneFlags): Plan {
  const { seed, seeds, pods, backend } = flags;
  const options = {
    overrides: overridesOf(flags),
    space: spaceOf(flags),
    objective: objectiveOf(flags),
    seed,
    pods,
    backend,
  };
  const scenarios: PlannedScenario[] = [];
  const problems = readInputFiles(paths, ({ path, named }) => {
    if (named || !isSupportingFile(path)) scenarios.push(planScenario(path, options));
  });
  refuseAny(problems);
  if (scenarios.length === 0) throw new UsageError(`nothing to tune: no scenario in ${paths.join(', ')}`);
  if (scenarios.some(({ firstSeed }) => firstSeed > Number.MAX_SAFE_INTEGER - 2 * seeds)) {
    throw new UsageError(`the seeds and the fresh ones after them would go past ${Number.MAX_SAFE_INTEGER}`);
  }

  const ownSchedules = scenarios.flatMap(({ analyzers }) => analyzers.map(({ schedule }) => schedule));
  const ownParameters = scenarios[0]?.parameters;
  if (flags.parameter && !scenarios.every(({ parameters }) => isDeepStrictEqual(parameters, ownParameters))) {
    throw new UsageError('--parameter needs the same parameters in every scenario, since one patch sets them all');
  }
  const candidates = candidatesIn(options.space, ownSchedules, ownParameters);
  if (!candidates.some(isAvailableInF5)) {
    throw new UsageError('the search space is empty: --presets, --schedules and --sources each need a value');
  }
  if (pods && !commonResizing(scenarios))
    throw new UsageError('--pods needs the same backend, with the same number of pods, in every scenario');
  return { scenarios, overrides: options.overrides, candidates, seeds, ...(pods && { pods }) };
}

export const secretsOf = ({ scenarios }: Plan) => new Secrets(scenarios.flatMap(({ secrets }) => secrets));

export function reportTuning(result: TuningResult, reporter: Reporter): ExitCode {
  reporter.print(tuningReport, result, reporter.style.color);
  reporter.annotate(tuningSuites(result));
  reporter.printJson(wholeJson, result);
  reporter.write(TUNING_FORMATS, result);
  return result.recommendation.verdict === 'none-meets-objective' ? EXIT.checkFailed : EXIT.success;
}
