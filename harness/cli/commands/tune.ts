import { Argument, type Command } from 'commander';
import { SHARD_RECORD } from '../../parallel/shards/shard.ts';
import { MEASURING } from '../../tools/tune/measurement.ts';
import { type RunElsewhere, SweepInputs } from '../../tools/tune/sweep.ts';
import { tune } from '../../tools/tune/tune.ts';
import { checkContextFlags, type ShardFlags } from '../flags/context.ts';
import { workerCountOf } from '../flags/options.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { checkShardHasOut, drive } from '../shards/driver.ts';
import { TUNE_OPTIONS, type TuneFlags } from '../tune/flags.ts';
import { planOf, reportTuning, runTuneShard, secretsOf, withSweep } from '../tune/sweep.ts';

export const EXAMPLES = `
Examples:
  weighbridge tune chat.yaml
  weighbridge tune chat.yaml --ttft 1s --pods 4-12
  weighbridge tune spike.yaml day.yaml --ttft 1s --rejected 10 --out tuning
  weighbridge tune chat.yaml --presets off,high --schedules 10s,20s --sources vLLM,vLLM+DCGM`;

export const VERDICT_FILES = [...REPORT_FILES, 'candidates.csv', SHARD_RECORD];

export const ARGUMENT = new Argument('<scenarios...>', 'scenario files, or folders to search for them');
export const OPTIONS = TUNE_OPTIONS;

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<TuneFlags>();
  checkContextFlags(command);
  const plan = planOf(command.args, flags);
  checkShardHasOut(flags);
  const inputs = new SweepInputs(plan);
  return drive(command, streams, {
    inputs: inputs.files,
    secrets: secretsOf(plan),
    async perform(reporter, writer) {
      const sweeping = { inputs, workerCount: workerCountOf(flags) };
      if (writer) return withSweep(sweeping, reporter, (sweep) => runTuneShard(plan, command.args, sweep, writer));
      const elsewhere = flags.context === undefined ? undefined : await inJobs(flags, inputs, streams);
      const result = await withSweep({ ...sweeping, elsewhere }, reporter, ({ runTrials }) => tune(plan, runTrials));
      return reportTuning(result, reporter);
    },
  });
}

/** Each stage is a Job of its own, since it depends on those before it. */
async function inJobs(flags: ShardFlags, { files }: SweepInputs, { stderr }: Streams): Promise<RunElsewhere> {
  const jobs = new (await import('../shards/jobs.ts')).ContextJobs(flags, files, stderr);
  return (trials, title, keep) => jobs.runTasks(MEASURING, trials, title, keep);
}
