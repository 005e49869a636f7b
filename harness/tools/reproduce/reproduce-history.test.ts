import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { endpoint, routeObject, sliceObject } from '../../../platform/testing/objects.ts';
import { replayLines } from '../../../reports/run/metrics-replay.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { analyzer, object } from '../../../testing/inspect/dumps.ts';
import { pagesOf, START_SECONDS, seriesOf, steady } from '../../../testing/reproduce/pages.ts';
import { kindRefusals } from '../../environments/kind/refusals.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';

const weights = { web: { '10.0.0.1': 50, '10.0.0.2': 50 } };
const objects = JSON.stringify({
  kind: 'List',
  items: [
    routeObject('chat', [{ web: 1 }], { [WEIGHTS_ANNOTATION]: JSON.stringify(weights) }),
    sliceObject('web', [
      endpoint('slow', '10.0.0.1'),
      endpoint('fast', '10.0.0.2'),
      endpoint('down', '10.0.0.3', false),
    ]),
  ],
});

const bothPods = (rates, options = {}) => [
  pagesOf('slow', rates, { ...options, slowdown: 3 }),
  pagesOf('fast', rates, { ...options, seed: 2 }),
];

async function reproduced(files, ...flags) {
  const dump = folderWith({ 'objects.json': objects, ...Object.fromEntries(files) });
  const out = join(folderWith(), 'bug.yaml');
  const printed = await weighbridge('reproduce', dump, '--out', out, ...flags);
  expect(printed).toMatchObject({ code: 0 });
  const [result] = JSON.parse((await weighbridge('run', out, '--json')).stdout).scenarios;
  expect(result.expectations.filter(({ passed }) => !passed)).toEqual([]);
  expect(kindRefusals(loadScenario(out))).toEqual([]);
  return { ...printed, result, scenario: parse(readFileSync(out, 'utf8')) };
}

function expectSlowPodToLose({ stdout, result }) {
  const [slow, fast, ...others] = result.metricsReplay.rules[0].members;
  expect(slow).toMatchObject({ recordedAs: 'slow', recordedWeight: 50, recordedPercent: 50 });
  expect(slow.replayedWeight).toBeLessThan(40);
  expect([fast.recordedAs, ...others]).toEqual(['fast']);
  expect(stdout).toMatch(new RegExp(`\\(slow\\) +50 \\(50%\\) +${slow.replayedWeight} `));
}

it('turns pages into a load that sends as many requests, and replays them', async () => {
  const outcome = await reproduced(bothPods([...steady(4, 6), ...steady(12, 6)]).flat());
  expectSlowPodToLose(outcome);
  expect(outcome.scenario).toMatchObject({ duration: '2m', load: [{ until: '1m' }, { from: '1m' }] });
  expect(outcome.result.summary.requests / (60 * 8 + 60 * 24)).toBeCloseTo(1, 0.8);
});

it('reads the same from the answer to a range query', async () => {
  const result = bothPods(steady(8, 6), { server: 'nim-1' }).flatMap((pages, pod) =>
    seriesOf(pages.slice(-1)).map(({ labels }, column) => ({
      metric: { ...labels, instance: `10.0.0.${pod + 1}:8000` },
      pages,
      column,
    })),
  );
  const read = new Map();
  const valuesOf = ({ pages, column }) =>
    pages.map((page, index) => {
      if (!read.has(page)) read.set(page, seriesOf([page]));
      return [START_SECONDS + 10 * index, String(read.get(page)[column].points[0].value)];
    });
  const data = { resultType: 'matrix', result: result.map((one) => ({ metric: one.metric, values: valuesOf(one) })) };
  const outcome = await reproduced([['query.json', JSON.stringify({ status: 'success', data })]]);
  expectSlowPodToLose(outcome);
  expect(outcome.scenario.backends[0].server).toBe('nim');
  expect(outcome.scenario.load[0].rate / 16).toBeCloseTo(1, 0.7);
});

it('marks the rate of a snapshot as assumed', async () => {
  const outcome = await reproduced(bothPods([10]).map((pages) => pages.at(-1)));
  expectSlowPodToLose(outcome);
  expect(outcome.stdout).toContain('assumed: the rate, which is estimated');
});

it('counts no split from a trickle of requests', async () => {
  const { scenario } = await reproduced(bothPods(steady(0.2, 6)).flat());
  expect(new Set(scenario.expect.map(({ check }) => check))).toEqual(new Set(['weight']));
});

it('keeps the replay with --light-load', async () => {
  const outcome = await reproduced(bothPods(steady(8, 6)).flat(), '--light-load');
  expectSlowPodToLose(outcome);
  expect(outcome.scenario.load).toMatchObject([{ promptTokens: 128 }]);
});

it("says so when no page is a known pod's", async () => {
  const { stderr, scenario } = await reproduced(pagesOf('stranger', [1]));
  expect(stderr).toMatch(/Left out \d+ series in .*stranger/);
  expect(scenario.recordedMetrics).toBeUndefined();
});

it("replays the dump's own script on the recorded metrics, and only when that is allowed", async () => {
  const script = `import json, sys, urllib.request
request = json.load(sys.stdin)
reply = {"status": "success"}
if request["action"] == "run":
    url = request["data_source"]["endpoint"] + "/api/v1/query?query=my_room"
    room = {one["metric"]["pod"]: float(one["value"][1]) for one in json.load(urllib.request.urlopen(url))["data"]["result"]}
    reply["weights"] = {ip: room[pod] for pod, ip in request["pod_ip_mapping"].items()}
json.dump(reply, sys.stdout)
`;
  const custom = { configMapRef: { name: 'code', key: 'room.py' } };
  const items = [
    analyzer('own', { script: { type: 'custom', custom } }),
    object('v1', 'ConfigMap', 'code', { data: { 'room.py': script } }),
  ];
  const result = Object.entries({ slow: 83, fast: 17 }).map(([pod, room]) => ({
    metric: { __name__: 'my_room', pod },
    values: [0, 10, 20].map((seconds) => [START_SECONDS + seconds, String(room)]),
  }));
  const files = [
    ...bothPods(steady(8, 3)).flat(),
    ['analyzer.json', JSON.stringify({ kind: 'List', items })],
    ['room.json', JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } })],
  ];
  const [allowed] = (await reproduced(files, '--allow-script')).result.metricsReplay.rules;
  expect(allowed.members).toMatchObject([{ replayedWeight: 83 }, { replayedWeight: 17 }]);
  expect(allowed.notes.join()).toMatch(/The script .* gave the replayed weights/);
  expect(replayLines({ basis: 'history', rules: [allowed] }).join()).not.toContain("Weighbridge's");
  expectSlowPodToLose(await reproduced(files));
});
