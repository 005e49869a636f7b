import type { Exposition } from '../../mocks/exporters/exposition.ts';
import { Prometheus, type ScrapeTarget } from '../../mocks/prometheus/prometheus.ts';
import type { Labels } from '../../platform/metrics-query.ts';
import { type Answer, embeddedAnswer, keyOf } from './answer.ts';
import type { Query } from './query-generator.ts';
import type { RealPrometheus, WrittenSeries } from './real-prometheus.ts';

export interface Answers {
  readonly embedded: Answer;
  readonly real: Answer;
}

/** Both Prometheuses, fed the same scrapes. The real one's labels and stale markers owe nothing to our store. */
export class Twins {
  private readonly embedded = new Prometheus({ retentionMs: Number.POSITIVE_INFINITY });
  private readonly unwritten = new Map<string, WrittenSeries>();

  constructor(readonly real: RealPrometheus) {}

  addTarget(targetLabels: Labels, honorLabels = false): ScrapeTarget {
    const target = this.embedded.addTarget(targetLabels, { honorLabels });
    let live = new Set<WrittenSeries>();
    const store = (atMs: number, lines: { name: string; labels: Labels; value: number }[]) => {
      const seen = new Set<WrittenSeries>();
      for (const { name, labels, value } of lines) {
        const series = this.seriesOf({ ...withTargetLabels(labels, targetLabels, honorLabels), __name__: name });
        series.samples.push({ atMs, value });
        seen.add(series);
      }
      for (const series of live) if (!seen.has(series)) series.samples.push({ atMs, value: 'stale' });
      live = seen;
    };
    return {
      record(atMs, page) {
        target.record(atMs, page);
        store(atMs, [...(page ? linesOf(page) : []), { name: 'up', labels: {}, value: page ? 1 : 0 }]);
      },
      remove(atMs) {
        target.remove(atMs);
        store(atMs, []);
      },
    };
  }

  /** Sends what the targets have recorded to the real one. */
  async flush(): Promise<void> {
    await this.real.write([...this.unwritten.values()]);
    this.unwritten.clear();
  }

  async ask(query: string, atMs: number): Promise<Answers> {
    return { real: await this.real.answer(query, atMs), embedded: embeddedAnswer(this.embedded, query, atMs) };
  }

  private seriesOf(labels: Labels): WrittenSeries {
    const key = keyOf(labels);
    if (!this.unwritten.has(key)) this.unwritten.set(key, { labels, samples: [] });
    return this.unwritten.get(key);
  }
}

function linesOf({ families, values }: Exposition) {
  return families.flatMap(({ series }) => series).map((series, index) => ({ ...series, value: values[index] }));
}

function withTargetLabels(exposed: Labels, target: Labels, honorLabels: boolean): Labels {
  const stored = { ...target };
  for (const [name, value] of Object.entries(exposed)) {
    if (value !== '') stored[name in target && !honorLabels ? `exported_${name}` : name] = value;
  }
  return stored;
}

/** One part of a query, with the answers to it and to its operands. */
export interface Trial extends Answers {
  readonly query: Query;
  readonly atMs: number;
  readonly operands: readonly Trial[];
}
