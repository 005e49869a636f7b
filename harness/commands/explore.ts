import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { steadyNowMs } from '../../platform/real-clock.ts';
import { printable } from '../../reports/printable.ts';
import { ProgressDisplay } from '../../reports/progress.ts';
import { timesOf } from '../explore/case.ts';
import { caseText, nameOf } from '../explore/case-file.ts';
import { type Discovery, explore, type Search } from '../explore/explore.ts';
import { INVARIANTS } from '../explore/invariants.ts';
import { readSubject } from '../explore/subject.ts';
import { startWorkers } from '../explore/workers.ts';
import { VERSION } from '../package-root.ts';
import { countOf } from '../scenario/input/wording.ts';
import { EXIT, type ExitCode, type Output, type Streams, UsageError } from './command.ts';
import { OutputFolder } from './output-folder.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from './overrides.ts';
import { quoteForShell } from './replay.ts';

const DEFAULT_RUNS = 200;
const MOST_RUNS = 10_000_000;
const MOST_WORKERS = 256;

const EXAMPLES = `
Examples:
  weighbridge explore my-script.yaml --out found
  weighbridge explore --runs 10000 --seed 7`;

interface ExploreFlags extends OverrideFlags {
  readonly runs: number;
  readonly seed: number;
  readonly workers?: number;
  readonly out?: string;
  readonly json?: true;
}

const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from ${least} to ${most}.`);
};

export function configure(command: Command): void {
  command
    .argument('[scenario]', 'keep the analyzer, settings and kinds of pod of this scenario')
    .option('--runs <count>', 'how many scenarios to generate', wholeNumber(1, MOST_RUNS), DEFAULT_RUNS)
    .option('--seed <number>', 'which scenarios to generate', wholeNumber(0, Number.MAX_SAFE_INTEGER), 1)
    .option('--workers <count>', 'how many to run at once (default: one for each core)', wholeNumber(1, MOST_WORKERS));
  addOverrideFlags(command)
    .option('--out <folder>', 'write the failing scenario there, instead of printing it')
    .option('--json', 'print the result as JSON, and the report on standard error')
    .addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<ExploreFlags>();
  const { runs, seed } = flags;
  const [path] = command.args;
  if (path === undefined && (flags.set || flags.var)) throw new UsageError('--set and --var need a scenario');
  const scratch = mkdtempSync(join(tmpdir(), 'weighbridge-explore-'));
  try {
    const subject = path === undefined ? undefined : readSubject(path, overridesOf(flags), scratch);
    const out = flags.out === undefined ? undefined : { path: flags.out, folder: new OutputFolder(flags.out) };
    const discovery = await search({ subject, seed, runs }, flags.workers ?? availableParallelism(), stderr);
    const violation = discovery ? { ...describe(discovery), ...save(discovery, seed, scratch, out) } : null;
    const result = {
      ...{ version: 1, passed: !violation, environment: 'sim', seed, runs: discovery?.run ?? runs },
      analyzer: { name: 'weighbridge', version: VERSION, script: subject?.script.type ?? 'builtin' },
      violation,
    };
    const tested = `${result.analyzer.script === 'custom' ? 'your script' : "Weighbridge's analyzer"} in sim, seed ${seed}`;
    const lines = violation
      ? failureLines(violation, tested)
      : [`PASS every invariant held in ${countOf(runs, 'run')}  ${tested}`];
    (flags.json ? stderr : stdout).write(`${lines.map(printable).join('\n')}\n`);
    if (flags.json) stdout.write(`${JSON.stringify(result, null, 2)}\n`);
    else if (violation && !out) stdout.write(`\n${violation.scenario}`);
    return violation ? EXIT.checkFailed : EXIT.held;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function search(wanted: Search, workerCount: number, stderr: Output): Promise<Discovery | undefined> {
  const workers = startWorkers(workerCount);
  const progress = new ProgressDisplay(stderr, steadyNowMs).line('explore');
  try {
    return await explore(wanted, workers, progress.phase);
  } finally {
    progress.end();
    await workers.close();
  }
}

function describe({ run, trial: { chosen }, violation: { invariant, expectation } }: Discovery) {
  const { description, expected, saw, explanation } = expectation;
  const size = { pods: chosen.pods, faults: chosen.faults.length, durationSeconds: timesOf(chosen).durationMs / 1000 };
  return { invariant, run, ...size, description, expected, saw, explanation };
}

/** The case names the user's own script, so that it passes once that is mended. One from a ConfigMap is copied. */
function save(discovery: Discovery, seed: number, scratch: string, out?: { path: string; folder: OutputFolder }) {
  const name = nameOf(discovery, seed);
  let scriptCopy: string | null = null;
  const scenario = caseText(discovery, seed, (path) => {
    if (dirname(path) !== scratch) return out ? relative(realpathSync(out.path), realpathSync(path)) : path;
    scriptCopy = `${name}.py`;
    out?.folder.write(scriptCopy, [readFileSync(path, 'utf8')]);
    return scriptCopy;
  });
  out?.folder.write(`${name}.yaml`, [scenario]);
  return { file: out ? join(out.path, `${name}.yaml`) : null, scriptCopy: scriptCopy as string | null, scenario };
}

function failureLines(violation: ReturnType<typeof describe> & ReturnType<typeof save>, tested: string): string[] {
  const { invariant, run, pods, faults, description, expected, saw, explanation, file, scriptCopy } = violation;
  return [
    `FAIL run ${run} breaks ${invariant}  ${tested}`,
    `  invariant: ${INVARIANTS[invariant]}`,
    `  shrunk to ${countOf(pods, 'pod')} and ${countOf(faults, 'fault')}`,
    `  ${description}`,
    ...`expected ${expected}, saw ${saw}`.split('\n').map((line) => `    ${line}`),
    ...(explanation?.split('\n') ?? []).map((line) => `    ${line}`),
    ...(file ? [`  replay: weighbridge run ${quoteForShell(file)}`] : []),
    ...(scriptCopy && !file ? [`  to run this scenario, save the ConfigMap's script beside it as ${scriptCopy}`] : []),
  ];
}
