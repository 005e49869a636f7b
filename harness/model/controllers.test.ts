import fc from 'fast-check';
import { describe, expect, it, test } from 'vitest';
import { deployment, podTemplate, preStop, probe, route, server, statefulSet } from '../../testing/manifests.ts';
import { livesOf, timesOf } from '../../testing/pod-lives.ts';
import { rolloutSteps } from '../../testing/rolled-out.ts';
import { DEFAULT_STRATEGY } from './rolling-update.ts';

test('by default the surge is a quarter rounded up, and the unavailable a quarter rounded down', async () => {
  expect((await rolloutSteps(10, DEFAULT_STRATEGY))[0]).toEqual([8, 5]);
  expect(await rolloutSteps(2, DEFAULT_STRATEGY)).toEqual([
    [2, 1],
    [1, 2],
    [0, 2],
  ]);
});

test('any rollout ends, and keeps within its limits', () =>
  fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 30 }), fc.nat(5), fc.nat(5), async (replicas, maxSurge, more) => {
      const maxUnavailable = more + Number(maxSurge === 0);
      const steps = await rolloutSteps(replicas, { maxSurge, maxUnavailable });
      expect(steps.at(-1)).toEqual([0, replicas]);
      for (const [readyNew, [old, next]] of steps.entries()) {
        expect(old + next).toBeLessThanOrEqual(replicas + maxSurge);
        expect(old + readyNew).toBeGreaterThanOrEqual(replicas - maxUnavailable);
      }
    }),
  ));

const loadsIn = (startupTime, name = 'llm') => ({ backends: [{ name, startupTime }] });
const event = (at, verb, fields) => ({ at, do: verb, ...(!fields?.pod && { backend: 'llm' }), ...fields });
const ROLLOUT = event('0s', 'rollout');
const run = (workload, ...events) => livesOf([workload], { ...loadsIn('1m'), events });
const lingers = { container: preStop(20) };

describe('a Deployment', () => {
  it('counts on a new pod only after minReadySeconds', async () => {
    const lives = await run(deployment('llm', 2, { spec: { minReadySeconds: 45 } }), ROLLOUT);
    expect(timesOf(lives, 'ended')).toBe('llm-1 at 105, llm-0 at 210');
  });

  it('with Recreate starts nothing until the old pods have ended', async () => {
    const lives = await run(deployment('llm', 2, { ...lingers, spec: { strategy: { type: 'Recreate' } } }), ROLLOUT);
    expect([timesOf(lives, 'unready'), timesOf(lives, 'ready')]).toEqual([
      'llm-0 at 0, llm-1 at 0',
      'llm-2 at 80, llm-3 at 80',
    ]);
  });

  it('that is paused scales, and does not roll out', async () => {
    const lives = await run(
      deployment('llm', 1, { spec: { paused: true } }),
      ROLLOUT,
      event('1m', 'scale', { pods: 2 }),
    );
    expect(lives.changes).toMatchObject(['started', 'ready'].map((what) => ({ pod: 'llm-1', isOld: true, what })));
    expect(lives.warnings).toEqual(['no-target']);
  });

  it('gives up unready pods first, and then those that have been ready for least long', async () => {
    const lives = await run(
      deployment('llm', 4),
      event('0s', 'replace', { pod: 'llm-0' }),
      event('90s', 'unready', { pod: 'llm-1' }),
      ...[3, 2, 1].map((pods) => event(`${5 - pods}m`, 'scale', { pods })),
    );
    expect(timesOf(lives, 'ended')).toBe('llm-0 at 0, llm-1 at 120, llm-0 at 180, llm-3 at 240');
  });
});

describe('a StatefulSet', () => {
  const set = (spec) => statefulSet('llm', 3, { ...lingers, spec });
  const PARALLEL = { podManagementPolicy: 'Parallel' };

  it.each([
    [{}, 5, 'ready', 'llm-3 at 60, llm-4 at 120'],
    [{ minReadySeconds: 15 }, 5, 'ready', 'llm-3 at 60, llm-4 at 135'],
    [PARALLEL, 5, 'ready', 'llm-3 at 60, llm-4 at 60'],
    [{}, 1, 'unready', 'llm-2 at 0, llm-1 at 20'],
    [PARALLEL, 1, 'unready', 'llm-1 at 0, llm-2 at 0'],
  ])('with %j scales to %i', async (spec, pods, what, times) => {
    expect(timesOf(await run(set(spec), event('0s', 'scale', { pods })), what)).toBe(times);
  });

  it.each([
    [{}, 'llm-2 at 80, llm-1 at 160, llm-0 at 240'],
    [PARALLEL, 'llm-2 at 80, llm-1 at 160, llm-0 at 240'],
    [{ updateStrategy: { rollingUpdate: { partition: 1 } } }, 'llm-2 at 80, llm-1 at 160'],
    [{ updateStrategy: { type: 'OnDelete' } }, ''],
  ])('with %j rolls out under the same names', async (spec, times) => {
    expect(timesOf(await run(set(spec), ROLLOUT), 'ready')).toBe(times);
  });

  it.each([
    [{ type: 'OnDelete' }, false],
    [{ rollingUpdate: { partition: 3 } }, true],
  ])('with %j makes a deleted pod again once it has ended', async (updateStrategy, isOld) => {
    const { changes } = await run(set({ updateStrategy }), ROLLOUT, event('1m', 'replace', { pod: 'llm-0' }));
    expect(changes.filter(({ what }) => what === 'started')).toMatchObject([{ pod: 'llm-0', isOld, seconds: 80 }]);
  });

  it('does nothing while a pod is unready', async () => {
    const lives = await run(
      set({}),
      event('0s', 'unready', { pod: 'llm-0', until: '2m' }),
      event('0s', 'scale', { pods: 4 }),
    );
    expect(timesOf(lives, 'started')).toBe('llm-3 at 120');
  });
});

describe('an operator', () => {
  const object = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'llm' }, spec });
  const { nodeSelector } = podTemplate({}).spec;
  const group = (rollingUpdateConfiguration) =>
    object('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', {
      replicas: 4,
      rolloutStrategy: { rollingUpdateConfiguration },
      leaderWorkerTemplate: { workerTemplate: podTemplate({ app: 'llm' }) },
    });

  it.each([
    [{}, 'llm-3 at 0, llm-2 at 60, llm-1 at 120, llm-0 at 180'],
    [{ maxUnavailable: 2, partition: 1 }, 'llm-2 at 0, llm-3 at 0, llm-1 at 60'],
    [
      { maxUnavailable: 0, maxSurge: 2 },
      'llm-4 at 0, llm-5 at 0, llm-2 at 60, llm-3 at 60, llm-0 at 120, llm-1 at 120',
    ],
  ])('rolls out a LeaderWorkerSet with %j', async (configuration, times) => {
    const lives = await run(group(configuration), ROLLOUT);
    expect(timesOf(lives, 'started')).toBe(times);
    const count = (what) => lives.changes.filter((change) => change.what === what).length;
    expect(count('ended'), 'no extra pod is left').toBe(count('started'));
  });

  it('starts the groups of a LeaderWorkerSet together', async () => {
    expect(timesOf(await run(group({}), event('0s', 'scale', { pods: 6 })), 'ready')).toBe('llm-4 at 60, llm-5 at 60');
  });

  const nim = (more) =>
    object('apps.nvidia.com/v1alpha1', 'NIMService', {
      image: { repository: 'nvcr.io/nim/meta/llama-3.1-8b-instruct', tag: '1.8' },
      ...{ replicas: 2, nodeSelector, resources: { limits: { 'nvidia.com/gpu': 1 } }, ...more },
    });

  it.each([
    [{}, '1s', 'llm-2 at 40, llm-3 at 80'],
    [{}, '25m', ''],
    [{ startupProbe: { enabled: false } }, '1s', 'llm-2 at 20, llm-3 at 40'],
    [{ startupProbe: { enabled: false } }, '1m', ''],
    [{ startupProbe: { probe: probe({ failureThreshold: 200 }, '/v1/health/ready') } }, '25m', 'llm-2 at 1500'],
  ])('never surges a NIMService with %j that loads for %s', async (more, startupTime, times) => {
    const lives = await livesOf([nim(more)], { duration: '30m', ...loadsIn(startupTime), events: [ROLLOUT] });
    expect(timesOf(lives, 'ready')).toBe(times);
    expect(timesOf(lives, 'unready')).toMatch(/^llm-1 at 0/);
    expect(lives.warnings).toEqual(times ? [] : [expect.stringMatching(/^cannot-start NIMService llm \w+Probe/)]);
  });

  it.each([
    [{}, 'llm-worker-1 at 0', 'llm-worker-0 at 130'],
    [{ 'nvidia.com/deployment-rolling-update-max-surge': '0' }, 'llm-worker-1 at 0', 'llm-worker-0 at 60'],
    [{ 'nvidia.com/deployment-strategy': 'Recreate' }, 'llm-worker-1 at 60', 'llm-worker-0 at 60'],
  ])('gives a Dynamo worker a minute to drain, and the strategy of %j', async (annotations, started, ended) => {
    const mainContainer = { command: ['python3', '-m', 'dynamo.vllm'], args: server().args };
    const Worker = { annotations, resources: { limits: { gpu: '1' } }, extraPodSpec: { nodeSelector, mainContainer } };
    const graph = object('nvidia.com/v1alpha1', 'DynamoGraphDeployment', { services: { Frontend: {}, Worker } });
    const changes = { ...loadsIn('65s', 'llm-worker'), events: [{ ...ROLLOUT, backend: 'llm-worker' }] };
    const lives = await livesOf([graph], changes, [route('chat', 'llm-frontend')]);
    expect([timesOf(lives, 'started'), timesOf(lives, 'ended'), ...lives.warnings]).toEqual([started, ended]);
  });
});

test('whatever befalls a workload, it ends with its replicas ready, and never holds more GPUs than there are', () => {
  const at = fc.nat(200);
  const befalls = fc.oneof(
    fc.record({ do: fc.constant('scale'), pods: fc.nat(5) }),
    fc.record({ do: fc.constant('rollout') }),
    fc.record({ do: fc.constantFrom('crash', 'replace', 'unready', 'hang'), pod: fc.constantFrom('llm-0', 'llm-2') }),
  );
  const container = { ...preStop(9), livenessProbe: probe({ initialDelaySeconds: 60 }) };
  const workloads = [
    deployment('llm', 3, { container, spec: { minReadySeconds: 5 } }),
    deployment('llm', 3, { container, spec: { strategy: { type: 'Recreate' } } }),
    statefulSet('llm', 3, { container }),
    statefulSet('llm', 3, { container, spec: { podManagementPolicy: 'Parallel' } }),
  ];
  const timed = fc.tuple(befalls, at, at).map(([fields, from, length]) => ({
    ...event(`${from}s`, fields.do, fields),
    ...{ until: `${from + length + 1}s`, ...(fields.do === 'hang' && { failsProbes: true }) },
  }));
  return fc.assert(
    fc.asyncProperty(fc.constantFrom(...workloads), fc.array(timed, { maxLength: 6 }), async (workload, events) => {
      const { changes, warnings } = await livesOf([workload], {
        duration: '30m',
        gpus: { h100: 4 },
        ...loadsIn('30s'),
        events,
      });
      const count = (what, until) => changes.slice(0, until).filter((change) => change.what === what).length;
      for (const until of changes.keys())
        expect(count('started', until + 1) - count('ended', until + 1)).toBeLessThan(2);
      // An ordered StatefulSet is stuck for good once a pod that it no longer wants has the GPU of one that it does.
      if (workload === workloads[2] && warnings.includes('cannot-start gpus.h100=4')) return;
      expect([count('ready'), count('started')]).toEqual([count('unready'), count('ended')]);
    }),
    { numRuns: 60 },
  );
});
