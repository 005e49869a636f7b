import type { EngineKind, EngineSettings } from '../../server/engine-traits.ts';
import type { PodShape, ServerProfile } from '../../server/profile.ts';
import type { EngineStats, LatencyBounds, ServerStats } from '../../server/stats.ts';
import type { MetricFamily, Series, SeriesNames } from '../exposition.ts';

/** What a server knows about itself from the start. */
export interface ServerFacts
  extends Pick<
    ServerProfile,
    'engines' | 'kvCacheTokens' | 'maxRunning' | 'prefixCaching' | 'memory' | 'window' | 'speculative'
  > {
  readonly modelName: string;
  /** Sets the last bucket of the token histograms. Llama 3.1's by default. */
  readonly contextTokens?: number;
  readonly isDynamoWorker?: boolean | undefined;
  /** The families that it leaves off its page. */
  readonly omitMetrics?: readonly string[] | undefined;
  readonly onlySeries?: SeriesNames;
}

/** The values of one engine that `freeze-metrics` holds still. */
export interface EngineGauges extends Readonly<Pick<EngineStats, 'running' | 'waiting' | 'kvCacheUsage'>> {
  readonly cacheHitRate: number;
  readonly promptTokensPerSecond: number;
  readonly generatedTokensPerSecond: number;
}

/** Series that come and go together, such as the buckets, count and sum of one engine's histogram. */
export interface SeriesGroup {
  readonly series: readonly Series[];
  /** Absent where the series are served from the start. */
  readonly isServed?: (stats: ServerStats) => boolean;
  /** Puts one value for each series into `values`, which holds zeros from `start` on. */
  write(values: Float64Array, start: number, stats: ServerStats, gauges: readonly EngineGauges[]): void;
}

export interface ServerMetric extends Omit<MetricFamily, 'series'> {
  readonly groups: readonly SeriesGroup[];
}

/** One kind and release of model server. */
export interface ServerFlavour {
  readonly description: string;
  /** A typical image, without its registry. */
  readonly image: string;
  /** What its images have in their names. Of several flavours that match, the longest match wins. */
  readonly imagePattern: RegExp;
  readonly engine: EngineKind;
  /** Where this release's defaults are not those of its engine today. */
  readonly defaults?: Partial<EngineSettings> & Pick<PodShape, 'reserveFullPrompt'>;
  readonly latencyBounds?: LatencyBounds;
  /** How long it goes on with its requests after SIGTERM, unless it is told otherwise. */
  readonly drainMs: number;
  readonly metricsPath: string;
  /** The metric source of an F5BigAnalyzer that is meant for it. */
  readonly source: 'NIM' | 'vLLM';
  metrics(facts: ServerFacts): ServerMetric[];
}
