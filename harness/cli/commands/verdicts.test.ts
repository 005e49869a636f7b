import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { simEnvironment } from '../../environments/sim/simulate.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { Reporter } from '../output/reporter.ts';
import { reportRuns } from '../run/report-runs.ts';

const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');
const TEXT = readFileSync(PASSING, 'utf8');
const withChecks = (...checks) => ['--set', `expect=${JSON.stringify(checks)}`];
const REPORTS = ['result.json', 'junit.xml', 'summary.md', 'report.html'];

async function reportsOf(...args) {
  const out = folderWith();
  const { code, stdout } = await weighbridge('run', ...args, '--out', out, '--github-annotations');
  const [json, junit, markdown, html] = REPORTS.map((name) => readFileSync(join(out, name), 'utf8'));
  return { code, terminal: stdout, json: JSON.parse(json), junit, markdown, html };
}

/** The checks that each report calls failed, by their descriptions. */
function failuresIn({ terminal, json, junit, markdown, html }) {
  const found = (text, pattern) => Array.from(text.matchAll(pattern), ([, description]) => description).sort();
  const failed = json.scenarios.flatMap(({ expectations }) => expectations.filter(({ passed }) => !passed));
  return {
    json: [...new Set(failed.map(({ description }) => description))].sort(),
    terminal: found(terminal, /✗ ([^:]+):/g),
    github: found(terminal, /^::error .*title=passing%3A (.+?)%3A/gm),
    junit: found(junit, / name="([^:"]+):[^>]*>\s*<failure/g),
    markdown: found(markdown, /### ❌ passing: `?([^:]+):/g),
    html: found(html, /badge bad">fail<\/span> <a [^>]*>([^<]+)/g),
  };
}

const expectAgreement = (reports, failed) =>
  expect(failuresIn(reports)).toEqual(
    Object.fromEntries(['json', 'terminal', 'github', 'junit', 'markdown', 'html'].map((name) => [name, failed])),
  );

test('every report fails a check that fails on any seed, and says on which', async () => {
  const counts = (await reportsOf(PASSING, '--seeds', '3')).json.scenarios
    .map(({ summary }) => summary.requests)
    .sort((a, b) => a - b);
  const checks = withChecks(
    { check: 'requests', min: counts[0] + 1 },
    { check: 'requests', route: 'chat', max: counts[2] - 1 },
    { check: 'failed', max: 0 },
  );
  const reports = await reportsOf(PASSING, '--seeds', '3', ...checks);
  expectAgreement(reports, ['requests with an outcome', 'requests with an outcome on chat']);
  for (const text of [reports.terminal, reports.junit, reports.markdown, reports.html]) {
    expect(new Set(text.match(/fails in 1 of 3 runs, first on seed \d/g)).size).toBe(2);
  }
});

test('every report fails a check that fails under any reading', async () => {
  const pod = '{pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100';
  const annotation = '{"a":{"10.244.0.2":90},"b":{"10.244.0.3":10}}';
  const sets = [
    'analyzer=none',
    `backends=[${pod}, name: a}, ${pod}, name: b}]`,
    `routes=[{name: chat, annotation: '${annotation}', backendRefs: [{name: a}, {name: b}]}]`,
  ];
  const checks = withChecks(
    ...['a', 'b'].map((backend) => ({ check: 'weight', route: 'chat', backend, min: backend === 'a' ? 60 : 40 })),
  );
  const reports = await reportsOf(PASSING, '--all-readings', ...sets.flatMap((set) => ['--set', set]), ...checks);
  expectAgreement(reports, ['weight of a on chat', 'weight of b on chat']);
});

test('a warning is shown in every report, and fails the run only with --fail-on warning', async () => {
  const warned = [PASSING, '--seeds', '2', '--set', 'analyzer.script.dynamicCapacityReduction.aggressiveness=high'];
  const lenient = await reportsOf(...warned);
  expect(lenient.code).toBe(0);
  for (const text of [lenient.terminal, lenient.junit, lenient.markdown, lenient.html])
    expect(text).toContain('enabled is unset');
  const strict = await reportsOf(...warned, '--fail-on', 'warning');
  expectAgreement(strict, ['warnings']);
  expect([strict.code, strict.json.scenarios[0].replay]).toEqual([1, expect.stringContaining('--fail-on warning')]);
  expect((await weighbridge('run', PASSING, '--fail-on', 'warning')).code).toBe(0);
});

test.each([
  ['analyzer', 'it broke'],
  ['round-robin', 'under round-robin: it broke'],
])('a run whose environment fails under %s has no verdict, and gives exit 3', async (broken, reason) => {
  const sim = simEnvironment();
  const play = async (recording, settings) => ({
    ...(await sim.play(recording, settings)),
    ...(settings.policy === broken && { error: 'it broke' }),
  });
  const set = ['expect=[{check: throughput, versus: round-robin, min: 0.5}]'];
  const run = await runScenario(loadScenario(PASSING, { set }), {}, { ...sim, play });
  expect(run.result).toMatchObject({ status: 'error', reason, expectations: [] });
  const [out, silent] = [folderWith(), { write() {} }];
  const reporter = new Reporter({ stdout: silent, stderr: silent }, { out });
  expect(await reportRuns([[{ isLast: true }, run]], reporter, {})).toBe(3);
  expect(JSON.parse(readFileSync(join(out, 'result.json'), 'utf8')).passed).toBe(false);
  expect(readFileSync(join(out, 'junit.xml'), 'utf8')).toContain('<error');
});

test('a check leads to the charts of its own rule, or of all the load where it spans several', async () => {
  const sets = [
    'backends[1]={name: b, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100}',
    'routes=[{name: chat, rules: [{backendRefs: [{name: llama}]}, {backendRefs: [{name: b}]}]}]',
    'load[1]={route: chat, rule: 1, rate: 2, promptTokens: 9, outputTokens: 9}',
  ];
  const checks = [
    { check: 'weight', pod: 'b-0' },
    { check: 'share', backend: 'b' },
    { check: 'failed', rule: 1 },
    { check: 'failed' },
    { check: 'weight-movement' },
  ];
  const { html } = await reportsOf(
    PASSING,
    ...sets.flatMap((set) => ['--set', set]),
    ...withChecks(...checks.map((check) => ({ ...check, route: 'chat', max: 100 }))),
  );
  expect(Array.from(html.matchAll(/"view":(\d)/g), ([, view]) => Number(view))).toEqual([1, 1, 1, 2, 0]);
});

test.each([
  ['run', 'absent.yaml'],
  ['run', PASSING, '--seeds', 'many'],
  ['run', PASSING, '--set', 'duration=soon'],
  ['tune', 'absent.yaml'],
  ['inspect', 'absent.json'],
  ['merge', 'absent'],
])('after exit 2, --out holds no earlier verdict: %s %s', async (...args) => {
  const out = folderWith(Object.fromEntries([...REPORTS, 'shard.json', 'mine.txt'].map((name) => [name, 'PASS'])));
  expect((await weighbridge(...args, `--out=${out}`)).code).toBe(2);
  expect([...REPORTS, 'mine.txt'].filter((name) => existsSync(join(out, name)))).toEqual(['mine.txt']);
  expect(existsSync(join(out, 'shard.json'))).toBe(['inspect', 'merge'].includes(args[0]));
});

test.for(['init', 'run', 'validate', 'tune'])(
  '%s refuses a folder with a file that cannot be parsed',
  async (command) => {
    const route =
      'apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nspec: {rules: [{backendRefs: [{name: a}]}]}\nmetadata:\n  name: a\n';
    const folder = folderWith({ 's.yaml': TEXT, 'a.yaml': route, 'b.yaml': `${route}   namespace: x\n` });
    expect(await weighbridge(command, folder)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/b.yaml:\d+:\d+: not valid YAML/),
    });
  },
);

const tune = (file, ...sets) =>
  weighbridge(
    'tune',
    file,
    ...'--seeds 1 --schedules 10s --presets off,high --workers 1 --json'.split(' '),
    ...sets.flatMap((set) => ['--set', set]),
  );

test.each([
  [
    'load[1]={route: chat, rate: 5, promptTokens: 200000, outputTokens: 1}',
    /% of requests fail under every candidate.* too long for the model's context/,
  ],
  ['events=[{at: 5s, do: fail-requests}]', /% of requests fail under every candidate.* answer them with errors/],
  ['load=[{backend: llama, rate: 5, promptTokens: 9, outputTokens: 9}]', /no load passes the ingress/],
  [
    'analyzer.applications=[{kind: HTTPRoute, group: gateway.networking.k8s.io, namespace: default, name: idle}]',
    /no load reaches a route that the analyzer manages/,
  ],
])('tune gives no advice with %s', async (set, why) => {
  const idle = 'routes[1]={name: idle, backendRefs: [{name: llama}]}';
  expect(await tune(PASSING, idle, set)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(why) });
});

test("tune passes on the warnings of its runs, and names the files' guesses", async () => {
  const profile =
    'version: 1\nstepTimeMs: {base: 7, perOutputToken: 0, perPromptToken: 0, perContextToken: 0, perAttentionPair: 0}\nmaxStepTokens: 2048\nmaxRunning: 256\nkvCacheTokens: 135168 # a guess: no row ran out\n';
  const folder = folderWith({ 'p.yaml': profile, 's.yaml': `# Assumed: llama has\n# 2 pods. Change that.\n${TEXT}` });
  const { stdout } = await tune(
    join(folder, 's.yaml'),
    'backends[0].profile=p.yaml',
    'events=[{at: 0s, do: lose-metrics, pod: llama-0}]',
  );
  const { warnings, guesses, recommendation } = JSON.parse(stdout);
  expect(warnings).toEqual(['passing: llama-0 has no vLLM metrics']);
  expect(guesses).toEqual([
    expect.stringMatching(/s.yaml: assumed: llama has 2 pods$/),
    expect.stringMatching(/p.yaml: kvCacheTokens: 135168 is a guess$/),
  ]);
  expect(recommendation.text.join(' ')).toMatch(/the p99 time to first token was \d+.*This rests on 2 guesses/);
});
