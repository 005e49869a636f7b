import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { printable } from '../../../reports/printable.ts';
import { quoteForShell } from '../../../reports/shell.ts';
import { timesOf } from '../../explore/case.ts';
import { caseText, nameOf } from '../../explore/case-file.ts';
import type { Exploration, Found } from '../../explore/exploration.ts';
import type { Discovery } from '../../explore/explore.ts';
import { INVARIANTS } from '../../explore/invariants.ts';
import { VERSION } from '../../package-root.ts';
import { countOf } from '../../scenario/input/wording.ts';
import { type Shard, sizeOfShare } from '../../shards/share.ts';
import { EXIT, type ExitCode, type Streams } from '../command.ts';
import type { OutputFolder } from './output-folder.ts';

interface Reporting {
  readonly json: boolean | undefined;
  readonly folder: OutputFolder | undefined;
  readonly shard?: Shard;
}

/** Prints the result, and writes the failing scenario. */
export function reportExploration(
  { seed, runs: allRuns, script, found }: Exploration,
  { stdout, stderr }: Streams,
  { json, folder, shard = { position: 1, count: 1 } }: Reporting,
): ExitCode {
  const runs = sizeOfShare(found?.discovery.run ?? allRuns, shard);
  const violation = found ? { ...describe(found.discovery), ...save(found, seed, folder) } : null;
  const result = {
    ...{ version: 1, passed: !violation, environment: 'sim', seed, runs },
    analyzer: { name: 'weighbridge', version: VERSION, script },
    violation,
  };
  const tested = `${script === 'custom' ? 'your script' : "Weighbridge's analyzer"} in sim, seed ${seed}`;
  const lines = violation
    ? failureLines(violation, tested)
    : [`PASS every invariant held in ${countOf(runs, 'run')}  ${tested}`];
  (json ? stderr : stdout).write(`${lines.map(printable).join('\n')}\n`);
  if (json) stdout.write(`${JSON.stringify(result, null, 2)}\n`);
  else if (violation && !folder) stdout.write(`\n${violation.scenario}`);
  return violation ? EXIT.checkFailed : EXIT.held;
}

function describe({ run, trial: { chosen }, violation: { invariant, expectation } }: Discovery) {
  const { description, expected, saw, explanation } = expectation;
  const size = { pods: chosen.pods, faults: chosen.faults.length, durationSeconds: timesOf(chosen).durationMs / 1000 };
  return { invariant, run, ...size, description, expected, saw, explanation };
}

/** The case names the user's own script, so that it passes once that is mended. One from a ConfigMap is copied. */
function save({ discovery, files }: Found, seed: number, folder: OutputFolder | undefined) {
  const name = nameOf(discovery, seed);
  let scriptCopy: string | null = null;
  const scenario = caseText(discovery, seed, (original) => {
    const file = files[original] ?? { path: original };
    if ('path' in file) return folder ? relative(realPathOf(folder.path), realPathOf(file.path)) : resolve(file.path);
    scriptCopy = `${name}.py`;
    folder?.write(scriptCopy, [file.text]);
    return scriptCopy;
  });
  folder?.write(`${name}.yaml`, [scenario]);
  return { file: folder ? join(folder.path, `${name}.yaml`) : null, scriptCopy: scriptCopy as string | null, scenario };
}

/** The machine that merges shards need not have the file. */
const realPathOf = (path: string) => (existsSync(path) ? realpathSync(path) : resolve(path));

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
