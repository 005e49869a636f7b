import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { filesIn, shardsOf } from '../../../testing/cli/shards.ts';

const SCENARIO = `version: 2
duration: 2m
backends: [{ name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }]
manifests: [route.yaml]
analyzer: { schedule: 10s, script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } } }
load: [{ route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 } }]
events: [{ at: 30s, do: slow-down, pod: llama-0, factor: 4 }]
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

test('folders are paired by path and then by name, and a cost beside a gain is mixed only past its limit', async () => {
  const named = `name: moved\n${SCENARIO}`;
  const busy = SCENARIO.replace('rate: 12', 'rate: 24');
  const before = folder({ 'kept.yaml': SCENARIO, 'old.yaml': SCENARIO, 'x.yaml': named, 'grown.yaml': busy });
  const after = folder({
    'kept.yaml': `# A comment.\n${SCENARIO}`,
    'new.yaml': SCENARIO,
    'y.yaml': named,
    'grown.yaml': busy.replace('pods: 3', 'pods: 6'),
  });
  const { code, verdicts } = await diff(before, after, '--seeds', '5', '--max-cost', '50');
  expect([code, verdicts]).toEqual([1, { grown: 'mixed', kept: 'same', new: 'added', moved: 'same', old: 'removed' }]);
});

test('shards give the files of the whole, with both versions on the charts', async () => {
  const sides = [folder({ 'a.yaml': SCENARIO, 'b.yaml': SCENARIO }), folder({ 'a.yaml': SCENARIO, 'b.yaml': SLOW })];
  const args = ['diff', ...sides, '--seeds', '2', '--max-cost', '5', '--workers', '1'];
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
  const worse = scenarios[0].figures.filter(({ verdict }) => verdict === 'worse').map(({ name }) => `chat: ${name}`);
  expect(worse).toContain('chat: TTFT p99');
  expect(Array.from(junit.matchAll(/ name="([^"]+)"[^>]*>\s*<failure/g), ([, name]) => name)).toEqual(worse);
  expect(summary.split('\n').slice(0, 7)).toEqual([
    expect.stringMatching(/^## ❌ .*1 worse$/),
    '',
    '| scenario | route | verdict | what moved | input |',
    '|---|---|---|---|---|',
    expect.stringMatching(/^\| a \| chat \| worse \| .+ → .+ \| `a.yaml: analyzer.schedule: 10s → 1m` \|$/),
    '',
    '### ❌ a: worse',
  ]);
});

test('an added scenario must pass, and may be a removed one renamed', async () => {
  const broken = SCENARIO.replace('do: slow-down, pod: llama-0, factor: 4', 'do: fail-requests');
  const before = folder({ 'old.yaml': SCENARIO, 'left.yaml': SCENARIO });
  const after = folder({ 'new.yaml': broken, 'left.yaml': `${SCENARIO}environments: [kind]\n` });
  const { code, verdicts, scenarios } = await diff(before, after);
  expect([code, verdicts]).toEqual([1, { left: 'removed', new: 'added', old: 'removed' }]);
  expect(scenarios[1].figures).toMatchObject([{ name: 'check: failed requests', after: 100, verdict: 'worse' }]);
  expect(scenarios[1].warnings.at(-1)).toMatch(/^if it replaces old,/);
  expect((await diff(before, folder({ 'new.yaml': SCENARIO }))).code).toBe(0);
});

test('says when the versions are not measured or judged alike', async () => {
  const lenient = `${SCENARIO.replace('max: 0', 'max: 50')}warmup: 1m\n`;
  const { scenarios } = await diff(folder({ 'a.yaml': SCENARIO }), folder({ 'a.yaml': lenient }), '--seeds', '2');
  expect(scenarios[0].warnings.slice(0, 2)).toEqual([
    'the warmup changed, so the figures are not measured alike',
    'failed requests now expects at most 50%, and before at most 0%',
  ]);
});

test('an empty AFTER is refused', async () => {
  const outcome = await diff(folder({ 'a.yaml': SCENARIO }), folder({}));
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('nothing to compare') });
});

test('a change that no run simulated fails in every file for CI', async () => {
  const out = folderWith();
  const sides = [SCENARIO, SCENARIO.replace('maxRunning', 'maxContextTokens: 4000, maxRunning')];
  await diff(...sides.map((text) => folder({ 'a.yaml': text })), '--seeds', '2', '--out', out);
  const { 'junit.xml': junit, ...others } = filesIn(out);
  expect(junit).toMatch(/<failure message="the context of llama fell/);
  for (const text of Object.values(others)) expect(text).toContain('the context of llama fell to 4000 tokens');
});

describe("the earlier version's lines", () => {
  const BUSY = `version: 2
duration: 3m
backends:
  - { name: blue, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 4 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: l40s, maxRunning: 4 }
routes: [{ name: chat, backendRefs: [{ name: blue }, { name: green }] }]
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }, dynamicCapacityReduction: { enabled: true } }
load: [{ route: chat, rate: 12, promptTokens: 512, outputTokens: 200 }]
`;
  async function timelineOf(...args) {
    const out = folderWith();
    await weighbridge(...args, '--out', out);
    return JSON.parse(/<script type="application\/json">(.*?)<\/script>/s.exec(filesIn(out)['report.html'])[1]);
  }
  /** For each second of the earlier run, the highest of the lines that `label` matches. */
  function highest({ views, stepSeconds }, title, label, part = 'values') {
    const lines = views[0].charts
      .find((chart) => chart.title.startsWith(title))
      .lines.filter((line) => label.test(line.label));
    expect(lines).not.toEqual([]);
    return Array.from({ length: 180 }, (_, second) =>
      Math.max(...lines.map((line) => line[part][Math.floor(second / stepSeconds)])),
    );
  }

  test.each([
    ['is shorter', (text) => text.replace('3m', '50s')],
    ['is longer', (text) => text.replace('3m', '40m').replace('rate: 12', 'rate: 0.1')],
    ['has lost a backend', (text) => text.replace(', { name: green }', '')],
    [
      'has other names',
      (text) => text.replaceAll('chat', 'talk').replaceAll('blue', 'navy').replaceAll('green', 'lime'),
    ],
  ])('are those of a plain run, when the later one %s', async (_, change) => {
    const [before, after] = [BUSY, change(BUSY)].map((text) => join(folderWith({ 'a.yaml': text }), 'a.yaml'));
    const plain = await timelineOf('run', before);
    const overlay = await timelineOf('diff', before, after, '--seeds', '1', '--workers', '1');
    for (const [title, own, earlier, part] of [
      ['Time to first token', /^p99$/, /^before, p99$/],
      ['KV cache', /-\d$/, /^before, highest$/],
      ['Ready pods', /^all$/, /^before, all$/],
      ['Capacity reduction', /^reduction$/, /^before, reduction$/],
      ['By backend', /^green$/, /^before, green$/],
      ['By backend', /^green$/, /^before, green$/, 'delivered'],
    ]) {
      expect(highest(overlay, title, earlier, part), title).toEqual(highest(plain, title, own, part));
      expect(highest(plain, title, own, part).some(Boolean), title).toBe(true);
    }
    const [, pod] = overlay.views[0].charts[0].lines.at(-1).label.split('before, share of ');
    expect(highest(overlay, 'Weight', /^before/)).toEqual(
      highest(plain, 'Weight', new RegExp(`^${pod}$`), 'delivered'),
    );
  });

  test('have a view of their own for a route that has gone', async () => {
    const more = BUSY.replace('routes: [', 'routes: [{ name: old, backendRefs: [{ name: green }] }, ');
    const sides = [more, BUSY].map((text) => folder({ 'a.yaml': text }));
    const { views } = await timelineOf('diff', ...sides, '--seeds', '1', '--workers', '1');
    expect(views.map(({ title }) => title)).toEqual([
      'HTTPRoute default/chat',
      'All of the load',
      'HTTPRoute default/old (only before)',
    ]);
  });
});
