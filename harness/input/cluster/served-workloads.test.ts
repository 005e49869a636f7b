import { expect, test } from 'vitest';
import { deployment, loadCluster, route, runCluster, service } from '../../../testing/manifests.ts';
import { failuresOf, load } from '../../../testing/run-sketch.ts';

const podsAt = ({ timeline }, rule = 0) => Object.keys(timeline.findLast((entry) => entry.rule === rule).weights);

const TWO_SERVICES = [
  deployment('llm', 2),
  service('other', { app: 'llm' }),
  service('llm'),
  route('chat', 'other', 'llm'),
];
const CANARY = [
  deployment('stable', 3, { labels: { app: 'llm', track: 'stable' } }),
  deployment('canary', 1, { labels: { app: 'llm', track: 'canary' }, gpu: 'NVIDIA-L40S' }),
  service('llm'),
  route('chat', 'llm'),
];

test('two Services over one Deployment share its pods, which answer to either name', async () => {
  const result = await runCluster(TWO_SERVICES, {
    load: [0, 1].map((rule) => load({ rule, rate: 5 })),
    events: [{ at: '50s', do: 'crash', pod: 'other-1' }],
    expect: ['llm', 'other'].flatMap((backend) => [
      { check: 'ready-pods', backend, until: '50s', min: 2, max: 2 },
      { check: 'ready-pods', backend, from: '50s', max: 1 },
      { check: 'share', route: 'chat', rule: 0, backend, min: 100 },
    ]),
  });
  expect(failuresOf(result)).toEqual([]);
  expect([podsAt(result, 0), podsAt(result, 1), result.summary.gpuHours]).toEqual([['llm-0'], ['llm-0'], 0.0333]);
});

test('two items of backends may not say different things of the same pods', () => {
  const backends = (pods) => [
    { name: 'llm', pods: 3 },
    { name: 'other', pods },
  ];
  expect(loadCluster(TWO_SERVICES, { backends: backends(3) }).backends).toMatchObject([{ name: 'llm', pods: 3 }]);
  expect(() => loadCluster(TWO_SERVICES, { backends: backends(4) })).toThrow(/selects the same pods/);
});

test('the workloads behind one Service keep their own hardware, and number their pods together', async () => {
  const result = await runCluster(CANARY, {
    analyzer: 'none',
    expect: [
      { check: 'itl', percentile: 50, backend: 'canary', versus: { backend: 'stable' }, min: 2 },
      { check: 'itl', percentile: 50, pod: 'llm-3', versus: { backend: 'canary' }, min: 1, max: 1 },
      { check: 'weight', route: 'chat', backend: 'canary', min: 25, max: 25 },
      { check: 'ready-pods', backend: 'llm', min: 4, max: 4 },
    ],
  });
  expect(failuresOf(result)).toEqual([]);
  expect(podsAt(result)).toEqual(['llm-0', 'llm-1', 'llm-2', 'llm-3']);
});

test('an event or an override reaches one workload by its name, or all by the Service', async () => {
  const podsAfter = async (event) => podsAt(await runCluster(CANARY, { events: [{ at: '10s', ...event }] })).join(' ');
  expect(await podsAfter({ do: 'rollout', backend: 'canary' })).toBe('llm-0 llm-1 llm-2 llm-4');
  expect(await podsAfter({ do: 'rollout', backend: 'llm' })).toBe('llm-4 llm-5 llm-6 llm-7');
  expect(await podsAfter({ do: 'scale', backend: 'llm', pods: 2 })).toBe('llm-0 llm-3');
  expect(await podsAfter({ do: 'scale', backend: 'canary', pods: 2 })).toBe('llm-0 llm-1 llm-2 llm-3 llm-4');
  const backends = [
    { name: 'canary', maxRunning: 8 },
    { name: 'llm', pods: 6, maxRunning: 64 },
  ];
  expect(loadCluster(CANARY, { backends }).backends).toMatchObject([
    { pods: 5, profile: { maxRunning: 64 } },
    { pods: 1, profile: { maxRunning: 8 } },
  ]);
});

test('a slip in a selector fails the run for that cause, or is the only error where no workload can stand in', async () => {
  const slip = [deployment('llm', 2), service('llm', { app: 'lmm' }), route('chat', 'llm')];
  const changes = { backends: [{ name: 'llm', startupTime: '9s' }], events: [{ at: '9s', do: 'crash', pod: 'llm-0' }] };
  expect(failuresOf(await runCluster(slip, changes))).toEqual([
    expect.stringMatching(/^missing-service .* the Service llm selects no workload: no pod has app=lmm/),
  ]);
  const strangers = [deployment('a', 1), deployment('b', 1), ...slip.slice(1)];
  expect(() => loadCluster(strangers, changes)).toThrow(/^[^\n]*the Service llm selects no workload[^\n]*$/);
});

test('each rollout keeps the changes of those still in force, however many there are', () => {
  const events = Array.from({ length: 200 }, (_, at) => ({ at: `${at + 3}s`, do: 'rollout', backend: 'llm' }));
  events.unshift(
    { at: '1s', do: 'rollout', backend: 'llm', to: { maxRunning: 7 } },
    { at: '2s', until: '4s', do: 'rollout', backend: 'llm', to: { maxRunning: 9 } },
  );
  const scenario = loadCluster([deployment('llm', 1), route('chat', 'llm')], { duration: '5m', events });
  const batches = scenario.events.map(({ effects }) => effects.templates[0].profile.maxRunning);
  expect(batches).toEqual([7, 9, 9, ...Array(199).fill(7)]);
});

test.each([
  ['default', 5],
  [undefined, 5],
  ['staging', 1],
])('beside an autoscaler in the namespace %s, a Deployment with no replicas starts with %i', (namespace, pods) => {
  const scaler = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'llm', namespace },
    spec: { scaleTargetRef: { kind: 'Deployment', name: 'llm' }, minReplicas: 5, maxReplicas: 8 },
  };
  const { backends } = loadCluster([deployment('llm', undefined), service('llm'), route('chat', 'llm'), scaler]);
  expect(backends).toMatchObject([{ name: 'llm', pods }]);
});

const MODEL = 'meta-llama/Llama-3.1-8B-Instruct';
test.each([
  [{ args: [MODEL, '--served-model-name', 'chat', 'org/chat:v2', '--port', '8000'] }, {}, ['chat', 'org/chat:v2']],
  [{ args: [MODEL, '--served-model-name=chat'] }, {}, ['chat']],
  [{ args: ['--model', '/models/Llama-3.1-8B'] }, {}, ['/models/Llama-3.1-8B']],
  [{ image: 'nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8', args: [] }, {}, ['meta/llama-3.1-8b-instruct']],
  [{ args: [MODEL, '--served-model-name', 'chat'] }, { servedNames: ['own'] }, ['own']],
  [{}, { model: { like: 'llama-3.1-8b', servedName: 'own' } }, ['own']],
])('a server goes by the names that it is started with (%#)', (container, keys, names) => {
  const objects = [deployment('llm', 1, { container }), service('llm'), route('chat', 'llm')];
  const [{ modelName, modelAliases }] = loadCluster(objects, { backends: [{ name: 'llm', ...keys }] }).backends;
  expect([modelName, ...modelAliases]).toEqual(names);
});
