import { graphsOf } from '../../platform/dynamo.ts';
import { type Member, readyMemberOf } from '../../platform/members.ts';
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

/** Asks Prometheus once for each source. A failed query gives no metrics, and its cause in `failure`. */
export async function observe(spec: AnalyzerSpec, ports: Ports, nowMs: number) {
  const sources = sourcesOf(spec);
  const isCustom = spec.script.type === 'custom';
  const serverSource = sources.find((source) => source !== 'DCGM');
  const dataSource = dataSourcesOf(spec).find(({ type }) => type === 'prometheus');
  let failure = dataSource ? undefined : 'spec.dataSources holds no Prometheus source';

  const ask = async (promql: string) => {
    try {
      return dataSource ? await ports.connect(dataSource)(promql, nowMs) : [];
    } catch (error) {
      failure = `data source "${dataSource?.name}" failed: ${messageOf(error)}`;
      return [];
    }
  };
  const graphs = graphsOf(ports.cluster.list('Pod'));
  const [frontends, servers, gpus] = await Promise.all([
    serverSource && graphs.size > 0
      ? ask(FRONTEND_QUERY).then((samples) => readServers('frontend', samples))
      : undefined,
    serverSource &&
      ask(serverQuery(serverSource)).then((samples) => readServers(isCustom ? 'NIM or vLLM' : serverSource, samples)),
    sources.includes('DCGM') ? ask(GPU_QUERY).then((samples) => readGpus(samples, nowMs)) : undefined,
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
