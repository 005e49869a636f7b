import type { Member } from '../platform/members.ts';
import { messageOf } from '../platform/problems.ts';
import type { Observation } from './decide/track.ts';
import { GPU_QUERY, readGpus } from './metrics/gpu-metrics.ts';
import { readServers, serverQuery } from './metrics/server-metrics.ts';
import type { Ports } from './ports.ts';
import { type AnalyzerSpec, dataSourcesOf } from './spec.ts';

/** Asks Prometheus once for each source. A failed query gives no metrics, and its cause in `failure`. */
export async function observe(spec: AnalyzerSpec, ports: Ports, nowMs: number) {
  const sources = spec.script.builtin?.metricsSources ?? [];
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
  const [servers, gpus] = await Promise.all([
    serverSource && ask(serverQuery(serverSource)).then((samples) => readServers(serverSource, samples)),
    sources.includes('DCGM') ? ask(GPU_QUERY).then((samples) => readGpus(samples, nowMs)) : undefined,
  ]);
  const observationOf = (member: Member): Observation => ({ server: servers?.(member), gpu: gpus?.(member) });
  return { observationOf, failure };
}
