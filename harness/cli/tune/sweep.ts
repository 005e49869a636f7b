import { steadyNowMs } from '../../../platform/real-clock.ts';
import type { Secrets } from '../../../platform/secrets.ts';
import { countOf } from '../../../platform/wording.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { SweepProgress } from '../../../reports/text/progress.ts';
import type { PRODUCT } from '../../parallel/shards/fingerprint.ts';
import { optionsOf, ShardWriter } from '../../parallel/shards/record.ts';
import { type Shard, shareOf } from '../../parallel/share.ts';
import { SweepInputs } from '../../tools/tune/inputs.ts';
import type { Plan } from '../../tools/tune/plan.ts';
import { RunLog, type SavedRun } from '../../tools/tune/run-log.ts';
import { digestOfOptions } from '../../tools/tune/shard.ts';
import { nextStage, type RunElsewhere, Sweep } from '../../tools/tune/sweep.ts';
import { tune } from '../../tools/tune/tune.ts';
import { workerCountOf } from '../flags/counts.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { abortOnSignals } from '../output/interruption.ts';
import type { OutputFolder } from '../output/output-folder.ts';

interface Sweeping {
  readonly inputs: SweepInputs;
  readonly folder: OutputFolder | undefined;
  readonly workers?: number | undefined;
  readonly given?: readonly SavedRun[];
  readonly elsewhere?: RunElsewhere;
}

export function inputsOf({ scenarios, overrides }: Plan, product?: typeof PRODUCT): SweepInputs {
  return new SweepInputs(
    scenarios.map(({ file }) => file),
    overrides,
    product,
  );
}

/** Lends a sweep that saves under `--out` and stops at a signal, and ends its workers however `use` ends. */
export async function withSweep<Result>(
  { inputs, folder, workers, given = [], elsewhere }: Sweeping,
  stderr: Output,
  use: (sweep: Sweep) => Promise<Result>,
): Promise<Result> {
  const progress = new SweepProgress(stderr, steadyNowMs);
  const log = folder && (await RunLog.open(folder.path));
  if (log?.unusableLines) progress.say(`${log.file}: ignored ${countOf(log.unusableLines, 'unreadable line')}`);
  const stop = new AbortController();
  const { signal } = stop;
  const sweep = new Sweep({ inputs, workerCount: workerCountOf({ workers }), progress, signal, log, given, elsewhere });
  const releaseSignals = abortOnSignals(stop);
  try {
    return await use(sweep);
  } finally {
    progress.end();
    await sweep.close();
    releaseSignals();
    if (signal.aborted && !log) progress.say('Nothing was saved. With --out, a sweep can be resumed.');
    else if (signal.aborted) progress.say(`Saved ${countOf(sweep.runs.size, 'run')}. The same command resumes.`);
  }
}

interface ShardOrder {
  /** As typed. */
  readonly paths: readonly string[];
  readonly flags: { readonly workers?: number };
  readonly shard: Shard;
  readonly secrets: Secrets;
  readonly folder: OutputFolder;
}

/** Runs its part of the first stage that the runs saved in its folder do not complete. */
export function runTuneShard(plan: Plan, order: ShardOrder, { stderr }: Streams): Promise<ExitCode> {
  const { paths, flags, shard, folder, secrets } = order;
  const inputs = inputsOf(plan);
  const options = secrets.hideIn(optionsOf(flags));
  const writer = new ShardWriter(folder, shard, { command: 'tune', options, inputs: inputs.fingerprint }, secrets);
  return withSweep({ inputs, folder, workers: flags.workers }, stderr, async (sweep) => {
    const next = await nextStage(sweep, (runTrials) => tune(plan, runTrials));
    if (next) await sweep.complete(shareOf(next.trials, shard), { ...next.stage, laterTrials: 0 });
    writer.finish({
      paths,
      optionsSha256: digestOfOptions(options),
      stage: next?.stage.name ?? null,
      trials: writer.save('trials.json', [...sweep.runs.values()]),
    });
    const done = next ? `has done its part of the stage "${next.stage.name}"` : 'found every stage complete';
    sweep.say(`Shard ${shard.position}/${shard.count} ${done}. weighbridge merge gives the result.`);
    return EXIT.success;
  });
}
