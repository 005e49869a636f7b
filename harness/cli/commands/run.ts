import { type Command, Option } from 'commander';
import { POLICIES } from '../../../mocks/ingress/settings.ts';
import { sum } from '../../../platform/numbers.ts';
import { UsageError } from '../../../platform/problems.ts';
import { ENVIRONMENTS, type EnvironmentName } from '../../../reports/run/result.ts';
import type { Scenario } from '../../model/scenario.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';
import { optionsOf, SHARD_RECORD, type ShardIdentity } from '../../parallel/shards/record.ts';
import { type Shard, shareOf } from '../../parallel/share.ts';
import { type Run, skippedRun } from '../../run/run-scenario.ts';
import { addSourceFlag, checkSourceEnvironment, checkSourceNames } from '../flags/allowed-sources.ts';
import { addContextFlags, type ContextFlags, checkContextFlags } from '../flags/context.ts';
import { addWorkersFlag, parseSeed, parseSeedCount, parseShard } from '../flags/counts.ts';
import { addFilterFlags } from '../flags/filters.ts';
import { addKindFlags, checkKindFlags } from '../flags/kind.ts';
import { addOverrideFlags, overridesOf } from '../flags/overrides.ts';
import { checkReadingFlags } from '../flags/readings.ts';
import { EXIT, type ExitCode, NothingRan, type Streams } from '../output/command.ts';
import { REPORT_FILES, removeVerdicts } from '../output/output-folder.ts';
import { Reporter, type ReportFlags } from '../output/reporter.ts';
import { type LoadFlags, libraryFolder, loadAll } from '../run/load.ts';
import { jobsOf, type PlannedRun, planFor } from '../run/plan.ts';
import { reportRuns } from '../run/report-runs.ts';
import { RunShard } from '../run/shard.ts';
import { defaultWorkerCount, runsInSim } from '../run/sim-run.ts';
import { reportSummary } from '../run/tour.ts';

const MAX_NAMED_IN_DETAIL = 5;

const EXAMPLES = `
Examples:
  weighbridge run --library
  weighbridge run --library --name 'slow-*' --seeds 20
  weighbridge run chat.yaml --watch
  weighbridge run chat.yaml --all-readings
  weighbridge run chat.yaml --seed 7 --set analyzer.schedule=30s
  weighbridge run scenarios --shard 1/4 --out results
  weighbridge run chat.yaml --env kind --keep`;

interface RunFlags extends ReportFlags, LoadFlags, ContextFlags {
  readonly watch?: true;
  readonly summary?: true;
  readonly workers?: number;
  readonly shard?: Shard;
}

export const VERDICT_FILES = [...REPORT_FILES, SHARD_RECORD];

export function configure(command: Command): void {
  command
    .argument('[paths...]', 'scenario files, or folders to search for them')
    .option('--library', 'run the bundled scenarios');
  addWatchFlag(addFilterFlags(command))
    .addOption(new Option('--env <name>', 'where to run').choices(ENVIRONMENTS).default('sim'))
    .option('--seed <number>', "use this seed instead of each scenario's own", parseSeed)
    .option('--seeds <count>', 'repeat each scenario on this many consecutive seeds', parseSeedCount)
    .option('--all-readings', 'repeat each scenario under every interpretation of the weights annotation')
    .addOption(new Option('--policy <name>', 'how pods are chosen').choices(POLICIES).default('analyzer'))
    .addOption(
      new Option('--fail-on <severity>', 'the lowest severity that gives exit 1').choices(['error', 'warning']),
    )
    .option('--compare', 'also run every other policy on the same arrivals, and compare them');
  addWorkersFlag(
    addSourceFlag(addOverrideFlags(command)),
    'how many runs to do at once on sim',
    'up to one for each core',
  )
    .option('--out <folder>', 'write the reports, timelines and logs to this folder')
    .option('--shard <i/n>', 'run only shard i of n, counting from 1', parseShard)
    .option('--verbose', 'also show passing scenarios in full, and stack traces')
    .addOption(
      new Option('--summary', 'print only the totals of each folder, one example and any failures').conflicts([
        'json',
        'out',
        'seeds',
        'allReadings',
        'compare',
        'context',
      ]),
    )
    .option('--json', 'print the result as JSON, and the report on standard error');
  addKindFlags(addContextFlags(command)).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<RunFlags>();
  checkContextFlags(command);
  checkKindFlags(flags);
  checkSourceEnvironment(flags);
  checkReadingFlags(flags);
  checkWatchFlag(flags);
  const paths = [...(flags.library ? [libraryFolder()] : []), ...command.args];
  if (!flags.watch || paths.length === 0) return runOnce(command, streams, () => true);
  const { watch } = await import('../run/watch.ts');
  return watch({
    paths,
    overrides: overridesOf(flags),
    stderr: streams.stderr,
    verbose: flags.verbose === true,
    // The files under --out describe every scenario.
    run: (isDue) => runOnce(command, streams, flags.out === undefined ? isDue : () => true),
  });
}

async function runOnce(command: Command, streams: Streams, isDue: (scenario: Scenario) => boolean): Promise<ExitCode> {
  const flags = command.optsWithGlobals<RunFlags>();
  // Again in each round of --watch, where an error ends nothing.
  removeVerdicts(flags.out, VERDICT_FILES);
  const { scenarios: chosen, analyzerManifests, areAllNamed, filesRead, secrets } = loadAll(command.args, flags);
  checkSourceNames(chosen, flags);
  const scenarios = chosen.filter(isDue);
  if (scenarios.length === 0) {
    streams.stderr.write('No scenario is affected.\n');
    return EXIT.success;
  }
  const ours = flags.shard ? shareOf(scenarios, flags.shard) : scenarios;
  const plans = ours.map((scenario) => planFor(scenario, flags));
  const reporter = new Reporter(streams, flags, secrets);
  const { folder } = reporter;
  if (flags.context !== undefined) {
    const { runShardsInContext } = await import('../context/shards.ts');
    return runShardsInContext(command, { files: filesRead, pieces: scenarios.length }, streams);
  }

  // Named before sharding, so that the logs of all shards can be gathered in one folder.
  const stems = new Map(scenarios.map((scenario) => [scenario, folder?.claimStem(scenario.name)]));
  const runsHere = (scenario: Scenario) => scenario.environments.includes(flags.env);
  const isRepeated = flags.seeds !== undefined || flags.allReadings === true;
  const isFew = scenarios.length <= (areAllNamed ? MAX_NAMED_IN_DETAIL : 1);
  const isBrief = isRepeated || !isFew;
  const compact = !flags.verbose && isBrief;
  const writer = reporter.shardWriter(flags.shard, () => identityOf(scenarios, flags));
  const shard = writer && new RunShard(writer);

  const reportAll = async (runs: AsyncIterable<[PlannedRun, Run]>, outputs: Streams) => {
    const allSkipped = !scenarios.some(runsHere);
    const onOutputs = new Reporter(outputs, flags, secrets);
    const code = await (flags.summary
      ? reportSummary(runs, onOutputs)
      : reportRuns(shard ? shard.keeping(runs) : runs, onOutputs, { compact, isRepeated, allSkipped }));
    shard?.finish({ environment: flags.env, isBrief, isRepeated, allSkipped });
    if (allSkipped) throw new NothingRan(flags.env);
    return code;
  };

  const jobs = jobsOf(
    plans.map((plan) => ({ ...plan, stem: stems.get(plan.scenario) })),
    flags,
  );
  const runCount = sum(plans.map(({ seedCount, variants }) => seedCount * variants.length));
  if (flags.env === 'sim') return reportAll(runsInSim(jobs, flags.workers ?? defaultWorkerCount(runCount)), streams);
  if (!ours.some(runsHere)) return reportAll(allSkippedOn(flags.env, jobs), streams);
  const { runJobsOnKind } = await import('../run/kind-run.ts');
  return runJobsOnKind([...jobs], { ...flags, analyzerManifests }, streams, reportAll);
}

function identityOf(scenarios: readonly Scenario[], { analyzerManifests, ...flags }: RunFlags): ShardIdentity {
  const files = [
    ...scenarios.flatMap(({ inputFiles }) => inputFiles),
    ...(analyzerManifests ? [analyzerManifests] : []),
  ];
  return { command: 'run', options: optionsOf(flags), inputs: fingerprintOf(files) };
}

async function* allSkippedOn(
  environment: EnvironmentName,
  jobs: Iterable<PlannedRun>,
): AsyncIterable<[PlannedRun, Run]> {
  for (const job of jobs) yield [job, skippedRun(job.scenario, job.trial.settings, environment)];
}

function addWatchFlag(command: Command): Command {
  const option = new Option('--watch', 'rerun a scenario whenever one of its files changes');
  return command.addOption(option.conflicts(['json', 'shard', 'context']));
}

function checkWatchFlag({ watch, env }: { readonly watch?: true; readonly env: string }): void {
  if (watch && env === 'kind') {
    throw new UsageError('--watch cannot go with --env kind, where each run takes real time; watch on sim');
  }
}
