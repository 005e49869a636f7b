import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startController } from '../../analyzer/controller/controller.ts';
import { prometheusSource } from '../../analyzer/process/prometheus-source.ts';
import { startArrivals } from '../../harness/behaviour/load/arrivals.ts';
import { weightsOfRule } from '../../harness/model/recording.ts';
import { runScenario } from '../../harness/run/run-scenario.ts';
import { CONTROL } from '../../mocks/http/protocol.ts';
import { serveIngress } from '../../mocks/http/serve-ingress.ts';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { mean, sum } from '../../platform/numbers.ts';
import { processClock } from '../../platform/real-clock.ts';
import { putService } from '../../platform/testing/objects.ts';
import { load, sketch } from '../run-sketch.ts';
import { HOST, installLab, startRealServers } from './real-servers.ts';

const MAX_POINTS_APART = 5;
const SETTLED_MS = 70_000;

/** Steps are long, so that the servers need little of the processor, and a busy one adds little to a step. */
const PODS = Object.entries({ fast: 100, middle: 150, slow: 300 }).map(([service, base], at) => ({
  service,
  name: `${service}-0`,
  address: `127.0.0.${at + 2}`,
  profile: {
    version: 1,
    stepTimeMs: {
      base,
      perOutputToken: base / 200,
      perPromptToken: base / 2000,
      perContextToken: 0,
      perAttentionPair: 0,
    },
    maxStepTokens: 8192,
    maxRunning: 256,
    kvCacheTokens: 160_000,
  },
}));

const scenario = sketch(
  {
    version: 2,
    duration: '130s',
    assumptions: { scrapeInterval: '5s' },
    backends: PODS.map(({ service }) => ({ name: service, pods: 1, server: 'vllm-0.11', profile: `${service}.yaml` })),
    routes: [{ name: 'chat', backendRefs: PODS.map(({ service }) => ({ name: service })) }],
    // Many short requests, since the weights are as noisy as the counts that they rest on.
    load: [load({ rate: 12, promptTokens: 32, outputTokens: { min: 12, max: 20 } })],
  },
  Object.fromEntries(PODS.map(({ service, profile }) => [`${service}.yaml`, profile])),
);

/** Stands in for the pods' network: the ingress dials one port at each pod's address. */
function routePodAddresses(ports) {
  const { connect } = net;
  const spy = vi
    .spyOn(net, 'connect')
    .mockImplementation((to, ...rest) =>
      connect(ports.has(to.host) ? { ...to, host: HOST, port: ports.get(to.host) } : to, ...rest),
    );
  syncBuiltinESMExports();
  onTestFinished(() => spy.mockRestore());
}

/** Our ingress and our analyzer, on the scenario's own objects. */
async function startLoop({ prometheus, ports }) {
  const cluster = new MemoryCluster(processClock);
  for (const { service, name, address } of PODS) putService(cluster, service, { [name]: address });
  for (const object of scenario.objects) cluster.put(object);
  routePodAddresses(ports);

  const settings = { ...scenario.ingress, policy: 'analyzer', annotationDelayMs: scenario.world.annotationDelay };
  const listeners = [{ ...scenario.load[0].target, port: 0 }];
  const ingress = await serveIngress({ settings, listeners }, { host: HOST, port: 0, cluster });
  onTestFinished(() => ingress.close());

  const controller = startController({
    cluster,
    clock: processClock,
    settings: scenario.analyzerSettings,
    connect: () => prometheusSource(prometheus),
    log: ({ type, message }) => type === 'warning' && console.warn(message),
  });
  onTestFinished(() => controller.stop());
  return ingress;
}

async function complete(port, prompt, maxTokens) {
  const answer = await fetch(`http://${HOST}:${port}/v1/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ prompt, max_tokens: maxTokens, stream: true, stream_options: { include_usage: true } }),
  });
  return answer.text();
}

/** Sends the arrivals that `sim` gets, and returns each answer that is not whole. */
async function sendLoad(port, startMs, signal) {
  const arrivals = startArrivals(scenario.load[0], scenario.seed, 0);
  const faults = [];
  for (; arrivals.atMs < scenario.durationMs; arrivals.advance()) {
    const { atMs, promptTokens, outputTokens } = arrivals;
    await sleep(Math.max(0, startMs + atMs - processClock.nowMs()), undefined, { signal });
    // A token of its own, so that no prefix is cached.
    const prompt = Array(promptTokens).fill(100 + faults.length);
    const faultOf = (text) => (text.includes(`"completion_tokens":${outputTokens}`) ? [] : [text]);
    faults.push(complete(port, prompt, outputTokens).then(faultOf, (error) => [`${error}: ${error.cause}`]));
  }
  return (await Promise.all(faults)).flat();
}

/** The weights that the ingress held at each moment of `timeline`. */
async function heldWeights(ingress, startMs, timeline) {
  const log = await (await fetch(`http://${HOST}:${ingress.port}${CONTROL.log}`)).json();
  return timeline.map(({ atSeconds }) => {
    const { view } = log.findLast(({ view, atMs }) => view && atMs <= startMs + atSeconds * 1000);
    return { atSeconds, weights: Object.fromEntries(weightsOfRule(view.rules[0])) };
  });
}

function settledWeights(timeline) {
  const settled = timeline.filter(({ atSeconds }) => atSeconds * 1000 > SETTLED_MS);
  return PODS.map(({ name }) => mean(settled.map(({ weights }) => weights[name])));
}

/** In percent, by the servers' own counts. */
async function settledShares(query, startMs) {
  // The name depends on the format that Prometheus and vLLM agree on.
  const promql = `sum by (pod) (rate({__name__=~"vllm[:_]request_success_total"}[${scenario.durationMs - SETTLED_MS}ms]))`;
  const samples = await query(promql, startMs + scenario.durationMs);
  const rates = PODS.map(({ name }) => samples.find(({ labels }) => labels.pod === name)?.value);
  return rates.map((rate) => (100 * rate) / sum(rates));
}

const pointsApart = (these, those) => Math.max(...these.map((percent, at) => Math.abs(percent - those[at])));

beforeAll(installLab);

test('three real vLLM servers and a real Prometheus settle where the same pool does in sim', async ({ signal }) => {
  const { timeline } = (await runScenario(scenario)).result;
  const sim = settledWeights(timeline);
  const even = PODS.map(() => 100 / PODS.length);
  // Otherwise a loop that did nothing could pass.
  expect(pointsApart(sim, even)).toBeGreaterThan(2 * MAX_POINTS_APART);

  const servers = await startRealServers(PODS, scenario.world.scrapeInterval, signal);
  const ingress = await startLoop(servers);
  const startMs = processClock.nowMs();
  const faults = await sendLoad(ingress.listenerPorts[0], startMs, signal);
  const held = await heldWeights(ingress, startMs, timeline);
  const [real, served] = [settledWeights(held), await settledShares(servers.query, startMs)];

  const split = (percents) => percents.map((percent) => percent.toFixed(1)).join('/');
  const course = (entries) => entries.map(({ weights }) => Math.round(weights[PODS[0].name])).join(' ');
  console.info(
    `settled weights: sim ${split(sim)}, real ${split(real)}, served ${split(served)}\n` +
      `${PODS[0].name} in sim: ${course(timeline)}\n${PODS[0].name} on vLLM: ${course(held)}`,
  );
  expect(faults).toEqual([]);
  expect.soft(pointsApart(real, sim), 'weights, against sim').toBeLessThanOrEqual(MAX_POINTS_APART);
  expect.soft(pointsApart(served, real), 'requests served, against weights').toBeLessThanOrEqual(MAX_POINTS_APART);
});
