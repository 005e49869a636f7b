import { describeProblem, InputError, refusal } from '../../../platform/problems.ts';
import { differenceOf, type ShardSet } from '../../parallel/shards/shard-set.ts';
import type { Plan } from '../../tools/tune/plan.ts';
import { trialsOf } from '../../tools/tune/shard.ts';
import { tune } from '../../tools/tune/tune.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { Reporter } from '../output/reporter.ts';
import { planOf, reportTuning, secretsOf, type TuneFlags } from './plan.ts';
import { inputsOf, withSweep } from './sweep.ts';

/** The shards' runs, and their plan, made anew from files that must be the ones they read. */
export function reopen(shards: ShardSet) {
  const [{ folder: file, record }] = shards;
  const { paths, given } = trialsOf(shards);
  let plan: Plan;
  try {
    plan = planOf(paths, record.options as unknown as TuneFlags);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const message = "merge needs tune's scenarios, by the paths that the shards were given";
    throw new InputError(
      error.problems.map((problem) => ({ file, message: `${message}: ${describeProblem(problem)}` })),
    );
  }
  const inputs = inputsOf(plan, record.product);
  const difference = differenceOf(record.inputs, inputs.fingerprint);
  if (difference) throw refusal(file, `the shards read other inputs than are here: ${difference}`);
  return { plan, inputs, given };
}

export async function mergeTune(
  shards: ShardSet,
  flags: Pick<TuneFlags, 'out' | 'json' | 'workers' | 'githubAnnotations'>,
  streams: Streams,
): Promise<ExitCode> {
  const { plan, inputs, given } = reopen(shards);
  const reporter = new Reporter(streams, flags, secretsOf(plan));
  const { folder } = reporter;
  const result = await withSweep({ inputs, folder, given, workers: flags.workers }, streams.stderr, (sweep) =>
    tune(plan, (trials, stage) => {
      const isKnown = trials.every((trial) => sweep.knows(trial));
      if (!isKnown) sweep.say(`The shards left the stage "${stage.name}", so it runs here.`);
      return sweep.runTrials(trials, stage);
    }),
  );
  return reportTuning(result, reporter);
}
