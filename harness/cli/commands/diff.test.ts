import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { filesIn, shardsOf } from '../../../testing/cli/shards.ts';

const SCENARIO = `version: 2
duration: 2m
backends: [{ name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }]
manifests: [route.yaml]
analyzer: { schedule: 10s, script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } } }
load: [{ route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 } }]
events: [{ at: 10s, do: slow-down, pod: llama-0, factor: 4 }]
expect: [{ check: failed, max: 0 }]
`;
const ROUTE = `apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: chat }
spec: { rules: [{ backendRefs: [{ name: llama, port: 8000 }] }] }
`;
const SLOW = SCENARIO.replace('schedule: 10s', 'schedule: 1m');
const folder = (scenarios) => folderWith({ 'route.yaml': ROUTE, ...scenarios });

async function diff(...args) {
  const { code, stdout, stderr } = await weighbridge('diff', ...args, '--json', '--workers', '1');
  const { scenarios = [], passed } = JSON.parse(stdout || '{}');
  return {
    code,
    stderr,
    passed,
    scenarios,
    verdicts: Object.fromEntries(scenarios.map(({ name, verdict }) => [name, verdict])),
  };
}

test('a slower schedule is worse though both versions pass, and the way back is better', async () => {
  const [before, after] = [folder({ 'a.yaml': SCENARIO }), folder({ 'a.yaml': SLOW })];
  const { code, passed, scenarios, stderr } = await diff(before, after, '--seeds', '5');
  expect({ code, passed }).toEqual({ code: 1, passed: false });
  expect(scenarios).toMatchObject([{ verdict: 'worse', changedInputs: ['a.yaml: analyzer.schedule: 10s → 1m'] }]);
  expect(stderr).toMatch(/TTFT p99 .* worse/);
  expect(await diff(after, before, '--seeds', '5', '--tolerance', '20')).toMatchObject({
    code: 0,
    verdicts: { a: 'better' },
  });
});

test('folders are paired by path and then by name, and a cost beside a gain is mixed', async () => {
  const named = `name: moved\n${SCENARIO}`;
  const before = folder({ 'kept.yaml': SCENARIO, 'old.yaml': SCENARIO, 'x.yaml': named, 'grown.yaml': SCENARIO });
  const after = folder({
    'kept.yaml': `# A comment.\n${SCENARIO}`,
    'new.yaml': SCENARIO,
    'y.yaml': named,
    'grown.yaml': SCENARIO.replace('pods: 3', 'pods: 6'),
  });
  const { code, verdicts } = await diff(before, after, '--seeds', '5');
  expect([code, verdicts]).toEqual([1, { grown: 'mixed', kept: 'same', new: 'added', moved: 'same', old: 'removed' }]);
});

test('shards give the files of the whole, with both versions on the charts', async () => {
  const sides = [folder({ 'a.yaml': SCENARIO, 'b.yaml': SCENARIO }), folder({ 'a.yaml': SCENARIO, 'b.yaml': SLOW })];
  const args = ['diff', ...sides, '--seeds', '2', '--workers', '1'];
  const [whole, merged] = [folderWith(), folderWith()];
  await weighbridge(...args, '--out', whole);
  await weighbridge('merge', ...(await shardsOf(args, 2)), '--out', merged);
  expect(filesIn(merged)).toEqual(filesIn(whole));
  expect(readFileSync(join(whole, 'report.html'), 'utf8')).toContain('"label":"before, p99"');
});

test('the files for CI fail the figures that are worse, and no others', async () => {
  const out = folderWith();
  const sides = [SCENARIO, SLOW].map((text) => folder({ 'a.yaml': text }));
  const { scenarios } = await diff(...sides, '--seeds', '5', '--out', out);
  const { 'junit.xml': junit, 'summary.md': summary } = filesIn(out);
  const worse = scenarios[0].figures.filter(({ verdict }) => verdict === 'worse').map(({ name }) => name);
  expect(worse).toContain('TTFT p99');
  expect(Array.from(junit.matchAll(/ name="([^"]+)"[^>]*>\s*<failure/g), ([, name]) => name)).toEqual(worse);
  expect(summary).toMatch(/^## ❌ .*1 worse\n\n### ❌ a: worse\n/);
});

test('an added scenario that fails, or may be a removed one renamed, is not passed in silence', async () => {
  const broken = SCENARIO.replace('do: slow-down, pod: llama-0, factor: 4', 'do: fail-requests');
  const before = folder({ 'old.yaml': SCENARIO, 'left.yaml': SCENARIO });
  const after = folder({ 'new.yaml': broken, 'left.yaml': `${SCENARIO}environments: [kind]\n` });
  const { code, verdicts, scenarios } = await diff(before, after);
  expect([code, verdicts]).toEqual([0, { left: 'removed', new: 'added', old: 'removed' }]);
  expect(scenarios[1].warnings.join('\n')).toMatch(/^it fails failed requests\n(.*\n)*if it replaces old,/);
});

test('says when the versions are not measured or judged alike', async () => {
  const lenient = `${SCENARIO.replace('max: 0', 'max: 50')}warmup: 1m\n`;
  const { scenarios } = await diff(folder({ 'a.yaml': SCENARIO }), folder({ 'a.yaml': lenient }), '--seeds', '2');
  expect(scenarios[0].warnings.slice(0, 2)).toEqual([
    'the warmup changed, so the figures are not measured alike',
    'failed requests now expects at most 50%, and before at most 0%',
  ]);
});
