import { type Command, InvalidArgumentError } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { LIMITS } from '../../model/limits.ts';
import { SHARD_RECORD } from '../../parallel/shards/record.ts';
import { MEASURING } from '../../tools/tune/measurement.ts';
import { tune } from '../../tools/tune/tune.ts';
import { addContextFlags, checkContextFlags } from '../flags/context.ts';
import { addWorkersFlag, MAX_SEEDS, parseSeed, parseShard, wholeNumber } from '../flags/counts.ts';
import { addOverrideFlags } from '../flags/overrides.ts';
import { addSearchFlags } from '../flags/search.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { Reporter } from '../output/reporter.ts';
import { planOf, reportTuning, secretsOf, type TuneFlags } from '../tune/plan.ts';
import { inputsOf, runTuneShard, withSweep } from '../tune/sweep.ts';

const DEFAULT_SEEDS = 10;

const EXAMPLES = `
Examples:
  weighbridge tune chat.yaml
  weighbridge tune chat.yaml --ttft 1s --pods 4-12
  weighbridge tune spike.yaml day.yaml --ttft 1s --rejected 10 --out tuning
  weighbridge tune chat.yaml --presets off,high --schedules 10s,20s --sources vLLM,vLLM+DCGM`;

export const VERDICT_FILES = [...REPORT_FILES, 'candidates.csv', SHARD_RECORD];

function parsePods(text: string): number[] {
  const counts = text.split(',').flatMap((item) => {
    const [from = 0, until = from] = item.trim().split('-', 2).map(wholeNumber(1, LIMITS.pods));
    if (until < from) throw new InvalidArgumentError('Write the lower number first, such as 2-20.');
    return Array.from({ length: until - from + 1 }, (_, more) => from + more);
  });
  return [...new Set(counts)].sort((a, b) => a - b);
}

export function configure(command: Command): void {
  command
    .argument('<scenarios...>', 'scenario files, or folders to search for them')
    .option('--seeds <count>', 'how many seeds each candidate runs on', wholeNumber(1, MAX_SEEDS), DEFAULT_SEEDS)
    .option('--seed <number>', "the first seed (default: the scenario's)", parseSeed)
    .option(
      '--pods <list>',
      'also find the fewest pods that meet the objective, among counts such as 4,5,6 or 2-20',
      parsePods,
    )
    .option('--backend <name>', 'the backend to resize, if there are several');
  addWorkersFlag(addOverrideFlags(addSearchFlags(command)))
    .option('--out <folder>', 'write the reports to this folder, and save each run there for resuming')
    .option('--shard <i/n>', 'run only shard i of n of the next stage, counting from 1', parseShard)
    .option('--json', 'print the result as JSON, and the report on standard error');
  addContextFlags(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<TuneFlags>();
  checkContextFlags(command);
  const plan = planOf(command.args, flags);
  const reporter = new Reporter(streams, flags, secretsOf(plan));
  const { folder } = reporter;
  if (flags.shard) {
    if (!folder) throw new UsageError('--shard needs --out, to leave its runs for merge');
    return runTuneShard(
      plan,
      { paths: command.args, flags, shard: flags.shard, folder, secrets: reporter.secrets },
      streams,
    );
  }
  const inputs = inputsOf(plan);
  const context = flags.context === undefined ? undefined : await import('../context/tasks.ts');
  const elsewhere = context?.tasksInContext(MEASURING, flags, inputs.paths, streams.stderr);
  const sweeping = { inputs, folder, workers: flags.workers, elsewhere };
  const result = await withSweep(sweeping, streams.stderr, ({ runTrials }) => tune(plan, runTrials));
  return reportTuning(result, reporter);
}
