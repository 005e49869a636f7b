import { GPU_METRICS } from '../../../analyzer/metrics/gpu-metrics.ts';
import { FRONTEND_QUERY, SERVER_METRICS } from '../../../analyzer/metrics/server-metrics.ts';
import { DcgmExporter, type GpuState } from '../../../mocks/exporters/dcgm-exporter.ts';
import type { Exposition, SeriesNames } from '../../../mocks/exporters/exposition.ts';
import { Prometheus } from '../../../mocks/prometheus/prometheus.ts';
import { namesSelectedBy } from '../../../mocks/prometheus/promql/expression.ts';
import { lookbackMs, parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { type Cancel, type Clock, every } from '../../../platform/clock.ts';
import type { InstantQuery, Labels } from '../../../platform/metrics-query.ts';
import { GAUGE_QUERIES } from '../../model/charting.ts';
import { gpuPlacementOf, gpuTenancyOf } from '../../model/pods.ts';
import { type BackendPlan, hasCustomScript, type Scenario } from '../../model/scenario.ts';
import { type ScrapePlan, scrapesOf, targetOf } from '../../model/scrapes.ts';
import type { SimPod } from './sim-pod.ts';

/** An instant selector looks back this far. */
const MIN_RETENTION_MS = 5 * 60_000;
/** Nobody knows beforehand what a custom script will ask. */
const SCRIPT_RETENTION_MS = 60 * 60_000 + MIN_RETENTION_MS;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** The embedded Prometheus, its scrapes, and a DCGM exporter on each node. */
export class Monitoring {
  isUp = true;
  readonly prometheus: Prometheus;
  private readonly scrapes = new Map<SimPod, Cancel[]>();
  private readonly podsByNode = new Map<string, Set<SimPod>>();
  private targets = 0;
  private readonly seriesRead: SeriesNames;

  constructor(
    private readonly scenario: Scenario,
    private readonly clock: Clock,
    keepsEverything = false,
  ) {
    const queries = [
      ...scenario.expectations.flatMap(({ needs }) => needs.query ?? []),
      ...scenario.backends.flatMap(({ autoscaler }) => autoscaler?.metrics.map(({ query }) => query) ?? []),
    ].map((query) => parsePromql(query));
    const isOpenToAny = keepsEverything || hasCustomScript(scenario);
    const leastMs = isOpenToAny ? SCRIPT_RETENTION_MS : MIN_RETENTION_MS;
    const retentionMs = Math.max(leastMs, ...queries.map((query) => lookbackMs(query)));
    this.prometheus = new Prometheus({ retentionMs });
    const ownQueries = [FRONTEND_QUERY, ...GAUGE_QUERIES].map((query) => parsePromql(query));
    const names = isOpenToAny ? undefined : namesSelectedBy([...queries, ...ownQueries]);
    this.seriesRead = names && [...new Set([...SERVER_METRICS, ...GPU_METRICS, ...names])];
  }

  /** Relabelling can give any series any name. */
  seriesReadOf(backend: BackendPlan): SeriesNames {
    return scrapesOf(backend).some(({ metricRelabelings }) => metricRelabelings?.length) ? undefined : this.seriesRead;
  }

  readonly query: InstantQuery = async (promql, atMs) => {
    if (!this.isUp) throw new Error('Prometheus is down');
    return this.prometheus.instant(promql, atMs);
  };

  add(pod: SimPod): void {
    const { name, backend } = pod.place;
    const { node } = gpuPlacementOf(pod.place);
    const cancels = scrapesOf(backend).flatMap((scrape) => {
      const labels = targetOf(scrape, { name, address: pod.address, node });
      return labels ? this.scrape(labels, scrape, (nowMs) => pod.scrape(nowMs)) : [];
    });
    this.scrapes.set(pod, cancels);
    if (backend.dcgm) this.podsOn(node).add(pod);
  }

  remove(pod: SimPod): void {
    for (const cancel of this.scrapes.get(pod) ?? []) cancel();
    this.scrapes.delete(pod);
    this.podsByNode.get(gpuPlacementOf(pod.place).node)?.delete(pod);
  }

  private podsOn(node: string): Set<SimPod> {
    const known = this.podsByNode.get(node);
    if (known) return known;
    const pods = new Set<SimPod>();
    this.podsByNode.set(node, pods);

    const { dcgmInterval, dcgmNames, dcgmClockEvents, dcgmPodLabel } = this.scenario.world;
    const exporter = new DcgmExporter({
      hostname: node,
      names: dcgmNames,
      clockEvents: dcgmClockEvents,
      onlySeries: this.seriesRead,
    });
    every(this.clock, this.clock.nowMs(), dcgmInterval, () => {
      const nowMs = this.clock.nowMs();
      exporter.sample(
        nowMs,
        [...pods].flatMap((pod) => gpuReadingsOf(pod, nowMs)),
      );
    });
    const number = this.podsByNode.size;
    const instance = `10.243.${number >> 8}.${number & 255}:9400`;
    const labels = {
      job: 'dcgm-exporter',
      instance,
      namespace: 'gpu-operator',
      pod: `dcgm-exporter-${node}`,
      container: 'exporter',
    };
    this.scrape(labels, { honorLabels: dcgmPodLabel === 'pod' }, () => exporter.collect());
    return pods;
  }

  /** Like Prometheus, it spreads its targets over the interval. */
  private scrape(labels: Labels, plan: Partial<ScrapePlan>, read: (nowMs: number) => Exposition | undefined): Cancel {
    const { clock } = this;
    const scrapeInterval = plan.intervalMs ?? this.scenario.world.scrapeInterval;
    const target = this.prometheus.addTarget(labels, plan);
    const offsetMs = 1 + Math.floor(((++this.targets * GOLDEN_RATIO) % 1) * (scrapeInterval - 1));
    const cancel = every(clock, clock.nowMs() + offsetMs, scrapeInterval, () => {
      if (this.isUp) target.record(clock.nowMs(), read(clock.nowMs()));
    });
    return () => {
      cancel();
      target.remove(clock.nowMs());
    };
  }
}

function gpuReadingsOf(pod: SimPod, nowMs: number): GpuState[] {
  const { place, faults } = pod;
  const workloads = [{ pod: place.name, namespace: place.backend.namespace, container: 'server' }];
  const work = pod.gpuWork(nowMs);
  const { thermalSlowdown, xid } = faults;
  return gpuPlacementOf(place).gpus.map((index) => ({
    index,
    spec: place.backend.gpu,
    workloads,
    work,
    thermalSlowdown,
    xid,
    ...gpuTenancyOf(place),
  }));
}
