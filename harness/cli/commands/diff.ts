import { type Command, InvalidArgumentError } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { inScratch } from '../../../platform/scratch.ts';
import { Secrets } from '../../../platform/secrets.ts';
import type { DiffDetail } from '../../../reports/diff/result.ts';
import { printable } from '../../../reports/text/printable.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';
import { optionsOf, SHARD_RECORD } from '../../parallel/shards/record.ts';
import { type Shard, shareOf } from '../../parallel/share.ts';
import { startWorkers } from '../../parallel/workers.ts';
import { DEFAULT_MAX_SEEDS, diffScenario } from '../../tools/diff/diff.ts';
import { DEFAULT_TOLERANCE } from '../../tools/diff/figures.ts';
import { GitCheckout } from '../../tools/diff/git-checkout.ts';
import { READING } from '../../tools/diff/readings.ts';
import { pairsInGit, pairsOfPaths, type VersionPair } from '../../tools/diff/versions.ts';
import { addWorkersFlag, parseSeed, parseSeedCount, parseShard, workerCountOf } from '../flags/counts.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from '../flags/overrides.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { reportDiff } from '../output/report-diff.ts';
import { Reporter, type ReportFlags } from '../output/reporter.ts';

const EXAMPLES = `
Examples:
  weighbridge diff before.yaml after.yaml
  weighbridge diff --base origin/main scenarios --out results`;

interface Flags extends OverrideFlags, ReportFlags {
  readonly base?: string;
  readonly tolerance: number;
  readonly tolerancePoints: number;
  readonly maxCost?: number;
  readonly seeds: number;
  readonly seed?: number;
  readonly workers?: number;
  readonly shard?: Shard;
}

export const VERDICT_FILES = [...REPORT_FILES, SHARD_RECORD];

function parseAmount(text: string): number {
  if (/^\d*\.?\d+%?$/.test(text)) return Number.parseFloat(text);
  throw new InvalidArgumentError('Write a number, such as 5 or 0.5.');
}

export function configure(command: Command): void {
  command
    .argument('<paths...>', 'the earlier and the later scenario or folder; with --base, any number of them')
    .option('--base <revision>', 'compare with the scenarios and their files at this git revision')
    .option('--tolerance <percent>', 'ignore smaller changes in latency', parseAmount, DEFAULT_TOLERANCE.percent)
    .option(
      '--tolerance-points <points>',
      'ignore smaller changes in goodput, failures or rejections',
      parseAmount,
      DEFAULT_TOLERANCE.points,
    )
    .option('--max-cost <percent>', 'fail when GPU-hours rise by more than this', parseAmount)
    .option(
      '--seeds <count>',
      'the maximum number of seeds; it stops once the verdict is clear',
      parseSeedCount,
      DEFAULT_MAX_SEEDS,
    )
    .option('--seed <number>', "the first seed (default: the scenario's)", parseSeed);
  addWorkersFlag(addOverrideFlags(command))
    .option('--out <folder>', 'write the reports to this folder')
    .option('--shard <i/n>', 'run only shard i of n, counting from 1', parseShard)
    .option('--verbose', 'also show unchanged figures, and stack traces')
    .option('--json', 'print the result as JSON, and the report on standard error')
    .addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<Flags>();
  const [first = '', second = ''] = command.args;
  if (flags.shard && flags.out === undefined)
    throw new UsageError('--shard needs --out, to leave its results for merge');
  if (flags.base === undefined) {
    if (command.args.length !== 2) throw new UsageError('diff needs two paths, BEFORE and AFTER, or --base REVISION');
    return compare(pairsOfPaths(first, second, overridesOf(flags)), { before: first, after: second }, flags, streams);
  }
  const sides = { before: flags.base, after: command.args.join(', ') };
  return inScratch('base', async (scratch) => {
    const checkout = await GitCheckout.of(sides.before, first, scratch);
    return compare(pairsInGit(command.args, checkout, overridesOf(flags)), sides, flags, streams);
  });
}

async function compare(
  all: readonly VersionPair[],
  sides: { before: string; after: string },
  flags: Flags,
  streams: Streams,
): Promise<ExitCode> {
  const isForSim = (one: VersionPair['after']) => one?.environments.includes('sim') ?? true;
  for (const { file } of all.filter(({ before, after }) => !isForSim(before) || !isForSim(after))) {
    streams.stderr.write(`warning: ${printable(file)} is not compared, since it does not run on sim\n`);
  }
  // One that has left sim, or come to it, is in every report as removed or added.
  const onSim = (one: VersionPair['after']) => (isForSim(one) ? one : undefined);
  const pairs = all
    .map((pair) => ({ ...pair, before: onSim(pair.before), after: onSim(pair.after) }))
    .filter(({ before, after }) => before ?? after);
  if (!pairs.some(({ after }) => after))
    throw new UsageError(`nothing to compare: no scenario for sim in ${sides.after}`);

  const { shard, seeds, seed, out } = flags;
  const heading = {
    ...sides,
    tolerance: { percent: flags.tolerance, points: flags.tolerancePoints, cost: flags.maxCost },
  };
  const options = {
    overrides: overridesOf(flags),
    tolerance: heading.tolerance,
    seeds,
    seed,
    keepsSeries: out !== undefined,
  };
  const inputs = () =>
    fingerprintOf(pairs.flatMap(({ before, after }) => [...(before?.inputFiles ?? []), ...(after?.inputFiles ?? [])]));
  const reporter = new Reporter(streams, flags, Secrets.of(pairs.flatMap(({ before, after }) => [before, after])));
  const writer = reporter.shardWriter(shard, () => ({ command: 'diff', options: optionsOf(flags), inputs: inputs() }));
  const workers = startWorkers(READING, workerCountOf(flags));
  const details: DiffDetail[] = [];
  async function* compared() {
    for (const pair of shard ? shareOf(pairs, shard) : pairs) {
      details.push(await diffScenario(pair, options, workers));
      yield details.at(-1) as DiffDetail;
    }
  }
  const code = await reportDiff(heading, compared(), reporter).finally(workers.close);
  writer?.finish({ heading, scenarios: details.map((detail, index) => writer.save(`diff-${index + 1}.json`, detail)) });
  return code;
}
