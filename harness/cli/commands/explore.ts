import type { Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { inScratch } from '../../../platform/scratch.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { type Output, ProgressDisplay } from '../../../reports/text/progress.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';
import { optionsOf, SHARD_RECORD } from '../../parallel/shards/record.ts';
import type { Shard } from '../../parallel/share.ts';
import { startWorkers } from '../../parallel/workers.ts';
import { type Exploration, filesOf } from '../../tools/explore/case-file.ts';
import { type Discovery, explore, type Search } from '../../tools/explore/explore.ts';
import { readSubject } from '../../tools/explore/setup.ts';
import { TRYING_CASES } from '../../tools/explore/try-case.ts';
import { addContextFlags, type ContextFlags, checkContextFlags } from '../flags/context.ts';
import { addWorkersFlag, parseSeed, parseShard, wholeNumber, workerCountOf } from '../flags/counts.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from '../flags/overrides.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { reportExploration } from '../output/report-exploration.ts';
import { Reporter, type ReportFlags } from '../output/reporter.ts';

const DEFAULT_RUNS = 200;
const MAX_RUNS = 10_000_000;

const EXAMPLES = `
Examples:
  weighbridge explore my-script.yaml --out found
  weighbridge explore --runs 10000 --seed 7`;

interface ExploreFlags extends OverrideFlags, ContextFlags, ReportFlags {
  readonly runs: number;
  readonly seed: number;
  readonly workers?: number;
  readonly shard?: Shard;
}

export const VERDICT_FILES = [SHARD_RECORD];

export function configure(command: Command): void {
  command
    .argument('[scenario]', "use this scenario's analyzer, settings and kinds of pod")
    .option('--runs <count>', 'how many scenarios to generate', wholeNumber(1, MAX_RUNS), DEFAULT_RUNS)
    .option('--seed <number>', 'the seed of the generator', parseSeed, 1);
  addOverrideFlags(addWorkersFlag(command))
    .option('--out <folder>', 'write the failing scenario to this folder instead of printing it')
    .option('--shard <i/n>', 'run only shard i of n, counting from 1', parseShard)
    .option('--json', 'print the result as JSON, and the report on standard error');
  addContextFlags(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<ExploreFlags>();
  const { runs, seed, shard } = flags;
  const [path] = command.args;
  checkContextFlags(command);
  if (path === undefined && (flags.set || flags.var)) throw new UsageError('--set and --var need a scenario');
  return inScratch('explore', async (scratch) => {
    const subject = path === undefined ? undefined : readSubject(path, overridesOf(flags), scratch);
    const scenario = path === undefined ? undefined : loadScenario(path, overridesOf(flags));
    const files = scenario?.inputFiles ?? [];
    const reporter = new Reporter(streams, flags, Secrets.of([scenario]));
    if (flags.context !== undefined) {
      const { runShardsInContext } = await import('../context/shards.ts');
      return runShardsInContext(command, { files, pieces: runs }, streams);
    }
    const writer = reporter.shardWriter(shard, () => ({
      command: 'explore',
      options: optionsOf(flags),
      inputs: fingerprintOf(files),
    }));
    const discovery = await search({ subject, seed, runs, shard }, workerCountOf(flags), streams.stderr);
    const exploration: Exploration = {
      seed,
      runs,
      script: subject?.script.type ?? 'builtin',
      found: discovery && { discovery, files: filesOf(discovery, scratch, path) },
    };
    const code = reportExploration(exploration, reporter, shard);
    writer?.finish({ exploration: writer.save('exploration.json', exploration) });
    return code;
  });
}

async function search(wanted: Search, workerCount: number, stderr: Output): Promise<Discovery | undefined> {
  const workers = startWorkers(TRYING_CASES, workerCount);
  const progress = new ProgressDisplay(stderr, steadyNowMs).line('explore');
  try {
    return await explore(wanted, workers, progress.phase);
  } finally {
    progress.end();
    await workers.close();
  }
}
