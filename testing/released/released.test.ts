import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readDump } from '../../harness/input/dump/read-dump.ts';
import { loadScenario } from '../../harness/input/scenario/load-scenario.ts';
import { stepTimeOf } from '../../harness/input/scenario/models/calibrated-pod.ts';
import { UNUSED_ASSUMPTIONS } from '../../harness/input/scenario/top-level.ts';
import { RunLog } from '../../harness/tools/tune/run-log.ts';
import { packagePath } from '../../platform/installation.ts';
import { folderWith } from '../cli/command-line.ts';

/** The paths to all its values, with the items of a list taken together. */
function fieldsOf(value, path = '') {
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([key, part]) => fieldsOf(part, Array.isArray(value) ? path : `${path}.${key}`));
}

/** A result lists the assumptions that its analyzer used. The changelog names those that it no longer has. */
const isUnused = (field) => field.replace(/.*\.assumptions\./, '') in UNUSED_ASSUMPTIONS;

function expectEveryField(result, released) {
  const fields = new Set(fieldsOf(result));
  expect([...new Set(fieldsOf(released))].filter((field) => !fields.has(field) && !isUnused(field))).toEqual([]);
}

/**
 * A folder has the name of a release's commit, and holds what that release wrote, with the inputs that it was given.
 * Never renew one. A shard's result.json is what the release's own `merge` makes of it.
 */
function release(commit) {
  const fixture = (name) => packagePath(`testing/released/fixtures/${commit}/${name}`);
  const textOf = (name) => readFileSync(fixture(name), 'utf8');
  /** In a copy of the folder, since shards name their scenarios from the working folder. */
  function command(...args) {
    const cwd = folderWith();
    cpSync(fixture(''), cwd, { recursive: true });
    const line = [packagePath('dist/weighbridge.js'), ...args, '--json'];
    const { status, stdout, stderr } = spawnSync(process.execPath, line, { cwd, encoding: 'utf8' });
    expect(stdout, stderr).not.toBe('');
    return { status, stderr, result: JSON.parse(stdout), written: (name) => readFileSync(join(cwd, name), 'utf8') };
  }
  return { fixture, textOf, jsonIn: (name) => JSON.parse(textOf(name)), command };
}

const linesOf = (text) => text.trimEnd().split('\n');

describe.each([
  { commit: '7ca5fb4', scenarios: ['starter.yaml'], recordedWeights: [60, null, 30] },
  { commit: '6839b39', scenarios: ['starter.yaml', 'from-manifests.yaml'], recordedWeights: [30, 70] },
])('what $commit wrote', ({ commit, scenarios, recordedWeights }) => {
  const { fixture, textOf, jsonIn, command } = release(commit);

  test('scenarios run, and pass every check that they hold', () => {
    const files = ['reproduced.yaml', ...scenarios];
    const { status, stderr, result } = command('run', ...files, '--workers', '1');
    expect(status, stderr).toBe(0);
    expect(result.scenarios.map(({ expectations }) => expectations.map(({ passed }) => passed))).toEqual(
      files.map((file) => parse(textOf(file)).expect.map(() => true)),
    );
    const { members } = result.scenarios[0].metricsReplay.rules[0];
    expect(members.map(({ recordedWeight }) => recordedWeight)).toEqual(recordedWeights);
  });

  test('recorded metrics are read whole', () => {
    expect(loadScenario(fixture('reproduced.yaml')).recordedMetrics).toMatchObject(jsonIn('reproduced.metrics.json'));
  });

  test('a pod profile gives its own timing and limits', () => {
    const backends = `backends=[{name: llama, pods: 2, server: vllm, profile: profile.yaml}]`;
    const [{ profile, timing }] = loadScenario(fixture('passing.yaml'), { set: [backends] }).backends;
    const { stepTimeMs, kvCacheTokens, maxRunning, maxStepTokens, admission } = parse(textOf('profile.yaml'));
    expect(profile).toMatchObject({ kvCacheTokens, maxRunning, stepTokenBudget: maxStepTokens, admission });
    const terms = Object.entries(stepTimeMs).map(([term, ms]) => [term, expect.closeTo(Number(ms), 12)]);
    expect(stepTimeOf(profile)).toEqual(Object.fromEntries(terms));
    expect(profile.intake ?? profile.batchCost ?? profile.prefillsAlone ?? profile.window).toBeUndefined();
    const stated = textOf('profile.yaml')
      .match(/[\d.]+(?=%)/g)
      .map(Number);
    expect([timing.gapErrorPercent, timing.ttftErrorPercent]).toEqual(stated);
  });

  test('a capture gives every object and sample', async () => {
    const { objects, series } = await readDump([fixture('capture.json')]);
    const { items } = jsonIn('capture.json');
    const saved = items.filter(({ kind }) => !['Capture', 'PrometheusResult'].includes(kind));
    expect(objects.map(({ object }) => object)).toMatchObject(saved);
    expect(series.map(({ labels, points }) => [labels, points])).toEqual(
      items.at(-1).result.data.result.map(({ metric, values }) => {
        return [metric, values.map(([seconds, value]) => ({ atMs: seconds * 1000, value: Number(value) }))];
      }),
    );
  });

  test('a capture gives the same split, history and findings, and every field', () => {
    const [{ result }, released] = [command('inspect', 'capture.json'), jsonIn('inspect.json')];
    expectEveryField(result, released);
    expect(result.routes).toMatchObject(
      released.routes.map(({ backends, unplaced, history, findings }) => {
        const found = expect.arrayContaining(findings.map(({ code }) => expect.objectContaining({ code })));
        return { backends, unplaced, history, findings: found };
      }),
    );
  });

  test('shards of run merge to the result that the release gave, and a new run has every field of it', () => {
    const released = jsonIn('run-shard/result.json');
    const { result, stderr } = command('merge', 'run-shard', '--out', 'merged');
    expect(result).toMatchObject(released);
    expect(stderr).toContain('note: the shards were made by Weighbridge 0.1.0');
    expectEveryField(command('run', 'passing.yaml', '--compare').result, released);
  });

  test('shards of tune merge to the same figures, with nothing run again', () => {
    const [{ result, stderr }, released] = [command('merge', 'tune-shard'), jsonIn('tune-shard/result.json')];
    expect(stderr).not.toContain('runs here');
    expect(result.notes.join()).toContain('only the whole run is judged');
    expectEveryField(result, released);
    expect(result.candidates).toMatchObject(released.candidates.map(({ id, figures }) => ({ id, figures })));
  });

  test('a saved sweep is read whole', async () => {
    const { runs } = await RunLog.open(fixture('tune-shard'));
    const saved = linesOf(textOf('tune-shard/tune-runs.jsonl')).map((line) => JSON.parse(line).run);
    expect([...runs.values()]).toMatchObject(saved);
  });
});

test('shards of explore that 7ca5fb4 wrote merge', () => {
  const { result } = release('7ca5fb4').command('merge', 'explore-shard');
  expect(result).toMatchObject({ version: 1, passed: true, runs: 1, violation: null });
});

describe('what 6839b39 was the first to write', () => {
  const { textOf, jsonIn, command } = release('6839b39');

  test('shards of diff merge to the result that it gave, and a new diff has every field of it', () => {
    const released = jsonIn('diff-shard/result.json');
    expect(command('merge', 'diff-shard', '--out', 'merged')).toMatchObject({ status: 1, result: released });
    expectEveryField(command('diff', 'passing.yaml', 'slower.yaml', '--seeds', '2', '--workers', '1').result, released);
  });

  test('shards of explore merge to its violation, whose scenario still fails', () => {
    const { status, result, written } = command('merge', 'explore-shard', '--out', 'merged');
    const released = jsonIn('explore-shard/result.json');
    const { file: _, scenario: __, ...violation } = released.violation;
    expectEveryField(result, released);
    expect({ status, ...result }).toMatchObject({ status: 1, runs: released.runs, violation });
    const saved = 'explore-shard/valid-weights-seed-1-run-2.yaml';
    expect(parse(written(result.violation.file))).toEqual(parse(textOf(saved)));
    expect(command('run', saved).result.scenarios).toMatchObject([{ status: 'failed' }]);
  });

  test("a new run's decisions and timeline, and a new calibration, have every field of its own", () => {
    const { written } = command('run', 'passing.yaml', '--out', 'new');
    const both = (name) => [written(`new/${name}`), textOf(`run-shard/${name}`)].map(linesOf);
    const [decisions, released] = both('passing.decisions.jsonl').map((lines) => lines.map((line) => JSON.parse(line)));
    expectEveryField(decisions, released);
    const [[columns], [releasedColumns]] = both('passing.timeline.csv');
    expect(columns).toBe(releasedColumns);
    const hardware = ['--server', 'vllm', '--model', 'llama-3.1-8b', '--gpu', 'h100'];
    expectEveryField(command('calibrate', 'sweep.csv', ...hardware).result, jsonIn('calibrate.json'));
  });
});
