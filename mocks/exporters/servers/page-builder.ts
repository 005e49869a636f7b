import type { Labels } from '../../../platform/metrics-query.ts';
import type { Histogram } from '../../server/histogram.ts';
import { MODELS } from '../../server/models.ts';
import { BLOCK_TOKENS } from '../../server/prefix.ts';
import { EngineStats, type LatencyBounds, type ServerStats } from '../../server/stats.ts';
import { hasBuckets, renderBound } from '../exposition.ts';
import type { Quantity } from './quantities.ts';
import type { EngineGauges, SeriesGroup, ServerFacts, ServerMetric } from './server-flavour.ts';

export interface PageStyle {
  readonly prefix: string;
  /** One series for each engine. Without it, one series holds them all. */
  readonly engineLabel?: boolean;
  /** A `_created` gauge beside every counter and histogram. */
  readonly createdSeries?: boolean;
  /** Histograms and finish reasons have no series until they have counted something. */
  readonly lateSeries?: boolean;
  readonly latencyBounds?: LatencyBounds;
  /** In place of `model_name`, on every series. */
  readonly labels?: Labels;
}

/** The engines behind one series. */
interface Scope {
  readonly labels: Labels;
  readonly engines: readonly number[];
}

/** A count of the whole server's, outside its engines. */
export interface ServerCount {
  readonly labels: Labels;
  /** Whether it has no series while it is zero. */
  readonly isLate?: boolean;
  read(stats: ServerStats): number;
}

/** Lists a server's metrics the way that Python's Prometheus client lays them out. */
export class PageBuilder {
  readonly metrics: ServerMetric[] = [];
  /** For histograms of a request's tokens: 1, 2, 5, 10 and so on, up to the model's context. */
  readonly tokenBounds: readonly number[];
  private readonly scopes: readonly Scope[];

  constructor(
    private readonly facts: ServerFacts,
    private readonly style: PageStyle,
  ) {
    const { modelName, contextTokens = MODELS['llama-3.1-8b'].contextTokens } = facts;
    const engines = Array.from({ length: facts.engines }, (_, index) => index);
    this.tokenBounds = new EngineStats().requestPromptTokens.bounds.filter((bound) => bound <= contextTokens);
    this.scopes = style.engineLabel
      ? engines.map((engine) => ({ labels: { engine: String(engine), model_name: modelName }, engines: [engine] }))
      : [{ labels: style.labels ?? { model_name: modelName }, engines }];
  }

  /** Further quantities are further series of the family, with labels of their own. */
  gauge(shortName: string, ...quantities: Quantity<EngineGauges>[]): void {
    const name = this.style.prefix + shortName;
    const groups = this.scopes.flatMap(({ labels, engines }) =>
      quantities.map(({ labels: own, read, isRatio }) => {
        const divisor = isRatio ? engines.length : 1;
        return singleSeries(name, { ...labels, ...own }, (_, gauges) => sumOver(gauges, engines, read) / divisor);
      }),
    );
    this.metrics.push({ name, type: 'gauge', help: quantities[0]?.help ?? '', groups });
  }

  counter(shortName: string, ...quantities: (Quantity<EngineStats> & Pick<ServerCount, 'isLate'>)[]): void {
    const counts = this.scopes.flatMap(({ labels, engines }) =>
      quantities.map(({ labels: own, isLate, read }) => ({
        labels: { ...labels, ...own },
        isLate,
        read: (stats: ServerStats) => sumOver(stats.engines, engines, read),
      })),
    );
    this.serverCounter(this.style.prefix + shortName, quantities[0]?.help ?? '', counts);
  }

  /**
   * Every request asks for the tokens that it gets, so those that complete end by `length`.
   * Real vLLM does not count a client that hangs up, not even under `abort`.
   */
  finishCounter(shortName: string, reasons: readonly string[]): void {
    const byReason = reasons.map((reason) => ({
      help: 'Requests that have ended, by the reason.',
      labels: { finished_reason: reason },
      isLate: this.style.lateSeries,
      read: (engine: EngineStats) => (reason === 'length' ? engine.completedRequests : 0),
    }));
    this.counter(shortName, ...byReason);
  }

  serverCounter(name: string, help: string, counts: readonly ServerCount[]): void {
    const groups = counts.map(({ labels, isLate, read }) => ({
      ...singleSeries(name, labels, read),
      isServed: isLate ? (stats: ServerStats) => read(stats) > 0 : undefined,
    }));
    this.metrics.push({ name, type: 'counter', help, groups });
    this.addCreated(name.replace(/_total$/, ''), groups);
  }

  /** `bounds` is a subset of the bounds that the engines keep, and all of them by default. */
  histogram(
    shortName: string,
    { help, read, labels: own }: Quantity<EngineStats, Histogram>,
    bounds?: readonly number[],
  ): void {
    const name = this.style.prefix + shortName;
    const keptBounds = read(new EngineStats(this.style.latencyBounds)).bounds;
    const servedBounds = hasBuckets(this.facts.onlySeries) ? [...(bounds ?? keptBounds), Infinity] : [];
    const lastBuckets = servedBounds.map((bound) => [...keptBounds, Infinity].indexOf(bound));
    if (lastBuckets.includes(-1)) throw new Error(`${name} has a bucket bound that the engines do not keep`);
    const groups = this.scopes.map(
      ({ labels, engines }): SeriesGroup => ({
        series: [
          ...servedBounds.map((bound) => seriesOf(`${name}_bucket`, { ...labels, ...own, le: renderBound(bound) })),
          ...['count', 'sum'].map((end) => seriesOf(`${name}_${end}`, { ...labels, ...own })),
        ],
        isServed: this.style.lateSeries
          ? (stats) => sumOver(stats.engines, engines, (engine) => read(engine).count) > 0
          : undefined,
        write(values, start, stats) {
          for (const engine of engines)
            addHistogram(values, start, read(stats.engines[engine] as EngineStats), lastBuckets);
        },
      }),
    );
    this.metrics.push({ name, type: 'histogram', help, groups });
    this.addCreated(name, groups);
  }

  /** vLLM's settings for the KV cache, as labels of a constant 1. */
  cacheSettings(settings: Labels): void {
    const name = `${this.style.prefix}cache_config_info`;
    const { memory, prefixCaching, window } = this.facts;
    const shared = {
      block_size: String(BLOCK_TOKENS),
      cache_dtype: memory?.kvCachePrecision === 'fp8' ? 'fp8' : 'auto',
      enable_prefix_caching: prefixCaching ? 'True' : 'False',
      cpu_kvcache_space_bytes: 'None',
      gpu_memory_utilization: String(memory?.fraction ?? 0.9),
      num_cpu_blocks: 'None',
      num_gpu_blocks: String(Math.floor(this.facts.kvCacheTokens / BLOCK_TOKENS)),
      num_gpu_blocks_override: 'None',
      sliding_window: window?.share ? String(window.tokens) : 'None',
      ...settings,
    };
    const groups = this.scopes.map(({ labels: { engine } }) =>
      singleSeries(name, engine === undefined ? shared : { ...shared, engine }, () => 1),
    );
    this.metrics.push({ name, type: 'gauge', help: 'How the KV cache is set up, in its labels.', groups });
  }

  private addCreated(stem: string, counted: readonly SeriesGroup[]): void {
    if (!this.style.createdSeries) return;
    const name = `${stem}_created`;
    const groups = counted.map(({ series, isServed }) => ({
      ...singleSeries(name, series.at(-1)?.labels ?? {}, (stats) => stats.startedAtMs / 1000),
      isServed,
    }));
    this.metrics.push({ name, type: 'gauge', help: `When ${stem} began to count, in Unix seconds.`, groups });
  }
}

function sumOver<Engine>(all: readonly Engine[], chosen: readonly number[], read: (engine: Engine) => number): number {
  let sum = 0;
  for (const index of chosen) sum += read(all[index] as Engine);
  return sum;
}

function addHistogram(values: Float64Array, start: number, histogram: Histogram, lastBuckets: readonly number[]): void {
  const { counts } = histogram;
  let position = start;
  let bucket = 0;
  let cumulative = 0;
  for (const lastBucket of lastBuckets) {
    while (bucket <= lastBucket) cumulative += counts[bucket++] as number;
    (values[position++] as number) += cumulative;
  }
  (values[position] as number) += histogram.count;
  (values[position + 1] as number) += histogram.sum;
}

function singleSeries(
  name: string,
  labels: Labels,
  read: (stats: ServerStats, gauges: readonly EngineGauges[]) => number,
): SeriesGroup {
  return {
    series: [seriesOf(name, labels)],
    write(values, start, stats, gauges) {
      values[start] = read(stats, gauges);
    },
  };
}

function seriesOf(name: string, labels: Labels) {
  return { name, labels: Object.fromEntries(Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1))) };
}
