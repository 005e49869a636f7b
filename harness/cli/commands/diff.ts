import { Argument, type Command } from 'commander';
import * as z from 'zod';
import { UsageError } from '../../../platform/problems.ts';
import { inScratch } from '../../../platform/scratch.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { diffEnding, diffLines, diffSuites } from '../../../reports/diff/report.ts';
import { type DiffDetail, type DiffResult, isRegression, verdictOf } from '../../../reports/diff/result.ts';
import { DIFF_FORMATS } from '../../../reports/formats.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { gathered, part, SHARD_RECORD, type ShardFile, shareOf, WHOLE } from '../../parallel/shards/shard.ts';
import { startWorkers } from '../../parallel/workers.ts';
import { DEFAULT_MAX_SEEDS, diffScenario } from '../../tools/diff/diff.ts';
import { DEFAULT_TOLERANCE } from '../../tools/diff/figures.ts';
import { GitCheckout } from '../../tools/diff/git-checkout.ts';
import { READING } from '../../tools/diff/readings.ts';
import { pairsInGit, pairsOfPaths, type VersionPair } from '../../tools/diff/versions.ts';
import {
  type FlagsOf,
  flag,
  JSON_OPTION,
  OVERRIDES,
  option,
  overridesOf,
  SHARD_OPTION,
  workerCountOf,
  workersOption,
} from '../flags/options.ts';
import { parseSeed, parseSeedCount, refuseValue } from '../flags/values.ts';
import { EXIT, type ExitCode, type Streams, writeLines } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { Reporter } from '../output/reporter.ts';
import { checkShardHasOut, drive, type Merge } from '../shards/driver.ts';

export const EXAMPLES = `
Examples:
  weighbridge diff before.yaml after.yaml
  weighbridge diff --base origin/main scenarios --out results`;

export const VERDICT_FILES = [...REPORT_FILES, SHARD_RECORD];

function parseAmount(text: string): number {
  return /^\d*\.?\d+%?$/.test(text) ? Number.parseFloat(text) : refuseValue('Write a number, such as 5 or 0.5.');
}

export const ARGUMENT = new Argument(
  '<paths...>',
  'the earlier and the later scenario or folder; with --base, any number of them',
);

export const OPTIONS = {
  base: option('<revision>', 'compare with the scenarios and their files at this git revision'),
  tolerance: option('<percent>', 'ignore smaller changes in latency', parseAmount).default(DEFAULT_TOLERANCE.percent),
  tolerancePoints: option('<points>', 'ignore smaller changes in goodput, failures or rejections', parseAmount).default(
    DEFAULT_TOLERANCE.points,
  ),
  maxCost: option('<percent>', 'fail when GPU-hours rise by more than this', parseAmount),
  seeds: option('<count>', 'the maximum number of seeds; it stops once the verdict is clear', parseSeedCount).default(
    DEFAULT_MAX_SEEDS,
  ),
  seed: option('<number>', "the first seed (default: the scenario's)", parseSeed),
  ...OVERRIDES,
  workers: workersOption(),
  out: option('<folder>', 'write the reports to this folder'),
  shard: SHARD_OPTION,
  verbose: flag('also show unchanged figures, and stack traces'),
  json: JSON_OPTION,
};
type Flags = FlagsOf<typeof OPTIONS>;

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<Flags>();
  const [first = '', second = ''] = command.args;
  checkShardHasOut(flags);
  if (flags.base === undefined) {
    if (command.args.length !== 2) throw new UsageError('diff needs two paths, BEFORE and AFTER, or --base REVISION');
    return compare(pairsOfPaths(first, second, overridesOf(flags)), { before: first, after: second }, command, streams);
  }
  const sides = { before: flags.base, after: command.args.join(', ') };
  return inScratch('base', async (scratch) => {
    const checkout = await GitCheckout.of(sides.before, first, scratch);
    return compare(pairsInGit(command.args, checkout, overridesOf(flags)), sides, command, streams);
  });
}

async function compare(
  all: readonly VersionPair[],
  sides: { before: string; after: string },
  command: Command,
  streams: Streams,
): Promise<ExitCode> {
  const flags = command.optsWithGlobals<Flags>();
  const isForSim = (one: VersionPair['after']) => one?.environments.includes('sim') ?? true;
  for (const { file } of all.filter(({ before, after }) => !isForSim(before) || !isForSim(after))) {
    writeLines(streams.stderr, [`warning: ${file} is not compared, since it does not run on sim`]);
  }
  // One that has left sim, or come to it, is in every report as removed or added.
  const onSim = (one: VersionPair['after']) => (isForSim(one) ? one : undefined);
  const pairs = all
    .map((pair) => ({ ...pair, before: onSim(pair.before), after: onSim(pair.after) }))
    .filter(({ before, after }) => before ?? after);
  if (!pairs.some(({ after }) => after))
    throw new UsageError(`nothing to compare: no scenario for sim in ${sides.after}`);

  const { shard = WHOLE, seeds, seed, out } = flags;
  const tolerance = { percent: flags.tolerance, points: flags.tolerancePoints, cost: flags.maxCost };
  const heading = { ...sides, tolerance };
  const options = { overrides: overridesOf(flags), tolerance, seeds, seed, keepsSeries: out !== undefined };
  const scenarios = pairs.flatMap(({ before, after }) => [before, after]);
  return drive(command, streams, {
    inputs: scenarios.flatMap((scenario) => scenario?.inputFiles ?? []),
    secrets: Secrets.of(scenarios),
    async perform(reporter, writer) {
      const workers = startWorkers(READING, workerCountOf(flags));
      const parts: ShardFile[] = [];
      async function* compared() {
        for (const pair of shareOf(pairs, shard)) {
          const detail = await diffScenario(pair, options, workers);
          if (writer) parts.push(writer.save(`diff-${parts.length + 1}.json`, detail));
          yield detail;
        }
      }
      const code = await reportDiff(heading, compared(), reporter).finally(workers.close);
      writer?.finish({ heading, scenarios: parts });
      return code;
    },
  });
}

const diffContent = z.object({
  heading: z.object({
    before: z.string(),
    after: z.string(),
    tolerance: z.object({ percent: z.number(), points: z.number(), cost: z.number().optional() }),
  }),
  scenarios: z.array(part),
});

export const mergeDiff: Merge = (shards, flags, streams) => {
  const shares = shards.map((shard) =>
    shard.content(diffContent).scenarios.map((saved) => shard.read<DiffDetail>(saved)),
  );
  return reportDiff(shards[0].content(diffContent).heading, gathered(shares), new Reporter(streams, flags));
};

/** Prints each scenario as it is settled, and then writes the reports. */
export async function reportDiff(
  heading: Pick<DiffResult, 'before' | 'after' | 'tolerance'>,
  compared: AsyncIterable<DiffDetail> | Iterable<DiffDetail>,
  reporter: Reporter,
): Promise<ExitCode> {
  const all: DiffDetail[] = [];
  const isPending = ({ diff }: DiffDetail) => Boolean(diff.unsimulated?.length);
  for await (const detail of compared) {
    all.push(detail);
    if (!isPending(detail)) reporter.print(diffLines, detail.diff, reporter.style);
  }
  // It is enough for one scenario to simulate a change.
  const simulated = new Set(all.flatMap((detail) => detail.simulated ?? []));
  const details = all.map((detail) => {
    if (!isPending(detail)) return detail;
    const unsimulated = detail.diff.unsimulated?.filter(({ subject }) => !simulated.has(subject));
    const diff = { ...detail.diff, unsimulated, verdict: verdictOf(detail.diff.figures, unsimulated) };
    reporter.print(diffLines, diff, reporter.style);
    return { ...detail, diff };
  });
  const scenarios = details.map(({ diff }) => diff);
  const result: DiffResult = { version: 1, passed: !scenarios.some(isRegression), ...heading, scenarios };
  reporter.print(diffEnding, result);
  reporter.annotate(diffSuites(result));
  reporter.printJson(wholeJson, result);
  reporter.write(DIFF_FORMATS, result, details);
  return result.passed ? EXIT.success : EXIT.checkFailed;
}
