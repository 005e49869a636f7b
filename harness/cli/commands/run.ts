import { Argument, type Command } from 'commander';
import { clamp, sum } from '../../../platform/numbers.ts';
import type { EnvironmentName } from '../../../reports/run/result.ts';
import type { Scenario } from '../../model/scenario.ts';
import { inOrder } from '../../parallel/in-order.ts';
import { SHARD_RECORD, type ShardFile, type ShardWriter, shareOf, WHOLE } from '../../parallel/shards/shard.ts';
import { startWorkers } from '../../parallel/workers.ts';
import { skippedRun } from '../../run/run-scenario.ts';
import { runTrial } from '../../run/trial.ts';
import { checkContextFlags } from '../flags/context.ts';
import { overridesOf, workerCountOf } from '../flags/options.ts';
import { EXIT, type ExitCode, interruptibly, NothingRan, type Streams } from '../output/command.ts';
import { REPORT_FILES, removeVerdicts } from '../output/output-folder.ts';
import { Reporter } from '../output/reporter.ts';
import { checkSourceNames } from '../run/filters.ts';
import { checkRunFlags, RUN_OPTIONS, type RunFlags } from '../run/flags.ts';
import { libraryFolder, loadAll } from '../run/load.ts';
import { jobsOf, type PlannedRun, planFor } from '../run/plan.ts';
import { type Runs, reportRuns, reportSummary } from '../run/report-runs.ts';
import { mergeRun, saving } from '../run/shard.ts';
import { drive } from '../shards/driver.ts';

const MAX_NAMED_IN_DETAIL = 5;
/** A thread takes about as long to start and warm up as this many short runs. */
const RUNS_PER_WORKER = 4;

export const EXAMPLES = `
Examples:
  weighbridge run --library
  weighbridge run --library --name 'slow-*' --seeds 20
  weighbridge run chat.yaml --watch
  weighbridge run chat.yaml --all-readings
  weighbridge run chat.yaml --seed 7 --set analyzer.schedule=30s
  weighbridge run scenarios --shard 1/4 --out results
  weighbridge run chat.yaml --env kind --keep`;

export const VERDICT_FILES = [...REPORT_FILES, SHARD_RECORD];

export const ARGUMENT = new Argument('[paths...]', 'scenario files, or folders to search for them');
export const OPTIONS = RUN_OPTIONS;

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<RunFlags>();
  checkContextFlags(command);
  checkRunFlags(flags);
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
  const plans = shareOf(scenarios, flags.shard ?? WHOLE).map((scenario) => planFor(scenario, flags));
  const runsHere = (scenario: Scenario) => scenario.environments.includes(flags.env);
  const isRepeated = flags.seeds !== undefined || flags.allReadings === true;
  const isBrief = isRepeated || scenarios.length > (areAllNamed ? MAX_NAMED_IN_DETAIL : 1);
  const report = { environment: flags.env, isBrief, isRepeated, allSkipped: !scenarios.some(runsHere) };

  const perform = async ({ folder }: Reporter, writer: ShardWriter | undefined) => {
    const reportAll = async (runs: Runs, outputs: Streams) => {
      const reporter = new Reporter(outputs, flags, secrets);
      const saved: ShardFile[][] = [];
      const code = await (flags.summary
        ? reportSummary(runs, reporter)
        : reportRuns(writer ? saving(runs, writer, saved) : runs, reporter, report));
      writer?.finish({ report, scenarios: saved });
      if (report.allSkipped) throw new NothingRan(flags.env);
      return code;
    };
    // Named before sharding, so that the logs of all shards can be gathered in one folder.
    const stems = new Map(scenarios.map((scenario) => [scenario, folder?.claimStem(scenario.name)]));
    const named = plans.map((plan) => ({ ...plan, stem: stems.get(plan.scenario) }));
    const jobs = jobsOf(named, flags);
    const runCount = sum(plans.map(({ seedCount, variants }) => seedCount * variants.length));
    if (flags.env === 'sim') return reportAll(runsInSim(jobs, runCount, flags), streams);
    if (!plans.some(({ scenario }) => runsHere(scenario))) return reportAll(allSkippedOn(flags.env, jobs), streams);
    const { runJobsOnKind } = await import('../run/kind-run.ts');
    return interruptibly((stop) => runJobsOnKind([...jobs], stop, { ...flags, analyzerManifests }, streams, reportAll));
  };
  const inputs = scenarios.flatMap(({ inputFiles }) => inputFiles).concat(flags.analyzerManifests ?? []);
  const inPods = { files: filesRead, pieces: scenarios.length, merge: mergeRun };
  return drive(command, streams, { inputs, secrets, perform, inPods });
}

async function* allSkippedOn(environment: EnvironmentName, jobs: Iterable<PlannedRun>): Runs {
  for (const job of jobs) yield [job, skippedRun(job.scenario, job.trial.settings, environment)];
}

async function* runsInSim(jobs: Iterable<PlannedRun>, runCount: number, { workers: asked }: RunFlags): Runs {
  const count = asked ?? clamp(Math.floor(runCount / RUNS_PER_WORKER), 1, workerCountOf({}));
  // In this thread a run can use the scenario that is already loaded.
  const workers = count > 1 ? startWorkers({ name: 'run', perform: runTrial }, count) : undefined;
  try {
    yield* inOrder(jobs, { count }, ({ trial, scenario }) => workers?.run(trial) ?? runTrial(trial, scenario));
  } finally {
    await workers?.close();
  }
}
