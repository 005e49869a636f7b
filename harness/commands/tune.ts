import type { Command } from 'commander';
import { InputError, UsageError } from '../../platform/problems.ts';
import { tuningSuites } from '../../reports/ci/tuning-suites.ts';
import { TUNING_FORMATS } from '../../reports/formats.ts';
import { wholeJson } from '../../reports/json.ts';
import type { TuningResult } from '../../reports/tuning.ts';
import { tuningReport } from '../../reports/tuning-terminal.ts';
import { readInputFiles } from '../input-files.ts';
import { isSupportingFile } from '../scenario/load-scenario.ts';
import type { Shard } from '../shards/share.ts';
import { candidatesIn, isAvailableInF5 } from '../tune/candidates.ts';
import { type Plan, type PlannedScenario, planScenario } from '../tune/plan.ts';
import { tune } from '../tune/tune.ts';
import { EXIT, type ExitCode, type Streams } from './command.ts';
import { addContextFlags, type ContextFlags, checkContextFlags } from './flags/context.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from './flags/overrides.ts';
import { addSearchFlags, objectiveOf, type SearchFlags, spaceOf } from './flags/search.ts';
import { parseShard } from './flags/shard.ts';
import { parseSeed, wholeNumber } from './flags/whole-number.ts';
import { addWorkersFlag } from './flags/workers.ts';
import { annotate, type GithubFlags } from './output/github-annotations.ts';
import { OutputFolder } from './output/output-folder.ts';
import { inputsOf, runTuneShard, withSweep } from './tune/sweep.ts';

const DEFAULT_SEEDS = 10;
const MOST_SEEDS = 10_000;

const EXAMPLES = `
Examples:
  weighbridge tune chat.yaml
  weighbridge tune spike.yaml day.yaml --ttft 1s --rejected 10 --out tuning
  weighbridge tune chat.yaml --presets off,high --schedules 10s,20s --sources vLLM,vLLM+DCGM`;

export interface TuneFlags extends GithubFlags, OverrideFlags, SearchFlags, ContextFlags {
  readonly seeds: number;
  readonly seed?: number;
  readonly workers?: number;
  readonly out?: string;
  readonly shard?: Shard;
  readonly json?: true;
}

export function configure(command: Command): void {
  command
    .argument('<scenarios...>', 'scenario files, or folders to search for them')
    .option('--seeds <count>', 'how many seeds each candidate runs on', wholeNumber(1, MOST_SEEDS), DEFAULT_SEEDS)
    .option('--seed <number>', "begin at this seed, not the scenario's own", parseSeed);
  addWorkersFlag(addOverrideFlags(addSearchFlags(command)))
    .option('--out <folder>', 'write the reports there, and save each run, to resume from')
    .option('--shard <i/n>', 'run part i of n of the next stage, counting from 1, for merge to join', parseShard)
    .option('--json', 'print the result as JSON, and the report on standard error');
  addContextFlags(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<TuneFlags>();
  checkContextFlags(command);
  const plan = planOf(command.args, flags);
  const folder = flags.out === undefined ? undefined : new OutputFolder(flags.out);
  if (flags.shard) {
    if (!folder) throw new UsageError('--shard needs --out, to leave its runs for merge');
    return runTuneShard(plan, { paths: command.args, flags, shard: flags.shard, folder }, streams);
  }
  const inputs = inputsOf(plan);
  const context = flags.context === undefined ? undefined : await import('./context/trials.ts');
  const elsewhere = context?.trialsInContext(flags, inputs.paths, streams.stderr);
  const sweeping = { inputs, folder, workers: flags.workers, elsewhere };
  const result = await withSweep(sweeping, streams.stderr, ({ runTrials }) => tune(plan, runTrials));
  return reportTuning(result, streams, { ...flags, folder });
}

export function planOf(paths: readonly string[], flags: TuneFlags): Plan {
  const { seed, seeds } = flags;
  const wishes = { overrides: overridesOf(flags), space: spaceOf(flags), objective: objectiveOf(flags), seed };
  const scenarios: PlannedScenario[] = [];
  const problems = readInputFiles(paths, ({ path, named }) => {
    if (named || !isSupportingFile(path)) scenarios.push(planScenario(path, wishes));
  });
  if (problems.length > 0) throw new InputError(problems);
  if (scenarios.length === 0) throw new UsageError(`nothing to tune: no scenario in ${paths.join(', ')}`);
  if (scenarios.some(({ firstSeed }) => firstSeed > Number.MAX_SAFE_INTEGER - 2 * seeds)) {
    throw new UsageError(`the seeds and the fresh ones after them would go past ${Number.MAX_SAFE_INTEGER}`);
  }

  const ownSchedules = scenarios.flatMap(({ analyzers }) => analyzers.map(({ schedule }) => schedule));
  const candidates = candidatesIn(wishes.space, ownSchedules);
  if (!candidates.some(isAvailableInF5)) {
    throw new UsageError('the search space is empty: --presets, --schedules and --sources each need a value');
  }
  return { scenarios, overrides: wishes.overrides, candidates, seeds };
}

export function reportTuning(
  result: TuningResult,
  { stdout, stderr }: Streams,
  { json, folder, ...flags }: GithubFlags & { json?: boolean; folder: OutputFolder | undefined },
): ExitCode {
  const reader = json ? stderr : stdout;
  reader.write(tuningReport(result, reader.color ?? false));
  annotate(reader, flags, tuningSuites(result));
  if (json) stdout.write(wholeJson(result));
  folder?.writeAll(TUNING_FORMATS, result);
  return result.recommendation.verdict === 'none-meets-objective' ? EXIT.checkFailed : EXIT.held;
}
