import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { serviceAccount } from '../../harness/environments/kind/manifests.ts';
import { groupBy } from '../../platform/grouping.ts';
import { watchCluster } from '../../platform/kube/kube-cluster.ts';
import { poll } from '../../platform/poll.ts';
import { testCluster } from '../kind/test-cluster.ts';
import { deployment, preStop, probe, quota, statefulSet, vllm } from '../manifests.ts';
import { livesOf } from '../pod-lives.ts';

/** A real cluster is never early. It takes a moment over each step, and those add up. */
const [EARLY_SECONDS, STEP_SECONDS] = [1.5, 5];
/** The node has plenty of the first, and two of the second, which stands in where a case gives `gpus`. */
const [GPU, SCARCE_GPU] = ['nvidia.com/gpu', 'weighbridge.invalid/gpu'];

/** It listens once it has loaded, stops answering after `/hang`, and takes SIGTERM as a busy vLLM does. */
const SERVER = `
const [loadSeconds, drainSeconds] = process.argv.slice(1).map(Number);
let isHung = false;
const server = require('http').createServer(({ url }, response) => {
  if (!isHung) response.end();
  isHung ||= url === '/hang';
});
setTimeout(() => server.listen(8000), 1000 * loadSeconds);
process.on('SIGTERM', () => setTimeout(process.exit, 1000 * drainSeconds));`;

const quick = (container = {}) => ({ container: { readinessProbe: probe({ periodSeconds: 1 }), ...container } });
const scale = (at, pods) => ({ at, do: 'scale', backend: 'llm', pods });
const rollout = { at: 0, do: 'rollout', backend: 'llm' };
const hang = (at, pod) => ({ at, do: 'hang', pod, failsProbes: true });
const lingers = quick(preStop(7));

/** Each has a workload, how long its new servers load, its events, and for how long it is watched. */
const CASES = {
  'a start-up probe that kills a slow loader, with back-off': {
    workload: deployment('llm', 0, quick({ startupProbe: probe({ periodSeconds: 2 }) })),
    ...{ load: 60, events: [scale(0, 1)], seconds: 30 },
    // After a back-off the kubelet looks again only every 10s to 15s.
    lastStepSeconds: 17,
  },
  "a StatefulSet's order": {
    workload: statefulSet('llm', 1, lingers),
    ...{ load: 7, events: [scale(0, 3), scale(24, 1)], seconds: 39 },
  },
  'a partition': {
    workload: statefulSet('llm', 3, {
      ...quick(),
      spec: { podManagementPolicy: 'Parallel', updateStrategy: { rollingUpdate: { partition: 1 } } },
    }),
    ...{ load: 7, events: [rollout], seconds: 22 },
  },
  'the order of a scale-down': {
    workload: deployment('llm', 2, quick()),
    ...{ load: 0, events: [scale(4, 3), hang(9, 'llm-0'), scale(16, 2), scale(18, 1)], seconds: 20 },
  },
  'a rollout that waits for a GPU': {
    workload: deployment('llm', 2, { ...lingers, spec: { strategy: { rollingUpdate: { maxUnavailable: 1 } } } }),
    ...{ load: 3, gpus: { h100: 2 }, events: [rollout], seconds: 21 },
  },
  'Recreate, a hook and the grace period': {
    workload: deployment('llm', 1, {
      ...quick({ ...vllm('--shutdown-timeout=60'), lifecycle: { preStop: { exec: { command: ['sleep', '7'] } } } }),
      ...{ pod: { terminationGracePeriodSeconds: 14 }, spec: { strategy: { type: 'Recreate' } } },
    }),
    ...{ load: 0, events: [rollout], seconds: 16 },
  },
  'a delay, successes and minReadySeconds': {
    workload: deployment('llm', 1, {
      container: { readinessProbe: probe({ initialDelaySeconds: 6, periodSeconds: 3, successThreshold: 3 }) },
      spec: { minReadySeconds: 7 },
    }),
    ...{ load: 0, events: [rollout], seconds: 20 },
  },
  'a liveness probe that restarts a hung server': {
    workload: deployment(
      'llm',
      1,
      quick({ ...preStop(7), livenessProbe: probe({ periodSeconds: 2, failureThreshold: 4 }) }),
    ),
    // A server that loaded at once could answer a probe that was meant for the one before it.
    ...{ load: 3, events: [hang(0, 'llm-0')], seconds: 20 },
  },
  'OnDelete, and a drain': {
    workload: statefulSet('llm', 2, {
      ...quick(vllm('--shutdown-timeout=7')),
      spec: { updateStrategy: { type: 'OnDelete' } },
    }),
    ...{ load: 0, events: [rollout, { at: 2, do: 'replace', pod: 'llm-0' }], seconds: 11 },
  },
  'a paused Deployment with no probe, under a quota': {
    workload: deployment('llm', 1, { container: { readinessProbe: undefined }, spec: { paused: true } }),
    hard: { 'requests.nvidia.com/gpu': '3', 'limits.nvidia.com/gpu': '1' },
    ...{ load: 60, events: [rollout, scale(1, 4)], seconds: 6 },
  },
};

let cluster: Awaited<ReturnType<typeof testCluster>>;
const setCapacity = async (capacity) =>
  cluster.api.patch((await cluster.api.list('v1', 'Node'))[0], { status: { capacity } }, 'status');

const cases = Object.entries(CASES).map(([title, each], index) => ({
  ...{ title, ...each, namespace: `life-${process.pid}-${index}` },
  quotas: each.hard ? [quota(each.hard)] : [],
}));
const namespaceOf = ({ namespace }) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });

// Starting pods takes a slow machine's whole processor, so nothing is timed until all the first ones are ready.
beforeAll(async () => {
  cluster = await testCluster();
  await setCapacity({ [GPU]: '100', [SCARCE_GPU]: '2' });
  await Promise.all(cases.map(prepare));
});

afterAll(async () => {
  await Promise.all(cases.map((each) => cluster.api.delete(namespaceOf(each))));
  await setCapacity({ [GPU]: null, [SCARCE_GPU]: null });
});

async function prepare(given) {
  const [{ api }, { namespace, quotas }] = [cluster, given];
  await api.apply(namespaceOf(given));
  await api.apply(serviceAccount('default', namespace));
  for (const each of quotas) await api.apply({ ...each, metadata: { name: 'team', namespace } });
  const object = runnable(given, 'old');
  // A Deployment that is paused from the first makes no pods.
  await api.apply({ ...object, spec: { ...object.spec, paused: undefined } });
  const isAvailable = async () => {
    const { observedGeneration, availableReplicas = 0 } = (await api.get('apps/v1', object.kind, namespace, 'llm'))
      .status;
    return (observedGeneration && availableReplicas === object.spec.replicas) || undefined;
  };
  if (!(await poll(isAvailable, { timeoutMs: 180_000, everyMs: 500 }))) throw new Error(`${given.title} did not start`);
  await api.apply(object);
}

/** The same workload, with a stand-in for its server. */
function runnable({ workload, load, gpus, namespace }, release) {
  const { metadata, spec } = workload.spec.template;
  const [{ args, ...container }] = spec.containers;
  const drain = /--shutdown-timeout=(\d+)/.exec(args.join(' '))?.[1] ?? '0';
  const standIn = {
    ...container,
    ...{ image: cluster.images.weighbridge, imagePullPolicy: 'Never' },
    command: ['node', '-e', SERVER, String(load), drain],
    resources: { limits: { [gpus ? SCARCE_GPU : GPU]: 1 } },
  };
  const template = {
    metadata: { labels: { ...metadata.labels, release } },
    spec: { ...spec, nodeSelector: undefined, automountServiceAccountToken: false, containers: [standIn] },
  };
  return { ...workload, metadata: { name: 'llm', namespace }, spec: { ...workload.spec, template } };
}

const isReady = (pod) =>
  !pod.metadata.deletionTimestamp &&
  (pod.status.conditions ?? []).some(({ type, status }) => type === 'Ready' && status === 'True');

/** As `livesOf` gives them. `names` has our names for the first pods of a Deployment. */
function follow(watched, names) {
  const [changes, startMs] = [[], Date.now()];
  const stateOf = (pod) => {
    const { state, restartCount = 0 } = pod.status.containerStatuses?.[0] ?? {};
    return { isReady: isReady(pod), run: state?.running ? restartCount : undefined };
  };
  const known = new Map(watched.list('Pod').map((pod) => [pod.metadata.uid, stateOf(pod)]));
  const firsts = new Set(known.keys());
  watched.watch((pod) => {
    const { name, namespace, uid, labels } = pod.metadata;
    const [before = { isReady: false }, now] = [known.get(uid), stateOf(pod)];
    const who = { pod: names.get(name) ?? name, isFirst: firsts.has(uid), isOld: labels.release === 'old' };
    const see = (what) => changes.push({ ...who, what, seconds: (Date.now() - startMs) / 1000 });
    if (now.run !== undefined && now.run !== before.run) see(now.run > 0 ? 'restarted' : 'started');
    if (now.isReady !== before.isReady) see(now.isReady ? 'ready' : 'unready');
    if (watched.get('Pod', namespace, name)?.metadata.uid !== uid) see('ended');
    known.set(uid, { ...now, run: now.run ?? before.run });
  });
  return { changes, until: (seconds) => sleep(startMs + 1000 * seconds - Date.now()) };
}

describe.concurrent('the real controllers and kubelet do what we do, and when', () => {
  it.for(cases)('$title', async (given, { expect, onTestFinished }) => {
    const { workload, load, events, seconds, gpus, quotas, namespace } = given;
    const { changes: ours } = await livesOf([workload, ...quotas], {
      ...{ duration: `${seconds}s`, gpus, backends: [{ name: 'llm', startupTime: `${load}s` }] },
      events: events.map((event) => ({ ...event, at: `${event.at}s` })),
    });

    const { api, config } = cluster;
    const watched = await watchCluster(config, { kinds: ['Pod'], namespaces: [namespace], onError: console.error });
    onTestFinished(() => watched.close());
    const object = runnable(given, 'new');
    const firsts = watched.list('Pod').toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name));
    const { changes, until } = follow(watched, new Map(firsts.map((pod, at) => [pod.metadata.name, `llm-${at}`])));
    for (const event of events) {
      const pod = firsts[Number(event.pod?.slice(-1))];
      await until(event.at);
      if (event.do === 'scale') await api.patch(object, { spec: { replicas: event.pods } });
      if (event.do === 'rollout') await api.patch(object, { spec: { template: object.spec.template } });
      if (event.do === 'replace') await api.delete(pod);
      if (event.do === 'hang')
        await api.text(`/api/v1/namespaces/${namespace}/pods/${pod.metadata.name}:8000/proxy/hang`);
    }
    await until(seconds);
    await expect.poll(() => changes.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(ours.length);

    // Of a Deployment's pods that are alike, either may go first.
    const isNamed = (pod) => workload.kind === 'StatefulSet' || events.some((event) => event.pod === pod);
    const keyOf = ({ pod, isFirst, isOld, what }) =>
      `${isNamed(pod) ? pod : 'a pod'}, ${isFirst ? 'first' : 'later'} and ${isOld ? 'old' : 'new'}: ${what}`;
    const shown = (all) => all.map((change) => `${change.seconds.toFixed(1)} ${keyOf(change)}`).join('\n');
    const both = `ours:\n${shown(ours)}\nreal:\n${shown(changes)}\n`;
    expect(changes.map(keyOf).sort(), both).toEqual(ours.map(keyOf).sort());
    const real = groupBy(changes, keyOf);
    let lateness = 0;
    for (const change of ours) {
      const late = real.get(keyOf(change)).shift().seconds - change.seconds;
      expect(late, both).toBeGreaterThan(-EARLY_SECONDS);
      expect(late, both).toBeLessThan(lateness + ((change === ours.at(-1) && given.lastStepSeconds) || STEP_SECONDS));
      lateness = Math.max(lateness, late);
    }
  });
});
