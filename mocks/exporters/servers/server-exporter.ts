import type { EngineStats, ServerStats } from '../../server/stats.ts';
import { type Exposition, isAmong, type MetricFamily } from '../exposition.ts';
import { metricsOfServer, type ServerFlavourName } from './flavours.ts';
import type { EngineGauges, SeriesGroup, ServerFacts, ServerMetric } from './server-flavour.ts';

const MAX_SHARED_PAGES = 256;
const sharedPages = new Map<string, ServerPage>();

/** The series that a page serves at one moment. */
export interface PageLayout {
  readonly families: readonly MetricFamily[];
  readonly groups: readonly SeriesGroup[];
  readonly seriesCount: number;
}

/** The series that one flavour can serve. It holds no values, so equal pods share one. */
export class ServerPage {
  private readonly lateGroups: readonly SeriesGroup[];
  /** By which of the few late groups are served. */
  private readonly layouts = new Map<string, PageLayout>();
  private readonly metrics: readonly ServerMetric[];

  constructor(flavour: ServerFlavourName, facts: ServerFacts) {
    const { omitMetrics = [], onlySeries } = facts;
    const isRead = ({ series }: SeriesGroup) => series.some(({ name }) => isAmong(onlySeries, name));
    this.metrics = metricsOfServer(flavour, facts).filter(
      ({ name, groups }) => !omitMetrics.includes(name) && (!onlySeries || groups.some(isRead)),
    );
    this.lateGroups = this.metrics.flatMap(({ groups }) => groups).filter(({ isServed }) => isServed);
  }

  layoutFor(stats: ServerStats): PageLayout {
    let key = '';
    for (const { isServed } of this.lateGroups) key += isServed?.(stats) ? 'y' : 'n';
    const layout = this.layouts.get(key) ?? this.layOut(stats);
    this.layouts.set(key, layout);
    return layout;
  }

  private layOut(stats: ServerStats): PageLayout {
    const served = this.metrics
      .map((metric) => ({ ...metric, groups: metric.groups.filter(({ isServed }) => isServed?.(stats) ?? true) }))
      // Python's client announces an empty counter or histogram, but not its `_created` gauge.
      .filter(({ type, groups }) => type !== 'gauge' || groups.length > 0);
    const families = served.map(({ groups, ...family }) => ({
      ...family,
      series: groups.flatMap(({ series }) => series),
    }));
    return {
      families,
      groups: served.flatMap(({ groups }) => groups),
      seriesCount: families.reduce((count, { series }) => count + series.length, 0),
    };
  }
}

/** vLLM's V0 engine averages its throughput gauges over at least this long. */
const THROUGHPUT_WINDOW_MS = 5000;

class TokenRates {
  promptTokensPerSecond = 0;
  generatedTokensPerSecond = 0;
  cacheHitRate = 0;
  private cachedTokens = 0;
  private promptTokens = 0;
  private generatedTokens = 0;

  constructor(private sinceMs: number) {}

  update(engine: EngineStats, nowMs: number): void {
    if (nowMs - this.sinceMs < THROUGHPUT_WINDOW_MS) return;
    const seconds = (nowMs - this.sinceMs) / 1000;
    this.promptTokensPerSecond = (engine.promptTokens - this.promptTokens) / seconds;
    this.generatedTokensPerSecond = (engine.generatedTokens - this.generatedTokens) / seconds;
    this.cacheHitRate = (engine.cachedTokens - this.cachedTokens) / (engine.promptTokens - this.promptTokens || 1);
    this.cachedTokens = engine.cachedTokens;
    this.promptTokens = engine.promptTokens;
    this.generatedTokens = engine.generatedTokens;
    this.sinceMs = nowMs;
  }
}

/** The `/metrics` page of one model server. It outlives restarts of the server's process. */
export class ServerExporter {
  private readonly page: ServerPage;
  private readonly rates = new WeakMap<EngineStats, TokenRates>();
  private values = new Float64Array(0);
  private frozenGauges: readonly EngineGauges[] | undefined;

  constructor(flavour: ServerFlavourName, facts: ServerFacts) {
    const key = JSON.stringify([flavour, facts]);
    this.page = sharedPages.get(key) ?? new ServerPage(flavour, facts);
    if (sharedPages.size > MAX_SHARED_PAGES) sharedPages.clear();
    sharedPages.set(key, this.page);
  }

  collect(stats: ServerStats, nowMs: number): Exposition {
    for (const engine of stats.engines) this.ratesOf(engine, stats).update(engine, nowMs);
    const gauges = this.frozenGauges ?? this.readGauges(stats);
    const { families, groups, seriesCount } = this.page.layoutFor(stats);
    if (this.values.length === seriesCount) this.values.fill(0);
    else this.values = new Float64Array(seriesCount);
    let start = 0;
    for (const group of groups) {
      group.write(this.values, start, stats, gauges);
      start += group.series.length;
    }
    return { families, values: this.values };
  }

  /** The gauges that a page would show now. */
  gauges(stats: ServerStats): readonly Pick<EngineGauges, 'waiting' | 'kvCacheUsage'>[] {
    return this.frozenGauges ?? stats.engines;
  }

  /** While frozen, gauges keep the value that they have now. Counters and histograms go on. */
  setFrozen(frozen: boolean, stats: ServerStats): void {
    this.frozenGauges = frozen ? (this.frozenGauges ?? this.readGauges(stats)) : undefined;
  }

  private readGauges(stats: ServerStats): EngineGauges[] {
    return stats.engines.map((engine) => {
      const { running, waiting, kvCacheUsage } = engine;
      const { cacheHitRate, promptTokensPerSecond, generatedTokensPerSecond } = this.ratesOf(engine, stats);
      return { running, waiting, kvCacheUsage, cacheHitRate, promptTokensPerSecond, generatedTokensPerSecond };
    });
  }

  private ratesOf(engine: EngineStats, { startedAtMs }: ServerStats): TokenRates {
    const rates = this.rates.get(engine) ?? new TokenRates(startedAtMs);
    this.rates.set(engine, rates);
    return rates;
  }
}
