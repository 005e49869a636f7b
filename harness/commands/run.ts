import { relative } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { POLICIES, type Policy } from '../../mocks/ingress/settings.ts';
import { InputError } from '../../platform/problems.ts';
import { jsonLines, jsonReport } from '../../reports/json.ts';
import { ENVIRONMENTS, type Environment, type RunResult, type ScenarioResult } from '../../reports/result.ts';
import { TerminalReport } from '../../reports/terminal.ts';
import { packagePath } from '../package-root.ts';
import { type Run, type RunOptions, refusals, runScenario } from '../run/run-scenario.ts';
import { isManifestFile, loadScenario } from '../scenario/load-scenario.ts';
import type { Scenario } from '../scenario/scenario.ts';
import { readAnalyzerManifests } from './analyzer-manifests.ts';
import { EXIT, type ExitCode, type Streams, UsageError } from './command.ts';
import { readInputFiles } from './input-files.ts';
import type { Job } from './job.ts';
import { addKindFlags, checkKindFlags, type KindFlags } from './kind-flags.ts';
import { OutputFolder } from './output-folder.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from './overrides.ts';
import { replayCommand } from './replay.ts';
import { parseShard, type Shard, shareOf } from './shard.ts';

const DECISION_LOG_VERSION = 1;

const EXAMPLES = `
Examples:
  weighbridge run --library
  weighbridge run chat.yaml --seed 7 --set analyzer.schedule=30s
  weighbridge run scenarios --shard 1/4 --out results
  weighbridge run chat.yaml --env kind --keep`;

interface RunFlags extends OverrideFlags, KindFlags {
  readonly library?: true;
  readonly env: Environment;
  readonly seed?: number;
  readonly policy: Policy;
  readonly out?: string;
  readonly shard?: Shard;
  readonly json?: true;
}

export function configure(command: Command): void {
  command
    .argument('[paths...]', 'scenario files, or folders to search for them')
    .option('--library', 'run the bundled scenarios')
    .addOption(new Option('--env <name>', 'where to run').choices(ENVIRONMENTS).default('sim'))
    .option('--seed <number>', "use this seed instead of each scenario's own", parseSeed)
    .addOption(new Option('--policy <name>', 'how pods are chosen').choices(POLICIES).default('analyzer'));
  addOverrideFlags(command)
    .option('--out <folder>', 'write result.json, the decision logs and evidence of failures there')
    .option('--shard <i/n>', 'run part i of n, counting from 1', parseShard)
    .option('--json', 'print the result as JSON, and the report on standard error');
  addKindFlags(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.opts<RunFlags>();
  checkKindFlags(flags);
  const { scenarios, analyzerManifests } = loadAll(command.args, flags);
  const folder = flags.out === undefined ? undefined : new OutputFolder(flags.out);

  // Named before sharding, so that the logs of all shards can be gathered in one folder.
  const everyJob = scenarios.map((scenario) => ({
    scenario,
    options: optionsFor(scenario, flags),
    stem: folder?.claimStem(scenario.name),
  }));
  const jobs = flags.shard ? shareOf(everyJob, flags.shard) : everyJob;
  const runsHere = ({ scenario }: Job) => scenario.environments.includes(flags.env);

  const reportAll = async (runs: AsyncIterable<[Job, Run]>, { stdout, stderr }: Streams) => {
    const output = flags.json ? stderr : stdout;
    const report = new TerminalReport({ color: output.color === true });
    const results: ScenarioResult[] = [];
    for await (const [{ stem }, { result, decisions, evidence }] of runs) {
      results.push(result);
      output.write(report.scenario(result));
      folder?.write(`${stem}.decisions.jsonl`, jsonLines(DECISION_LOG_VERSION, decisions));
      for (const [name, text] of evidence) folder?.write(`${stem}.${name}`, [text]);
    }
    output.write(report.ending(results));

    const allSkipped = !everyJob.some(runsHere);
    const passed = !allSkipped && results.every((result) => result.passed);
    const run: RunResult = { version: 1, passed, scenarios: results };
    if (flags.json) for (const piece of jsonReport(run)) stdout.write(piece);
    folder?.write('result.json', jsonReport(run));

    if (allSkipped) throw new UsageError(`nothing ran: no scenario has ${flags.env} among its environments`);
    if (results.some(({ status }) => status === 'error')) return EXIT.environmentFailed;
    return passed ? EXIT.held : EXIT.checkFailed;
  };

  if (flags.env !== 'kind' || !jobs.some(runsHere)) return reportAll(oneByOne(jobs), streams);
  const { runJobsOnKind } = await import('./kind-run.ts');
  return runJobsOnKind(jobs, { ...flags, analyzerManifests }, streams, reportAll);
}

async function* oneByOne(jobs: readonly Job[]): AsyncIterable<[Job, Run]> {
  for (const job of jobs) yield [job, await runScenario(job.scenario, job.options)];
}

/** Every scenario, or every problem with any of them. */
function loadAll(paths: readonly string[], flags: RunFlags) {
  const library = flags.library ? [libraryFolder()] : [];
  if (library.length + paths.length === 0) {
    throw new UsageError('nothing to run: name a scenario file or a folder, or add --library');
  }
  const scenarios: Scenario[] = [];
  const load = (roots: readonly string[], wanted: (scenario: Scenario) => boolean) =>
    readInputFiles(roots, ({ path, named }) => {
      if (!named && isManifestFile(path)) return;
      const scenario = loadScenario(path, overridesOf(flags));
      if (wanted(scenario)) scenarios.push(scenario);
    });
  const runsHere = (scenario: Scenario) => scenario.environments.includes(flags.env);

  const foreign =
    flags.analyzerManifests === undefined
      ? undefined
      : readAnalyzerManifests(flags.analyzerManifests, overridesOf(flags).vars);
  // There is no cluster yet, and refusals need none.
  const kind = { analyzerManifests: foreign?.objects } as RunOptions['kind'];
  const problems = [
    ...load(library, runsHere),
    ...load(paths, () => true),
    ...scenarios.filter(runsHere).flatMap((scenario) => refusals(scenario, { ...optionsFor(scenario, flags), kind })),
    ...(foreign?.problems ?? []),
  ];
  if (problems.length > 0) throw new InputError(problems);
  if (scenarios.length === 0)
    throw new UsageError(`nothing to run: no scenario in ${[...library, ...paths].join(', ')}`);
  return { scenarios, analyzerManifests: foreign?.objects };
}

/** Relative when it is below the working folder, which keeps replay commands short. */
function libraryFolder(): string {
  const folder = packagePath('scenarios');
  const fromHere = relative('.', folder) || '.';
  return fromHere.startsWith('..') ? folder : fromHere;
}

function optionsFor(scenario: Scenario, flags: RunFlags) {
  const seed = flags.seed ?? scenario.seed;
  const replay = replayCommand(scenario.file, { ...flags, seed });
  return { environment: flags.env, policy: flags.policy, seed, replay };
}

function parseSeed(text: string): number {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from 0 to ${Number.MAX_SAFE_INTEGER}.`);
}
