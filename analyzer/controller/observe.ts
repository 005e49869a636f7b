import { graphsOf } from '../../platform/dynamo.ts';
import { memoize } from '../../platform/grouping.ts';
import { type Member, readyMemberOf } from '../../platform/members.ts';
import type { InstantQuery, Sample } from '../../platform/metrics-query.ts';
import { messageOf } from '../../platform/problems.ts';
import type { Observation } from '../decide/track.ts';
import { GPU_QUERY, readGpus } from '../metrics/gpu-metrics.ts';
import { FRONTEND_QUERY, readServers, serverQuery } from '../metrics/server-metrics.ts';
import type { Ports } from '../ports/ports.ts';
import { type AnalyzerSpec, dataSourcesOf, type MetricsSource } from '../spec.ts';

/** Beside a custom script only the ladder needs metrics. The query for NIM also finds vLLM's. */
function sourcesOf({ script }: AnalyzerSpec): readonly MetricsSource[] {
  if (script.type === 'custom') return script.dynamicCapacityReduction.enabled ? ['NIM'] : [];
  return script.builtin?.metricsSources ?? [];
}

const latestOf = memoize((_: InstantQuery) => new Map<string, { atMs: number; readings: Promise<unknown> }>());

/** A query is about every pod, so the analyzers whose cycles fall at one instant share it. */
function shared<Readings>(query: InstantQuery, name: string, atMs: number, ask: () => Promise<Readings>) {
  const latest = latestOf(query);
  if (latest.get(name)?.atMs !== atMs) latest.set(name, { atMs, readings: ask() });
  return latest.get(name)?.readings as Promise<Readings>;
}

const graphsAmong = memoize(graphsOf);

/** Asks Prometheus once for each source. A failed query gives no metrics, and its cause in `failure`. */
export async function observe(spec: AnalyzerSpec, ports: Ports, nowMs: number) {
  const sources = sourcesOf(spec);
  const isCustom = spec.script.type === 'custom';
  const serverSource = sources.find((source) => source !== 'DCGM');
  const dataSource = dataSourcesOf(spec).find(({ type }) => type === 'prometheus');
  let failure = dataSource ? undefined : 'spec.dataSources holds no Prometheus source';

  const ask = async <Readings>(name: string, promql: string, read: (samples: readonly Sample[]) => Readings) => {
    try {
      const query = dataSource && ports.connect(dataSource);
      return query ? await shared(query, name, nowMs, () => query(promql, nowMs).then(read)) : read([]);
    } catch (error) {
      failure = `data source "${dataSource?.name}" failed: ${messageOf(error)}`;
      return read([]);
    }
  };
  const askServers = (name: string, promql: string) => ask(name, promql, (samples) => readServers(name, samples));
  const graphs = graphsAmong(ports.cluster.list('Pod'));
  const [frontends, servers, gpus] = await Promise.all([
    serverSource && graphs.size > 0 ? askServers('frontend', FRONTEND_QUERY) : undefined,
    serverSource && askServers(isCustom ? 'NIM or vLLM' : serverSource, serverQuery(serverSource)),
    sources.includes('DCGM') ? ask('DCGM', GPU_QUERY, (samples) => readGpus(samples, nowMs)) : undefined,
  ]);
  const observationOf = (member: Member): Observation => {
    const graph = graphs.get(`${member.namespace}/${member.pod}`);
    if (!graph || !frontends) return { server: servers?.(member), gpu: gpus?.(member) };
    const [decode, prefill] = [graph.decode.flatMap(readyMemberOf), graph.prefill.flatMap(readyMemberOf)];
    const frontendCount = Math.max(1, graph.frontend.flatMap(readyMemberOf).length);
    return { server: frontends(member), graph: { decode, prefill, frontends: frontendCount } };
  };
  return { observationOf, failure };
}
