import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { VERSION } from '../../../platform/installation.ts';
import type { ExplorationResult } from '../../../reports/explore/result.ts';
import { explorationReport } from '../../../reports/explore/terminal.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { type Shard, sizeOfShare } from '../../parallel/share.ts';
import { timesOf } from '../../tools/explore/case.ts';
import { caseText, type Exploration, type Found, nameOf } from '../../tools/explore/case-file.ts';
import type { Discovery } from '../../tools/explore/explore.ts';
import { INVARIANTS } from '../../tools/explore/invariants.ts';
import { EXIT, type ExitCode } from './command.ts';
import type { OutputFolder } from './output-folder.ts';
import type { Reporter } from './reporter.ts';

/** Prints the result, and writes the failing scenario. */
export function reportExploration(
  exploration: Exploration,
  reporter: Reporter,
  shard: Shard = { position: 1, count: 1 },
): ExitCode {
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
