import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadScenario } from '../../harness/input/scenario/load-scenario.ts';
import { RunLog } from '../../harness/tools/tune/run-log.ts';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from '../cli/command-line.ts';

// The release of commit 7ca5fb4 wrote everything in this folder but passing.yaml and overloaded.yaml. Never renew it.
const FIXTURES = fileURLToPath(new URL('fixtures', import.meta.url));
const fixture = (name) => join(FIXTURES, name);
const jsonIn = (name) => JSON.parse(readFileSync(fixture(name), 'utf8'));

/** The paths to all its values, with the items of a list taken together. */
function fieldsOf(value, path = '') {
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([key, part]) => fieldsOf(part, Array.isArray(value) ? path : `${path}.${key}`));
}

function expectEveryField(result, released) {
  const fields = new Set(fieldsOf(result));
  expect([...new Set(fieldsOf(released))].filter((field) => !fields.has(field))).toEqual([]);
}

/** Shards name their scenarios from the working folder. */
function inCopy(...args) {
  const folder = folderWith();
  cpSync(FIXTURES, folder, { recursive: true });
  return spawnSync(process.execPath, [packagePath('dist/weighbridge.js'), ...args], { cwd: folder, encoding: 'utf8' });
}

test('scenarios, with their recorded metrics, run and pass', async () => {
  const { code, stdout, stderr } = await weighbridge(
    'run',
    fixture('starter.yaml'),
    fixture('reproduced.yaml'),
    '--json',
  );
  expect(code, stderr).toBe(0);
  const recorded = JSON.parse(stdout).scenarios[1].metricsReplay.rules[0].members;
  expect(recorded.map(({ recordedWeight }) => recordedWeight)).toEqual([60, null, 30]);
});

test('a pod profile gives its own timing and limits', () => {
  const backends = `backends=[{name: llama, pods: 2, server: vllm, profile: profile.yaml}]`;
  const [{ profile }] = loadScenario(fixture('passing.yaml'), { set: [backends] }).backends;
  const written = parse(readFileSync(fixture('profile.yaml'), 'utf8'));
  expect(profile).toMatchObject({
    kvCacheTokens: written.kvCacheTokens,
    maxRunning: written.maxRunning,
    stepTokenBudget: written.maxStepTokens,
    stepCost: { perStepMs: written.stepTimeMs.base },
  });
});

test('a capture gives the same split, and every field', async () => {
  const result = JSON.parse((await weighbridge('inspect', fixture('capture.json'), '--json')).stdout);
  const released = jsonIn('inspect.json');
  expectEveryField(result, released);
  expect(result.routes.map(({ rules }) => rules)).toMatchObject(released.routes.map(({ rules }) => rules));
});

test('shards of run merge to the result that the release gave, and a new run has every field of it', async () => {
  const released = jsonIn('run-shard/result.json');
  const merged = await weighbridge('merge', fixture('run-shard'), '--json', '--out', folderWith());
  expect(JSON.parse(merged.stdout)).toMatchObject(released);
  expect(merged.stderr).toContain('note: the shards were made by Weighbridge 0.1.0');
  expectEveryField(JSON.parse((await weighbridge('run', fixture('passing.yaml'), '--json')).stdout), released);
});

test('shards of explore merge', async () => {
  const { stdout } = await weighbridge('merge', fixture('explore-shard'), '--json');
  expect(JSON.parse(stdout)).toMatchObject({ version: 1, passed: true, runs: 1, violation: null });
});

test('shards of tune merge to the same figures, with nothing run again', () => {
  const { stdout, stderr } = inCopy('merge', 'tune-shard', '--json');
  const [result, released] = [JSON.parse(stdout), jsonIn('tune-shard/result.json')];
  expect(stderr).not.toContain('runs here');
  expectEveryField(result, released);
  expect(result.candidates).toMatchObject(released.candidates.map(({ id, figures }) => ({ id, figures })));
});

test('a saved sweep is read whole', async () => {
  const log = await RunLog.open(fixture('tune-shard'));
  expect([log.runs.size, log.unusableLines]).toEqual([10, 0]);
});
