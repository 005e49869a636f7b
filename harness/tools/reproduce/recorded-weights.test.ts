import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { analyzer, reproduced, route, slice } from '../../../testing/reproduce/dumps.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';

const [A1, A2, B1] = ['10.0.0.1', '10.0.0.2', '10.0.1.1'];

const FLAPPING = [
  ...[90, 10, 90, 10, 90, 10].map((weight, index) => {
    const version = route({ a: { [A1]: weight, [A2]: 100 - weight } }, [[{ name: 'a' }]]);
    version.metadata.resourceVersion = String(index + 1);
    version.metadata.annotations[OBSERVED_AT] = new Date(1_767_225_600_000 + 20_000 * index).toISOString();
    return version;
  }),
  slice('a', [A1, A2]),
  analyzer(),
];

test('every recorded version is played in turn, and --compare sets our analyzer beside them', async () => {
  const { timeline, failures, notices, baselines } = await (await reproduced(FLAPPING)).run('--compare');
  const played = timeline.map(({ weights }) => weights['a-0']).filter((weight, at, all) => weight !== all[at - 1]);
  expect({ played, failures }).toEqual({ played: [90, 10, 90, 10, 90, 10], failures: [] });
  expect(notices.map(({ code }) => code)).toContain('recorded-weights');
  expect(baselines.map(({ policy }) => policy)).toEqual(
    expect.arrayContaining(['analyzer', 'round-robin', 'endpoint-picker']),
  );
});

test('--expect healthy fails on a history that oscillates, and passes under our analyzer', async () => {
  const { run } = await reproduced(FLAPPING, '--expect', 'healthy');
  expect((await run()).failures).toEqual([expect.stringMatching(/move/)]);
  expect((await run('--set', 'pinned=false')).failures).toEqual([]);
});

test('each route keeps its own analyzer', async () => {
  const other = { kind: 'HTTPRoute', group: 'gateway.networking.k8s.io', name: 'other', namespace: 'llm' };
  const dump = [
    route({ a: { [A1]: 50, [A2]: 50 } }, [[{ name: 'a' }]]),
    route({ b: { [B1]: 100 } }, [[{ name: 'b' }]], 'other'),
    ...[slice('a', [A1, A2]), slice('b', [B1])],
    ...[analyzer(), analyzer({ applications: [other], schedule: '30s' }, 'second')],
  ];
  const { run, folder } = await reproduced(dump, '--continue');
  expect((await run('--out', folder)).failures).toEqual([]);
  const log = readdirSync(folder).find((name) => name.endsWith('.decisions.jsonl'));
  const deciders = readFileSync(join(folder, log), 'utf8').match(/(?<="analyzer":")[^"]+/g);
  expect([...new Set(deciders)].sort()).toEqual(['llm/second', 'llm/weigher']);
});
