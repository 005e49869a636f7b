import { relative } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { POLICIES } from '../../mocks/ingress/settings.ts';
import { InputError } from '../../platform/problems.ts';
import { ENVIRONMENTS } from '../../reports/result.ts';
import { readInputFiles } from '../input-files.ts';
import { packagePath } from '../package-root.ts';
import { runCompared } from '../run/compare.ts';
import { type Run, refusals } from '../run/run-scenario.ts';
import { isSupportingFile, loadScenario } from '../scenario/load-scenario.ts';
import type { Scenario } from '../scenario/scenario.ts';
import { fingerprintOf } from '../shards/fingerprint.ts';
import { type Identity, optionsOf, ShardWriter } from '../shards/record.ts';
import { RunShard } from '../shards/run-shard.ts';
import { EXIT, type ExitCode, type Streams, UsageError } from './command.ts';
import { addSourceFlag, checkSourceEnvironment, checkSourceNames } from './flags/allowed-sources.ts';
import { addContextFlags, type ContextFlags, checkContextFlags } from './flags/context.ts';
import { addFilterFlags, checkFilters, type FilterFlags, isChosenBy } from './flags/filters.ts';
import { addKindFlags, checkKindFlags } from './flags/kind.ts';
import { addOverrideFlags, overridesOf } from './flags/overrides.ts';
import { checkReadingFlags } from './flags/readings.ts';
import { parseShard, type Shard, shareOf } from './flags/shard.ts';
import { addWatchFlag, checkWatchFlag } from './flags/watch.ts';
import type { GithubFlags } from './output/github-annotations.ts';
import { OutputFolder } from './output/output-folder.ts';
import { nothingRan, reportRuns } from './output/report-runs.ts';
import { readAnalyzerManifests } from './run/analyzer-manifests.ts';
import type { Job } from './run/job.ts';
import { jobsOf, type PlanFlags, planFor } from './run/plan.ts';

const MOST_SEEDS = 10_000;
const MOST_NAMED_IN_DETAIL = 5;

const EXAMPLES = `
Examples:
  weighbridge run --library
  weighbridge run --library --name 'slow-*' --seeds 20
  weighbridge run chat.yaml --watch
  weighbridge run chat.yaml --all-readings
  weighbridge run chat.yaml --seed 7 --set analyzer.schedule=30s
  weighbridge run scenarios --shard 1/4 --out results
  weighbridge run chat.yaml --env kind --keep`;

interface RunFlags extends GithubFlags, PlanFlags, FilterFlags, ContextFlags {
  readonly library?: true;
  readonly watch?: true;
  readonly verbose?: true;
  readonly out?: string;
  readonly shard?: Shard;
  readonly json?: true;
}

export function configure(command: Command): void {
  command
    .argument('[paths...]', 'scenario files, or folders to search for them')
    .option('--library', 'run the bundled scenarios');
  addWatchFlag(addFilterFlags(command))
    .addOption(new Option('--env <name>', 'where to run').choices(ENVIRONMENTS).default('sim'))
    .option('--seed <number>', "use this seed instead of each scenario's own", parseSeed)
    .option('--seeds <count>', 'repeat each scenario on this many consecutive seeds', parseSeedCount)
    .option('--all-readings', 'repeat each scenario under every reading of the weights annotation')
    .addOption(new Option('--policy <name>', 'how pods are chosen').choices(POLICIES).default('analyzer'))
    .option('--compare', 'also run round-robin and least-outstanding on the same arrivals, and compare them');
  addSourceFlag(addOverrideFlags(command))
    .option('--out <folder>', 'write the reports, timelines, decision logs and evidence of failures there')
    .option('--shard <i/n>', 'run part i of n, counting from 1', parseShard)
    .option('--verbose', 'show the checks and figures of scenarios that pass, too, and the stack trace of an error')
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
  const { watch } = await import('./run/watch.ts');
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
  const { scenarios: chosen, analyzerManifests, areAllNamed, filesRead } = loadAll(command.args, flags);
  checkSourceNames(chosen, flags);
  const scenarios = chosen.filter(isDue);
  if (scenarios.length === 0) {
    streams.stderr.write('No scenario is affected.\n');
    return EXIT.held;
  }
  const ours = flags.shard ? shareOf(scenarios, flags.shard) : scenarios;
  const plans = ours.map((scenario) => planFor(scenario, flags));
  const folder = flags.out === undefined ? undefined : new OutputFolder(flags.out);
  if (flags.context !== undefined) {
    const { runShardsInContext } = await import('./context/shards.ts');
    return runShardsInContext(command, { files: filesRead, pieces: scenarios.length }, streams);
  }

  // Named before sharding, so that the logs of all shards can be gathered in one folder.
  const stems = new Map(scenarios.map((scenario) => [scenario, folder?.claimStem(scenario.name)]));
  const runsHere = (scenario: Scenario) => scenario.environments.includes(flags.env);
  const isRepeated = flags.seeds !== undefined || flags.allReadings === true;
  const isFew = scenarios.length <= (areAllNamed ? MOST_NAMED_IN_DETAIL : 1);
  const isBrief = isRepeated || !isFew;
  const compact = !flags.verbose && isBrief;
  const shard =
    flags.shard && folder && new RunShard(new ShardWriter(folder, flags.shard, identityOf(scenarios, flags)));

  const reportAll = async (runs: AsyncIterable<[Job, Run]>, outputs: Streams) => {
    const allSkipped = !scenarios.some(runsHere);
    const reporting = {
      json: flags.json,
      githubAnnotations: flags.githubAnnotations,
      folder,
      compact,
      isRepeated,
      allSkipped,
    };
    const code = await reportRuns(shard ? shard.keeping(runs) : runs, outputs, reporting);
    shard?.finish({ environment: flags.env, isBrief, isRepeated, allSkipped });
    if (allSkipped) throw nothingRan(flags.env);
    return code;
  };

  const jobs = jobsOf(
    plans.map((plan) => ({ ...plan, stem: stems.get(plan.scenario) })),
    flags,
  );
  if (flags.env !== 'kind' || !ours.some(runsHere)) return reportAll(oneByOne(jobs), streams);
  const { runJobsOnKind } = await import('./run/kind-run.ts');
  return runJobsOnKind([...jobs], { ...flags, analyzerManifests }, streams, reportAll);
}

function identityOf(scenarios: readonly Scenario[], { analyzerManifests, ...flags }: RunFlags): Identity {
  const files = [
    ...scenarios.flatMap(({ inputFiles }) => inputFiles),
    ...(analyzerManifests ? [analyzerManifests] : []),
  ];
  return { command: 'run', options: optionsOf(flags), inputs: fingerprintOf(files) };
}

async function* oneByOne(jobs: Iterable<Job>): AsyncIterable<[Job, Run]> {
  for (const job of jobs) yield [job, await runCompared(job.scenario, job.options, job.baselines)];
}

/** Every chosen scenario, or every problem with any of them. */
function loadAll(paths: readonly string[], flags: RunFlags) {
  const library = flags.library ? [libraryFolder()] : [];
  if (library.length + paths.length === 0) {
    throw new UsageError('nothing to run: name a scenario file or a folder, or add --library');
  }
  const found: Scenario[] = [];
  let areAllNamed = true;
  const load = (roots: readonly string[], wanted: (scenario: Scenario) => boolean) =>
    readInputFiles(roots, ({ path, named }) => {
      if (!named && isSupportingFile(path)) return;
      areAllNamed &&= named;
      const scenario = loadWithFlags(path, flags, wanted);
      if (wanted(scenario)) found.push(scenario);
    });

  const foreign =
    flags.analyzerManifests === undefined
      ? undefined
      : readAnalyzerManifests(flags.analyzerManifests, overridesOf(flags).vars);
  const analyzerManifests = foreign?.objects;
  const conditions = { environment: flags.env, policy: flags.policy, kind: { analyzerManifests } };
  const problems = [
    ...load(library, ({ environments }) => environments.includes(flags.env)),
    ...load(paths, () => true),
    ...found.filter(isChosenBy(flags)).flatMap((scenario) => refusals(scenario, conditions)),
    ...(foreign?.problems ?? []),
  ];
  if (problems.length > 0) throw new InputError(problems);
  if (found.length === 0) throw new UsageError(`nothing to run: no scenario in ${[...library, ...paths].join(', ')}`);
  checkFilters(found, flags);
  const filesRead = found.flatMap(({ inputFiles }) => inputFiles);
  return { scenarios: found.filter(isChosenBy(flags)), analyzerManifests, areAllNamed, filesRead };
}

/** `--set` need suit only the scenarios that will run. The others are loaded as written, for their names and tags. */
function loadWithFlags(path: string, flags: RunFlags, wanted: (scenario: Scenario) => boolean): Scenario {
  const { set, vars } = overridesOf(flags);
  try {
    return loadScenario(path, { set, vars });
  } catch (error) {
    const asWritten = error instanceof InputError && set.length > 0 ? loadIfValid(path, vars) : undefined;
    if (!asWritten || (wanted(asWritten) && isChosenBy(flags)(asWritten))) throw error;
    return asWritten;
  }
}

function loadIfValid(path: string, vars: Record<string, string>): Scenario | undefined {
  try {
    return loadScenario(path, { vars });
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Relative when it is below the working folder, which keeps replay commands short. */
function libraryFolder(): string {
  const folder = packagePath('scenarios');
  const fromHere = relative('.', folder) || '.';
  return fromHere.startsWith('..') ? folder : fromHere;
}

function parseSeed(text: string): number {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from 0 to ${Number.MAX_SAFE_INTEGER}.`);
}

function parseSeedCount(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_SEEDS) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from 1 to ${MOST_SEEDS}.`);
}
