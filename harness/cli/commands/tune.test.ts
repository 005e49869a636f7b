import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { analyzerSpec } from '../../../analyzer/spec.ts';
import { mergePatch } from '../../../platform/json.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const SPEC = {
  applications: [{ kind: 'HTTPRoute', group: 'gateway.networking.k8s.io', name: 'chat', namespace: 'default' }],
  dataSources: [{ name: 'metrics', endpoint: 'http://prometheus.invalid' }],
  schedule: '20s',
  script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor' } },
};
const resource = (spec) =>
  JSON.stringify({ apiVersion: 'k8s.f5net.com/v1alpha1', kind: 'F5BigAnalyzer', metadata: { name: `\${name}` }, spec });

/** One small pod, which can serve about 5 requests a second, is sent 10. */
function scenarioWith(changes = {}, files = {}) {
  const scenario = {
    version: 1,
    duration: '2m',
    backends: [{ name: 'llama', pods: 1, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100', maxRunning: 8 }],
    routes: [{ name: 'chat', backendRefs: [{ name: 'llama' }] }],
    load: [{ route: 'chat', rate: 10, promptTokens: 64, outputTokens: 200 }],
    ...changes,
  };
  return join(folderWith({ 'chat.yaml': JSON.stringify(scenario), ...files }), 'chat.yaml');
}

async function tune(...args) {
  const printed = await weighbridge('tune', '--json', '--seeds', '2', '--schedules', '10s', '--workers', '1', ...args);
  return { ...printed, result: printed.stdout && JSON.parse(printed.stdout) };
}

const wordsInShell = (command) =>
  execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' })
    .trimEnd()
    .split('\n');

test("the printed patch gives a valid resource, which gives the candidate's figures", async () => {
  const file = scenarioWith({ manifests: ['analyzer.yaml'] }, { 'analyzer.yaml': resource(SPEC) });
  const out = folderWith();
  const space = ['--presets', 'off,high', '--schedules', 'own', '--sources', 'vLLM', '--ladder', '30,60x2'];
  const { code, stdout, result } = await tune(file, ...space, '--var', 'name=llm', '--out', out);
  expect(code).toBe(0);
  expect(result.candidates.map(({ id }) => id)).toEqual(
    ['off', 'high', 'ladder-30-60x2'].flatMap((name) => [`${name}-10s-vllm`, `${name}-20s-vllm`]),
  );
  expect(result.candidates[4].figures.peakReductionPercent.mean % 15).toBe(0);
  expect(result.candidates[4].figures.peakReductionPercent.mean).toBeGreaterThan(0);
  expect(readFileSync(join(out, 'result.json'), 'utf8')).toBe(stdout);
  expect(parse(readFileSync(join(out, 'candidates.csv')), { columns: true })).toHaveLength(6);

  const { candidate, commands, patch } = result.recommendation;
  expect(candidate).toMatch(/^high-/);
  const words = wordsInShell(commands[0]);
  expect(words.slice(0, -1).join(' ')).toBe('kubectl patch f5-big-analyzers llm -n default --type merge -p');
  expect(JSON.parse(words.at(-1))).toEqual(patch);
  const spec = mergePatch(SPEC, patch.spec);
  expect(analyzerSpec.safeParse(spec).error).toBeUndefined();

  const patched = scenarioWith({ manifests: ['analyzer.yaml'] }, { 'analyzer.yaml': resource(spec) });
  const { scenarios } = JSON.parse(
    (await weighbridge('run', patched, '--seeds', '2', '--var', 'name=llm', '--json')).stdout,
  );
  const meanOf = (figure) => (figure(scenarios[0].summary) + figure(scenarios[1].summary)) / 2;
  const chosen = result.candidates.find(({ id }) => id === candidate);
  expect(chosen.figures.rejectedPercent.mean).toBeCloseTo(
    meanOf((run) => (100 * run.rejected) / run.requests),
    3,
  );
  expect(chosen.figures.ttftP99Ms.mean).toBeCloseTo(
    meanOf((run) => run.ttftMs.p99),
    3,
  );

  const replayed = await weighbridge(...wordsInShell(chosen.scenarios[0].replay).slice(1), '--json');
  expect(JSON.parse(replayed.stdout).scenarios[0].summary).toEqual(scenarios[0].summary);
});

test('a light load needs no reduction, and a missing analyzer is added and said to be', async () => {
  const { code, result } = await tune(scenarioWith({ analyzer: 'none' }), '--set', 'load[0].rate=1', '--workers', '2');
  expect([code, result.recommendation.verdict]).toEqual([0, 'not-needed']);
  expect(result.candidates.map(({ figures }) => figures.goodputPercent.mean)).toEqual([100, 100, 100, 100]);
  expect(result.notes.join()).toContain('a builtin one was added');
});

test("goodput at the median of a run's first tokens is half", async () => {
  const file = scenarioWith({ warmup: '15s' });
  const { summary } = JSON.parse((await weighbridge('run', file, '--json')).stdout).scenarios[0];
  const { result } = await tune(file, '--presets', 'off', '--seeds', '1', '--ttft', `${summary.ttftMs.p50}ms`);
  expect(Math.abs(result.candidates[0].figures.goodputPercent.mean - 50)).toBeLessThan(1);
});

test('an impossible limit is exit 1, and a flag wins over the scenario', async () => {
  const file = scenarioWith({ objective: { ttft: '1ms', itl: '5s' } });
  const { code, result } = await tune(file, '--presets', 'off', '--itl', '1s');
  expect(result.recommendation.text[1]).toMatch(/^More pods would not help: even with an idle pod each, 0%/);
  expect([code, result.recommendation.verdict]).toEqual([1, 'none-meets-objective']);
  expect(result.scenarios[0]).toMatchObject({
    objective: { ttftMs: 1, itlMs: 1000 },
    defaults: ['rejectedPercent', 'attainmentPercent', 'windowMs'],
  });
});

test('most admitted requests must be good only once the user has set a limit, and the report says so', async () => {
  const flags = [scenarioWith(), '--presets', 'off', '--seeds', '1'];
  const [unasked, asked] = [await tune(...flags), await tune(...flags, '--rejected', '0')];
  expect([unasked.code, asked.code]).toEqual([0, 1]);
  expect(unasked.stderr).toMatch(/you\s+set\s+no\s+limit/);
  expect(asked.stderr).toMatch(/misses: \d\.\d% attainment/);
  expect(asked.result.recommendation.text.join(' ')).toMatch(
    /50% is needed \(the default of --attainment\).*It takes 2 pods of llama/,
  );
});

test.each([
  ['--ttft 1ms --attainment 0', 200],
  ['--itl 1ms', 200],
  ['--itl 1ms --attainment 0', { min: 1, max: 2 }],
])('%s is impossible even under a light load', async (flags, outputTokens) => {
  const file = scenarioWith({ load: [{ route: 'chat', rate: 1, promptTokens: 64, outputTokens }] });
  const { code, result } = await tune(file, '--presets', 'off', ...flags.split(' '));
  expect([code, result.recommendation.text[1]]).toEqual([1, expect.stringContaining('More pods would not help')]);
});

test('seeds vary a trace, alike for every candidate, and the replay plays what was measured', async () => {
  const rows = Array.from({ length: 1200 }, (_, row) => `${row / 10},64,${150 + ((row * 37) % 100)}`);
  const trace = { 'trace.csv': ['Timestamp,Request tokens,Response tokens', ...rows].join('\n') };
  const file = scenarioWith({ load: [{ route: 'chat', trace: 'trace.csv' }] }, trace);
  const [off, high] = (await tune(file, '--presets', 'off,high')).result.candidates;
  expect(high.figures.goodputPercent.high).toBeGreaterThan(high.figures.goodputPercent.low);
  const variationOf = ({ scenarios }) => wordsInShell(scenarios[0].replay).filter((word) => word.startsWith('load['));
  expect([variationOf(off).length, variationOf(off)]).toEqual([2, variationOf(high)]);

  const [once] = (await tune(file, '--presets', 'high', '--seeds', '1')).result.candidates;
  const replayed = await weighbridge(...wordsInShell(once.scenarios[0].replay).slice(1), '--json');
  const { rejected, requests } = JSON.parse(replayed.stdout).scenarios[0].summary;
  expect((100 * rejected) / requests).toBeCloseTo(once.figures.rejectedPercent.mean, 3);
});

test('a closed loop of fixed sizes gets no interval and no confirmation', async () => {
  const load = [{ route: 'chat', concurrency: 30, promptTokens: 64, outputTokens: 200, client: { backoff: '1s' } }];
  const { result } = await tune(scenarioWith({ load, duration: '1m' }), '--presets', 'off,high');
  expect(result).toMatchObject({ confirmation: null, recommendation: { verdict: 'no-clear-winner' } });
  expect(result.candidates[0].figures.goodputPercent.low).toBeNull();
});

test('DCGM alone misses the overload, which is not taken for calm', async () => {
  const { result } = await tune(scenarioWith(), '--presets', 'high', '--sources', 'DCGM');
  expect(result.recommendation.verdict).not.toBe('not-needed');
  expect(result.notes.join()).toContain('the ladder never rose');
});

const CUSTOM = { analyzer: { schedule: '10s', script: { type: 'custom', custom: { file: 'weigh.py' } } } };
const EVEN = `import json, sys
pools = json.load(sys.stdin)["pool_member_ips"].values()
print(json.dumps({"status": "success", "weights": {ip: 1 for pool in pools for ip in pool["member_ips"]}}))`;

test('a custom script keeps setting the weights, and its failure stops the sweep', async () => {
  const flags = ['--presets', 'off', '--seeds', '1', '--set', 'duration=30s'];
  const working = await tune(scenarioWith(CUSTOM, { 'weigh.py': EVEN }), ...flags);
  expect(working.result.notes.join()).toContain('your script sets the weights');
  const broken = await tune(scenarioWith(CUSTOM, { 'weigh.py': 'raise KeyError(1)' }), ...flags);
  expect([broken.code, broken.stderr]).toEqual([2, expect.stringContaining('the custom script failed')]);
  expect(broken.stderr).toMatch(/\n {2}Traceback.*\n {4}File .*\n(.*\n)* {2}KeyError: 1\n$/);
});

const withParameters = (...parameters) => ({
  analyzer: { schedule: '10s', script: { type: 'custom', custom: { file: 'weigh.py', parameters } } },
});

test('--parameter reaches the script, the verdict and the patch, which keeps the other parameters', async () => {
  const script = `import json, sys
given = json.load(sys.stdin)
ips = sorted(ip for pool in given["pool_member_ips"].values() for ip in pool["member_ips"])
print(json.dumps({"status": "success", "weights": dict(zip(ips, [int(given["parameters"]["first"]), 1]))}))`;
  const backends = [{ name: 'llama', pods: 2, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100', maxRunning: 8 }];
  const load = [{ route: 'chat', rate: 8, promptTokens: 64, outputTokens: 200 }];
  const own = withParameters({ key: 'first', value: '50' }, { key: 'note', value: 'a: "b", c' });
  const file = scenarioWith({ ...own, backends, load, duration: '30s' }, { 'weigh.py': script });
  const { result } = await tune(file, '--presets', 'off', '--seeds', '1', '--parameter', 'first=99,1');
  expect(result.candidates.map(({ id }) => id)).toEqual(['off-10s+first=99', 'off-10s+first=1']);
  expect(result.recommendation.candidate).toBe('off-10s+first=1');
  expect(JSON.parse(wordsInShell(result.recommendation.commands[0]).at(-1)).spec.script.custom).toEqual({
    parameters: [
      { key: 'first', value: '1' },
      { key: 'note', value: 'a: "b", c' },
    ],
  });
  expect(result.confirmation.candidates).toHaveLength(2);
});

test('a script that fails is named with the value that it failed on', async () => {
  const file = scenarioWith(withParameters(), { 'weigh.py': 'raise SystemExit(1)' });
  const { code, stderr } = await tune(file, '--presets', 'off', '--seeds', '1', '--parameter', 'gain=steep');
  expect([code, stderr]).toEqual([2, expect.stringMatching(/"gain".*"steep".*the custom script failed/)]);
});

test('--parameter refuses scenarios whose parameters differ', async () => {
  const files = ['1', '2'].map((value) => scenarioWith(withParameters({ key: 'b', value }), { 'weigh.py': EVEN }));
  const { code, stderr } = await tune(...files, '--parameter', 'a=1,2');
  expect([code, stderr]).toEqual([2, expect.stringContaining('the same parameters in every scenario')]);
});

test.each([
  [['--parameter', 'a=1,2'], {}, 'needs a custom script'],
  [['--parameter', 'a='], CUSTOM, 'Write a key and its values'],
  [['--parameter', 'a=1', '--parameter', 'a=2'], CUSTOM, 'in one list'],
  [['--parameter', 'a=1,2'], withParameters({ key: 'api_token', value: 'k3J9x0Qw7Lm2' }), 'api_token holds a secret'],
  [['--presets', ''], {}, 'the search space is empty'],
  [['--sources', ',', '--ladder', '10'], {}, 'the search space is empty'],
  [['--presets', 'extreme'], {}, 'Choose among off, low, medium, high'],
  [['--schedules', '5s'], {}, 'at least 10s'],
  [['--sources', 'NIM+vLLM'], {}, 'Choose among own, NIM'],
  [['--ladder', '50,20'], {}, 'rising percents'],
  [['--constant', 'saturatedQeue=2'], {}, 'did you mean "saturatedQueue"'],
  [['--constant', 'saturatedQueue=-2'], {}, 'assumptions.saturatedQueue'],
  [['--seeds', '0'], {}, 'whole number'],
  [['--ttft', '2'], {}, 'Write a duration'],
  [['--rejected', '101'], {}, 'from 0 to 100'],
  [[], { objective: { window: '1s' } }, 'objective.window'],
  [[], { load: [] }, 'has no load'],
  [[], { environments: ['kind'] }, 'tune runs in sim'],
  [[], { pinned: true }, 'pinned=false'],
  [[], { assumptions: { ladder: { steps: [10] } } }, 'try it with --ladder'],
  [['--sources', 'NIM'], CUSTOM, 'leave out --sources'],
])('refuses %j %j with exit 2', async (flags, changes, words) => {
  const { code, stdout, stderr } = await tune(scenarioWith(changes, { 'weigh.py': EVEN }), ...flags);
  expect([code, stdout, stderr]).toEqual([2, '', expect.stringContaining(words)]);
});

test('--pods finds the fewest pods by bisection, and the load that the present ones carry', async () => {
  const file = scenarioWith({ load: [{ route: 'chat', rate: 12, promptTokens: 64, outputTokens: 200 }] });
  const { result } = await tune(
    file,
    '--presets',
    'off',
    '--seeds',
    '1',
    '--ttft',
    '2s',
    '--attainment',
    '90',
    '--pods',
    '1-32',
  );
  const { podsNeeded, loadMultiple, tried } = result.sizing;
  const meetsWith = (count) =>
    tried.find(({ pods, loadMultiple }) => pods === count && loadMultiple === 1).meetsObjective;
  expect([podsNeeded, result.recommendation.podsNeeded, meetsWith(3), meetsWith(2)]).toEqual([3, 3, true, false]);
  expect(new Set(tried.map(({ pods }) => pods)).size).toBeLessThan(9);
  expect(12 * loadMultiple).toBeGreaterThan(3);
  expect(12 * loadMultiple).toBeLessThan(6);
});

test('a spike that the whole run hides decides the verdict, the pods and the load', async () => {
  const sizes = { route: 'chat', promptTokens: 64, outputTokens: 200 };
  const load = [
    { ...sizes, rate: 2 },
    { ...sizes, rate: 6, from: '4m10s', until: '4m30s' },
  ];
  const file = scenarioWith({ duration: '8m', load, objective: { ttft: '2s', window: '30s' } });
  const flags = [file, '--presets', 'off', '--seeds', '1', '--attainment', '75', '--pods', '1,2'];
  const [spike, whole] = [await tune(...flags), await tune(...flags, '--set', 'objective.window=1h')];
  expect([spike.code, spike.result.sizing.podsNeeded, whole.code, whole.result.sizing.podsNeeded]).toEqual([
    1, 2, 0, 1,
  ]);
  expect(spike.result.sizing.loadMultiple).toBeLessThan(1);
  expect(whole.result.sizing.loadMultiple).toBeGreaterThanOrEqual(1);
  expect(spike.result.recommendation.text[0]).toMatch(/within the limits from 4m\w* to \w+, where 75% is needed/);
});

test('--pods may go below the pods that checks and addresses name, but not those that events do', async () => {
  const backend = { name: 'llama', server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100' };
  const named = {
    backends: [{ ...backend, addresses: ['10.0.0.1', '10.0.0.2'] }],
    expect: [{ check: 'weight', route: 'chat', pod: 'llama-1', max: 100 }],
  };
  const flags = ['--presets', 'off', '--seeds', '1', '--pods', '1,2'];
  expect((await tune(scenarioWith(named), ...flags)).result.recommendation.podsNeeded).toBe(1);
  const events = [{ at: '1s', do: 'crash', pod: 'llama-1' }];
  const { code, stderr } = await tune(scenarioWith({ ...named, events }), ...flags);
  expect([code, stderr]).toEqual([
    2,
    expect.stringMatching(/cannot run with the 1 of --pods\n.*unknown pod "llama-1"/),
  ]);
});
