import { PORTS } from '../../mocks/http/protocol.ts';
import type { ScrapeOptions } from '../../mocks/prometheus/prometheus.ts';
import { type Relabeling, relabel } from '../../mocks/prometheus/relabel.ts';
import { hostAndPort } from '../../platform/address.ts';
import type { Labels } from '../../platform/metrics-query.ts';

/** One way in which Prometheus scrapes each pod of a workload. */
export interface ScrapePlan extends ScrapeOptions {
  /** What its pods have in common before `relabelings`: from discovery, and from Prometheus Operator. */
  readonly labels: Labels;
  readonly port: number;
  /** A monitor always has one. With none, it is `assumptions.scrapeInterval`. */
  readonly intervalMs?: number | undefined;
  readonly relabelings?: readonly Relabeling[] | undefined;
}

interface ScrapedWorkload {
  readonly name: string;
  readonly namespace: string;
  readonly serves?: unknown;
  readonly scrapes?: readonly ScrapePlan[] | undefined;
}

export const usualScrape = ({ name, namespace, serves }: ScrapedWorkload): ScrapePlan => ({
  labels: { job: name, namespace },
  port: serves ? PORTS.dynamoWorker : PORTS.model,
});

export const scrapesOf = (workload: ScrapedWorkload) => workload.scrapes ?? [usualScrape(workload)];

export const renames = ({ metricRelabelings = [] }: ScrapePlan) =>
  metricRelabelings.some(({ targetLabel }) => targetLabel === '__name__');

/** Stands for any pod, before there is one. */
export const SOME_POD = { name: 'pod-0', address: '10.244.0.2', node: 'node-0' };

/** A pod's labels after relabelling, with those that start with `__`. Undefined where it is dropped. */
export function targetOf(scrape: ScrapePlan, { name, address, node }: typeof SOME_POD): Labels | undefined {
  const own = {
    pod: name,
    __address__: hostAndPort(address, scrape.port),
    __meta_kubernetes_pod_name: name,
    __meta_kubernetes_pod_ip: address,
    __meta_kubernetes_pod_node_name: node,
    __meta_kubernetes_endpoint_node_name: node,
    __meta_kubernetes_endpoint_address_target_name: name,
  };
  const labels = relabel({ ...scrape.labels, ...own }, scrape.relabelings ?? []);
  return labels && { instance: labels.__address__ ?? '', ...labels };
}

/** The intervals at which a scenario's targets are scraped. */
export function scrapeIntervalsMs(workloads: readonly ScrapedWorkload[], usualMs: number): number[] {
  return [...new Set([usualMs, ...workloads.flatMap(scrapesOf).map(({ intervalMs }) => intervalMs ?? usualMs)])];
}
