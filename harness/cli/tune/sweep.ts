import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { describeProblem, InputError, refusal, refuseAny, UsageError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { countOf } from '../../../platform/wording.ts';
import { TUNING_FORMATS } from '../../../reports/formats.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { SweepProgress } from '../../../reports/text/progress.ts';
import { tuningSuites } from '../../../reports/tune/ci.ts';
import type { TuningResult } from '../../../reports/tune/result.ts';
import { tuningReport } from '../../../reports/tune/terminal.ts';
import { readInputFiles } from '../../input/files.ts';
import { isSupportingFile } from '../../input/scenario/load-scenario.ts';
import { digestOf, fingerprintOf } from '../../parallel/shards/fingerprint.ts';
import { part, type ShardWriter, shareOf } from '../../parallel/shards/shard.ts';
import { differenceOf, type SavedShard } from '../../parallel/shards/shard-set.ts';
import { candidatesIn, isAvailableInF5, OWN, PRESETS, type Space } from '../../tools/tune/candidates.ts';
import { commonResizing, type Plan, type PlannedScenario, planScenario } from '../../tools/tune/plan.ts';
import { RunLog, type SavedRun } from '../../tools/tune/run-log.ts';
import { nextStage, Sweep, SweepInputs, type SweepMeans } from '../../tools/tune/sweep.ts';
import { tune } from '../../tools/tune/tune.ts';
import { overridesOf, workerCountOf } from '../flags/options.ts';
import { EXIT, type ExitCode, interruptibly } from '../output/command.ts';
import { Reporter } from '../output/reporter.ts';
import type { Merge } from '../shards/driver.ts';
import { SCHEDULES, type TuneFlags } from './flags.ts';

export function planOf(paths: readonly string[], flags: TuneFlags): Plan {
  const { seed, seeds, pods, backend } = flags;
  const {
    presets = PRESETS,
    schedules = SCHEDULES,
    sources = [OWN],
    parameter = [],
    ladder = [],
    constant = [],
  } = flags;
  const space: Space = { presets, schedules, sources, parameters: parameter, ladders: ladder, constants: constant };
  const objective = {
    ttftMs: flags.ttft,
    itlMs: flags.itl,
    rejectedPercent: flags.rejected,
    attainmentPercent: flags.attainment,
  };
  const options = { overrides: overridesOf(flags), space, objective, seed, pods, backend };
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
  const candidates = candidatesIn(space, ownSchedules, ownParameters);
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

/** Lends a sweep that saves under `--out` and stops at a signal, and ends its workers however `use` ends. */
export async function withSweep<Result>(
  means: Pick<SweepMeans, 'inputs' | 'workerCount' | 'given' | 'elsewhere'>,
  { folder, streams }: Reporter,
  use: (sweep: Sweep) => Promise<Result>,
): Promise<Result> {
  const progress = new SweepProgress(streams.stderr, steadyNowMs);
  const log = folder && (await RunLog.open(folder.path));
  if (log?.unusableLines) progress.say(`${log.file}: ignored ${countOf(log.unusableLines, 'unreadable line')}`);
  return interruptibly(async ({ signal }) => {
    const sweep = new Sweep({ ...means, progress, signal, log });
    try {
      return await use(sweep);
    } finally {
      progress.end();
      await sweep.close();
      if (signal.aborted && !log) progress.say('Nothing was saved. With --out, a sweep can be resumed.');
      else if (signal.aborted) progress.say(`Saved ${countOf(sweep.runs.size, 'run')}. The same command resumes.`);
    }
  });
}

const tuneContent = z.object({
  /** The command's arguments, as typed. */
  paths: z.array(z.string()).min(1),
  /** `merge` plans with the record's options, which no parser of flags checks again. */
  optionsSha256: z.string(),
  /** The one that it ran a part of. Null when it found them all complete. */
  stage: z.string().nullable(),
  /** Its part, and the earlier stages whole. */
  trials: part,
});

const digestOfOptions = (options: object) => digestOf(JSON.stringify(options));

/** Runs its part of the first stage that the runs saved in its folder do not complete. */
export async function runTuneShard(plan: Plan, paths: readonly string[], sweep: Sweep, writer: ShardWriter) {
  const { shard, identity } = writer;
  const next = await nextStage(sweep, plan);
  if (next) await sweep.complete(shareOf(next.trials, shard), { ...next.stage, laterTrials: 0 });
  writer.finish({
    paths,
    optionsSha256: digestOfOptions(secretsOf(plan).hideIn(identity.options)),
    stage: next?.stage.name ?? null,
    trials: writer.save('trials.json', [...sweep.runs.values()]),
  });
  const done = next ? `has done its part of the stage "${next.stage.name}"` : 'found every stage complete';
  sweep.say(`Shard ${shard.position}/${shard.count} ${done}. weighbridge merge gives the result.`);
  return EXIT.success;
}

export const mergeTune: Merge = async (shards, flags, streams) => {
  const [first] = shards;
  const given = shards.flatMap((shard) => runsIn(shard, first));
  const plan = planAnew(first);
  const inputs = new SweepInputs(plan, first.record.product);
  const difference = differenceOf(first.record.inputs, fingerprintOf(inputs.files));
  if (difference) throw refusal(first.folder, `the shards read other inputs than are here: ${difference}`);

  const reporter = new Reporter(streams, flags, secretsOf(plan));
  const result = await withSweep({ inputs, given, workerCount: workerCountOf(flags) }, reporter, (sweep) =>
    tune(plan, (trials, stage) => {
      if (!sweep.knowsAll(trials)) sweep.say(`The shards left the stage "${stage.name}", so it runs here.`);
      return sweep.runTrials(trials, stage);
    }),
  );
  return reportTuning(result, reporter);
};

const describe = (stage: string | null) => (stage === null ? 'no stage' : `the stage "${stage}"`);

function runsIn(shard: SavedShard, first: SavedShard): SavedRun[] {
  const wanted = first.content(tuneContent).stage;
  const { stage, trials, optionsSha256 } = shard.content(tuneContent);
  if (optionsSha256 !== digestOfOptions(shard.record.options)) {
    throw refusal(shard.folder, 'the options in its record have changed since it ran');
  }
  if (stage === wanted) return shard.read(trials);
  throw refusal(shard.folder, `ran ${describe(stage)}, and ${first.folder} ran ${describe(wanted)}`);
}

function planAnew(shard: SavedShard): Plan {
  const { paths } = shard.content(tuneContent);
  try {
    return planOf(paths, shard.record.options as unknown as TuneFlags);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const need = "merge needs tune's scenarios, by the paths that the shards were given";
    const messages = error.problems.map((problem) => `${need}: ${describeProblem(problem)}`);
    throw new InputError(messages.map((message) => ({ file: shard.folder, message })));
  }
}
