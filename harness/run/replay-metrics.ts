import { startController } from '../../analyzer/controller/controller.ts';
import type { MemberWeight } from '../../analyzer/decide/weigh.ts';
import { ANALYZER_API_VERSION, ANALYZER_KIND, analyzerSpec, scheduleMsOf } from '../../analyzer/spec.ts';
import { PORTS } from '../../mocks/http/protocol.ts';
import { Prometheus } from '../../mocks/prometheus/prometheus.ts';
import { hostAndPort } from '../../platform/address.ts';
import { splitOf } from '../../platform/annotations/split.ts';
import { ownScopeOf, WEIGHTS_ANNOTATION, writeWeights } from '../../platform/annotations/weights.ts';
import { groupOf, type KubeObject, namespaceOf } from '../../platform/cluster.ts';
import { valueAt } from '../../platform/json.ts';
import { type Member, nameOf, rulesOf } from '../../platform/members.ts';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { clamp, round } from '../../platform/numbers.ts';
import { isRouteKind, type RouteRef, routeId } from '../../platform/routes.ts';
import { VirtualTime } from '../../platform/virtual-time.ts';
import type { MetricsReplay, ReplayedRule } from '../../reports/run/metrics-replay.ts';
import { PodNumbers } from '../model/controllers.ts';
import { AddressBook, backendOf, servicesOf, slicesOf } from '../model/pods.ts';
import { RECORDED_SPAN_MS, type RecordedMetrics } from '../model/recorded-metrics.ts';
import type { Scenario } from '../model/scenario.ts';
import { ScriptQueries } from '../model/script-queries.ts';

/** Lets the real controller read recorded series through PromQL. It stands apart from the run, and has no traffic. */
export async function replayMetrics(scenario: Scenario, recorded: RecordedMetrics): Promise<MetricsReplay> {
  const rules: ReplayedRule[] = [];
  for (const route of scenario.objects) {
    const { kind, metadata } = route;
    if (!isRouteKind(kind)) continue;
    const ref = { kind, namespace: namespaceOf(route), name: metadata.name };
    rules.push(...(await replayRoute(scenario, recorded, ref, route)));
  }
  return { basis: recorded.basis, rules };
}

async function replayRoute(scenario: Scenario, recorded: RecordedMetrics, ref: RouteRef, route: KubeObject) {
  const time = new VirtualTime();
  const clock = time.clock('analyzer');
  const cluster = new MemoryCluster(clock);
  for (const object of endpointsOf(scenario)) cluster.put(object);
  const rules = rulesOf(route, cluster);
  const members = new Map(rules.flat().flatMap((backend) => backend.members.map((one) => [nameOf(one), one] as const)));
  const series = recorded.series.filter(({ pod }) => members.has(pod));
  if (series.length === 0) return [];

  const recordedRules = recorded.rules.filter((rule) => routeId(rule.route) === routeId(ref));
  const recordedOf = (index: number, member: Member) =>
    recordedRules.find(({ rule }) => rule === index)?.members.find(({ pod }) => pod === member.pod);
  // The metrics arose under the recorded weights, so the analyzer starts from those.
  const entries = rules.flatMap((rule, index) =>
    rule.flatMap((backend) =>
      backend.members.flatMap((member) => {
        const weight = recordedOf(index, member)?.weight ?? undefined;
        return weight === undefined ? [] : { key: backend.name, address: member.address, weight };
      }),
    ),
  );
  // Rules may share a backend.
  const distinct = [...new Map(entries.map((entry) => [`${entry.key} ${entry.address}`, entry])).values()];
  const annotations = entries.length > 0 ? { [WEIGHTS_ANNOTATION]: writeWeights(distinct, 'float') } : undefined;
  cluster.put({ ...route, metadata: { name: ref.name, namespace: ref.namespace, annotations } });

  const firstMs = series.reduce((least, { points }) => Math.min(least, points[0]?.[0] ?? 0), Infinity);
  const lastMs = series.reduce((most, { points }) => Math.max(most, points.at(-1)?.[0] ?? 0), 0);
  const metrics = series.map(({ metric }) => metric);
  const { resource, configMaps, scheduleMs, notes } = replayAnalyzer(scenario, ref, route, metrics, lastMs - firstMs);
  await time.runUntil(firstMs);
  for (const object of [...(configMaps ?? []), resource]) cluster.put(object);
  const prometheus = prometheusOf(series, members);
  const queries = new ScriptQueries();
  const scriptClock = { nowMs: () => Math.min(clock.nowMs(), lastMs) };
  const scripts =
    configMaps &&
    (await (
      await import('../environments/sim/sim-scripts.ts')
    ).startScripts({ prometheus, isUp: true }, scriptClock, [], queries));
  let weights: readonly MemberWeight[] = [];
  const controller = startController({
    cluster,
    clock,
    connect: () => async (promql, atMs) => prometheus.instant(promql, Math.min(atMs, lastMs)),
    log: (logged) => {
      const entry = scripts?.repeatable(logged) ?? logged;
      if (entry.type === 'decision') weights = entry.weights;
      else if (entry.code !== 'MetricsMissing' && !notes.includes(entry.message)) notes.push(entry.message);
    },
    settings: scenario.analyzerSettings,
    ...scripts?.ports,
  });
  try {
    await time.runUntil(firstMs + Math.ceil((lastMs - firstMs) / scheduleMs) * scheduleMs);
    await controller.stop();
  } finally {
    await scripts?.close();
  }
  for (const { query } of queries.list().filter(({ answered }) => answered === 0))
    notes.push(`The recorded metrics never answered the script's query ${query}`);

  const { kind, namespace, name } = ref;
  return rules.map((rule, index): ReplayedRule => {
    const split = splitOf(rule, weights, ownScopeOf(route) ?? scenario.analyzerSettings.annotation.scope);
    return {
      kind,
      namespace,
      route: name,
      rule: index,
      durationSeconds: Math.round((lastMs - firstMs) / 1000),
      notes,
      ...(scripts && { byScript: true }),
      members: split.map(({ member, written, share }) => ({
        pod: nameOf(member),
        recordedAs: recordedOf(index, member)?.name ?? null,
        recordedWeight: recordedOf(index, member)?.weight ?? null,
        recordedPercent: recordedOf(index, member)?.percent ?? null,
        replayedWeight: written ?? null,
        replayedPercent: round(100 * share, 2),
        reason: weights.find(({ address }) => address === member.address)?.reason ?? 'takes no traffic',
      })),
    };
  });
}

/** A Service and a slice for each backend, with the pods that it starts with. */
function endpointsOf({ backends, events }: Scenario): KubeObject[] {
  const unready = new Set(
    events.flatMap(({ effects, atMs, subject }) => (effects.makesUnready && atMs === 0 ? subject.pod : [])),
  );
  const addresses = new AddressBook(backends);
  const numbers = new Map(backends.map(({ name }) => [name, new PodNumbers()]));
  const pods = backends.flatMap((backend) =>
    (numbers.get(backend.name)?.take(0, backend.pods) ?? []).map((index) => {
      const place = { name: `${backend.name}-${index}`, backend, index };
      return { place, address: addresses.assign(place, false), isReady: !unready.has(place.name) };
    }),
  );
  return servicesOf(backends).flatMap((service) => {
    const own = pods.filter(({ place }) => place.backend.services.includes(service.metadata.name));
    return [service, ...slicesOf(service.metadata.name, namespaceOf(service), own)];
  });
}

/** Each series is a target of its own, since series of one pod need not share their times. */
export function prometheusOf(series: RecordedMetrics['series'], members: ReadonlyMap<string, Member>): Prometheus {
  const prometheus = new Prometheus({ retentionMs: 2 * RECORDED_SPAN_MS });
  for (const { pod, metric, labels, points } of series) {
    const { namespace = '', address = '' } = members.get(pod) ?? {};
    const instance = metric.startsWith('DCGM_') ? '' : hostAndPort(address, PORTS.model);
    const target = prometheus.addTarget({ job: backendOf(pod), namespace, pod, ...(instance && { instance }) });
    const families = [{ name: metric, type: 'gauge', help: '', series: [{ name: metric, labels }] }] as const;
    for (const [atMs, value] of points) target.record(atMs, { families, values: Float64Array.of(value) });
  }
  return prometheus;
}

const MIN_SCHEDULE_SECONDS = 10;

/** The scenario's analyzer for one route, changed only where a replay could not use it. `notes` says where. */
function replayAnalyzer(scenario: Scenario, ref: RouteRef, route: KubeObject, metrics: string[], spanMs: number) {
  const ownIn = (objects: readonly KubeObject[]) =>
    objects
      .flatMap((object) =>
        object.kind === ANALYZER_KIND ? { object, spec: analyzerSpec.safeParse(object.spec).data } : [],
      )
      .find(({ spec }) => spec?.applications.some((application) => routeId(application) === routeId(ref)));
  const { objects } = scenario.unpinned ?? scenario;
  const { object, spec: own } = ownIn(objects) ?? {};
  const custom = own?.script.type === 'custom' ? own.script.custom : undefined;
  const notes: string[] = [];

  let builtin = own?.script.type === 'builtin' ? own.script.builtin : undefined;
  if (!builtin && !custom) {
    const servers = metrics.filter((metric) => metric.endsWith('num_requests_running'));
    const server = servers.every((metric) => metric.startsWith('vllm:')) ? 'vLLM' : 'NIM';
    const hasGpus = metrics.some((metric) => metric.startsWith('DCGM_'));
    builtin = { name: 'LLMLoadMonitor', metricsSources: servers.length > 0 || !hasGpus ? [server] : [] };
    if (hasGpus) builtin.metricsSources.push('DCGM');
    notes.push(
      `The scenario has no analyzer for this route, so the built-in formula read ${builtin.metricsSources.join(' and ')}.`,
    );
  }

  const ownSeconds = own ? scheduleMsOf(own) / 1000 : MIN_SCHEDULE_SECONDS;
  const seconds = clamp(Math.floor(spanMs / 1000), MIN_SCHEDULE_SECONDS, ownSeconds);
  if (seconds < ownSeconds)
    notes.push(`The schedule of ${own?.schedule} is too long for the recorded metrics, so ${seconds}s was used.`);

  const resource: KubeObject = {
    apiVersion: ANALYZER_API_VERSION,
    kind: ANALYZER_KIND,
    metadata: {
      name: 'replay',
      namespace: object ? namespaceOf(object) : ref.namespace,
      annotations: route.metadata.annotations,
    },
    spec: {
      applications: [{ ...ref, group: groupOf(route) }],
      schedule: `${seconds}s`,
      dataSources: custom
        ? valueAt(object, 'spec', 'dataSources')
        : [{ name: 'recorded', endpoint: 'http://recorded.invalid' }],
      script: custom ? { type: 'custom', custom } : { type: 'builtin', builtin },
    },
  };
  if (custom) notes.push(`The script ${custom.configMapRef.key} gave the replayed weights.`);
  return {
    resource,
    configMaps: custom && objects.filter(({ kind }) => kind === 'ConfigMap'),
    scheduleMs: seconds * 1000,
    notes,
  };
}
