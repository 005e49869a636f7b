import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { RUN_FORMATS } from '../../../reports/formats.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');
const source = readFileSync(PASSING, 'utf8');
const fileWith = (text) => join(folderWith({ 'scenario.yaml': text }), 'scenario.yaml');

/** Numbers that divide the route override the declared 90 to 10, and only if the ingress reads them so. */
const CANARY = `version: 1
duration: 30s
analyzer: none
backends:
  - { name: old, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100, addresses: [10.244.0.2] }
  - { name: new, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100, addresses: [10.244.0.3] }
routes: [{ name: chat, backendRefs: [{ name: old, weight: 90 }, { name: new, weight: 10 }] }]
events: [{ at: 1s, do: set-annotation, route: chat, value: '{"old":{"10.244.0.2":50},"new":{"10.244.0.3":50}}' }]
expect: [{ check: weight, route: chat, backend: new, from: 20s, max: 11 }]
`;

async function run(...args) {
  const { code, stdout, stderr } = await weighbridge('run', '--json', ...args);
  return { code, report: stderr, ...JSON.parse(stdout) };
}

describe('--seeds', () => {
  test("starts from the scenario's seed, or from --seed", async () => {
    const seeds = async (...args) => (await run(...args, '--seeds', '2')).scenarios.map(({ seed }) => seed);
    expect(await seeds(fileWith(`${source}seed: 7\n`))).toEqual([7, 8]);
    expect(await seeds(PASSING, '--seed', '0')).toEqual([0, 1]);
  });

  test('names just the seeds that fail when run alone', async () => {
    const file = fileWith(`${source}  - { check: throughput, min: 100 }\n`);
    const failed: number[] = [];
    for (let seed = 1; seed <= 8; seed++) if ((await run(file, '--seed', `${seed}`)).code === 1) failed.push(seed);
    expect(failed.length % 8).toBeGreaterThan(0);

    const { code, repeats, report } = await run(file, '--seeds', '8');
    expect(code).toBe(1);
    expect(repeats).toMatchObject([{ runs: 8, failedRuns: failed.length, seeds: { first: 1, count: 8, failed } }]);
    expect(report).toContain(`fails on ${failed.length} of 8 seeds: ${failed[0]}`);
    expect(report.match(/replay: .*/g)).toEqual([`replay: weighbridge run ${file} --seed ${failed[0]}`]);
    expect(report).toMatch(/\n0 passed, 1 failed\n$/);
  });

  test('does not repeat a skipped scenario', async () => {
    const { repeats } = await run(fileWith(`${source}environments: [kind]\n`), PASSING, '--seeds', '3');
    expect(repeats).toMatchObject([{ status: 'skipped', runs: 1 }, { runs: 3 }]);
  });
});

describe('--all-readings', () => {
  test('runs 24 readings, which reach the annotation and can be replayed', async () => {
    const { code, scenarios, repeats, report } = await run(PASSING, '--all-readings');
    expect(code).toBe(0);
    expect(new Set(scenarios.map(({ reading }) => JSON.stringify(reading))).size).toBe(24);
    expect(repeats).toMatchObject([{ passed: true, readings: { count: 24, dependsOn: [], failed: [] } }]);
    expect(report).toMatch(/^PASS passing .*24 readings.*depends on no reading\n\nTested .*\n1 passed/);

    const { reading, ...last } = scenarios.at(-1);
    expect(reading).toMatchObject({ 'annotation.keys': 'pool', 'annotation.numbers': 'string' });
    expect(last.timeline.at(-1).annotation).toMatch(/^\{"pool-1":\{"[\d.]+":"\d+"/);
    expect((await run(...last.replay.split(' ').slice(2))).scenarios).toEqual([last]);
  });

  test("with no analyzer it varies only the ingress's scope, and says so", async () => {
    const { code, repeats, report } = await run(fileWith(CANARY), '--all-readings');
    expect(code).toBe(1);
    const only = ['ingress.scope'];
    expect(repeats[0].readings).toEqual({ count: 2, varied: only, dependsOn: only, failed: [{ [only[0]]: 'route' }] });
    expect(report).toMatch(
      /depends on the ingress's scope\n.*: ingress.scope=route\n.*only the ingress's scope varies/,
    );
  });
});

test('repeats combine, stay in their shard, and each writes its own log', async () => {
  const out = folderWith();
  const flags = ['--seeds', '2', '--all-readings', '--policy', 'round-robin', '--shard', '2/2', '--out', out];
  expect((await weighbridge('run', fileWith(CANARY), PASSING, ...flags)).code).toBe(0);
  const runs = ['1.backend', '1.route', '2.backend', '2.route'];
  const files = runs.flatMap((run) => [
    `passing.seed-${run}.decisions.jsonl`,
    `passing.seed-${run}.objects.json`,
    `passing.seed-${run}.run.json`,
    `passing.seed-${run}.timeline.csv`,
  ]);
  expect(readdirSync(out).sort()).toEqual([...files, ...Object.keys(RUN_FORMATS), 'shard.json'].sort());
  expect(JSON.parse(readFileSync(join(out, 'result.json'), 'utf8')).scenarios).toHaveLength(4);
});

test.each([
  '--seeds 0',
  '--seeds 1.5',
  '--seeds 10001',
  '--seeds 2 --seed 9007199254740991',
  '--all-readings --set ingress.scope=route',
])('refuses %s', async (text) => {
  const flags = text.split(' ');
  const refusal = { code: 2, stdout: '', stderr: expect.stringContaining(flags[0]) };
  expect(await weighbridge('run', PASSING, ...flags)).toEqual(refusal);
});
