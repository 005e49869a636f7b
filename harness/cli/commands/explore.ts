import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { Argument, type Command } from 'commander';
import * as z from 'zod';
import { VERSION } from '../../../platform/installation.ts';
import { UsageError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { inScratch } from '../../../platform/scratch.ts';
import { Secrets } from '../../../platform/secrets.ts';
import type { ExplorationResult } from '../../../reports/explore/result.ts';
import { explorationReport } from '../../../reports/explore/terminal.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { ProgressDisplay } from '../../../reports/text/progress.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { part, SHARD_RECORD, type Shard, sizeOfShare, WHOLE } from '../../parallel/shards/shard.ts';
import { startWorkers } from '../../parallel/workers.ts';
import { timesOf } from '../../tools/explore/case.ts';
import { caseText, type Exploration, type Found, filesOf, nameOf } from '../../tools/explore/case-file.ts';
import { type Discovery, explore } from '../../tools/explore/explore.ts';
import { INVARIANTS } from '../../tools/explore/invariants.ts';
import { readSubject } from '../../tools/explore/setup.ts';
import { TRYING_CASES } from '../../tools/explore/try-case.ts';
import { CONTEXT_OPTIONS, checkContextFlags } from '../flags/context.ts';
import {
  type FlagsOf,
  JSON_OPTION,
  OVERRIDES,
  option,
  overridesOf,
  SHARD_OPTION,
  workerCountOf,
  workersOption,
} from '../flags/options.ts';
import { parseSeed, wholeNumber } from '../flags/values.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import type { OutputFolder } from '../output/output-folder.ts';
import { Reporter } from '../output/reporter.ts';
import { drive, type Merge } from '../shards/driver.ts';

const DEFAULT_RUNS = 200;
const MAX_RUNS = 10_000_000;

export const EXAMPLES = `
Examples:
  weighbridge explore my-script.yaml --out found
  weighbridge explore --runs 10000 --seed 7`;

export const VERDICT_FILES = [SHARD_RECORD];

export const ARGUMENT = new Argument('[scenario]', "use this scenario's analyzer, settings and kinds of pod");

export const OPTIONS = {
  runs: option('<count>', 'how many scenarios to generate', wholeNumber(1, MAX_RUNS)).default(DEFAULT_RUNS),
  seed: option('<number>', 'the seed of the generator', parseSeed).default(1),
  workers: workersOption(),
  ...OVERRIDES,
  out: option('<folder>', 'write the failing scenario to this folder instead of printing it'),
  shard: SHARD_OPTION,
  json: JSON_OPTION,
  ...CONTEXT_OPTIONS,
};
type Flags = FlagsOf<typeof OPTIONS>;

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<Flags>();
  const { runs, seed, shard = WHOLE } = flags;
  const [path] = command.args;
  checkContextFlags(command);
  if (path === undefined && (flags.set || flags.var)) throw new UsageError('--set and --var need a scenario');
  return inScratch('explore', async (scratch) => {
    const subject = path === undefined ? undefined : readSubject(path, overridesOf(flags), scratch);
    const scenario = path === undefined ? undefined : loadScenario(path, overridesOf(flags));
    const files = scenario?.inputFiles ?? [];
    return drive(command, streams, {
      inputs: files,
      secrets: Secrets.of([scenario]),
      inPods: { files, pieces: runs, merge: mergeExplore },
      async perform(reporter, writer) {
        const workers = startWorkers(TRYING_CASES, workerCountOf(flags));
        const { phase, end } = new ProgressDisplay(streams.stderr, steadyNowMs).line('explore');
        const discovery = await explore({ subject, seed, runs, shard }, workers, phase)
          .finally(end)
          .finally(workers.close);
        const found = discovery && { discovery, files: filesOf(discovery, scratch, path) };
        const exploration: Exploration = { seed, runs, script: subject?.script.type ?? 'builtin', found };
        const code = reportExploration(exploration, reporter, shard);
        writer?.finish({ exploration: writer.save('exploration.json', exploration) });
        return code;
      },
    });
  });
}

const exploreContent = z.object({ exploration: part });

/** One search would have stopped at the lowest run that failed in any shard. */
export const mergeExplore: Merge = async (shards, flags, streams) => {
  const firstFailureOf = ({ found }: Exploration) => found?.discovery.run ?? Number.POSITIVE_INFINITY;
  const exploration = shards
    .map((shard) => shard.read<Exploration>(shard.content(exploreContent).exploration))
    .reduce((first, next) => (firstFailureOf(next) < firstFailureOf(first) ? next : first));
  return reportExploration(exploration, new Reporter(streams, flags), WHOLE);
};

/** Prints the result, and writes the failing scenario. */
export function reportExploration(exploration: Exploration, reporter: Reporter, shard: Shard): ExitCode {
  // Now, since the scenario is rendered here, to be a part of the result.
  const { seed, runs: allRuns, script, found } = reporter.secrets.hideIn(exploration);
  const { folder, flags } = reporter;
  const runs = sizeOfShare(found?.discovery.run ?? allRuns, shard);
  const violation = found ? { ...describe(found.discovery), ...save(found, seed, folder) } : null;
  const result: ExplorationResult = {
    version: 1,
    passed: !violation,
    environment: 'sim',
    seed,
    runs,
    analyzer: { name: 'weighbridge', version: VERSION, script },
    violation,
  };
  reporter.print(explorationReport, result, violation ? INVARIANTS[violation.invariant] : '');
  reporter.printJson(wholeJson, result);
  if (violation && !folder && !flags.json) reporter.print(() => `\n${violation.scenario}`);
  return violation ? EXIT.checkFailed : EXIT.success;
}

function describe({ run, trial: { chosen }, violation: { invariant, expectation } }: Discovery) {
  const { description, expected, saw, explanation } = expectation;
  const size = { pods: chosen.pods, faults: chosen.faults.length, durationSeconds: timesOf(chosen).durationMs / 1000 };
  return { invariant, run, ...size, description, expected, saw, explanation };
}

/** The case names the user's own script, so that it passes once that is fixed. One from a ConfigMap is copied. */
function save({ discovery, files }: Found, seed: number, folder: OutputFolder | undefined) {
  const name = nameOf(discovery, seed);
  let scriptCopy: string | null = null;
  const scenario = caseText(discovery, seed, (original) => {
    const file = files[original] ?? { path: original };
    if ('path' in file) return folder ? relative(realPathOf(folder.path), realPathOf(file.path)) : resolve(file.path);
    scriptCopy = folder?.add(name, '.py', file.text) ?? `${name}.py`;
    return scriptCopy;
  });
  const file = folder ? join(folder.path, folder.add(name, '.yaml', scenario)) : null;
  return { file, scriptCopy: scriptCopy as string | null, scenario };
}

/** The machine that merges shards need not have the file. */
const realPathOf = (path: string) => (existsSync(path) ? realpathSync(path) : resolve(path));
