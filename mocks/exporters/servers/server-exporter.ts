import type { EngineStats, ServerStats } from '../../server/stats.ts';
import type { Exposition } from '../exporter.ts';
import type { ServerFlavourName } from './flavours.ts';
import type { EngineGauges, ServerFacts } from './server-flavour.ts';
import { ServerPage } from './server-page.ts';

export type { ServerFacts };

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
    this.page = ServerPage.shared(flavour, facts);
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
    let rates = this.rates.get(engine);
    if (rates === undefined) {
      rates = new TokenRates(startedAtMs);
      this.rates.set(engine, rates);
    }
    return rates;
  }
}
