import type { Labels, Sample } from '../../platform/metrics-query.ts';
import { compile } from './promql/compile.ts';
import { PromqlError } from './promql/error.ts';
import type { QueryResult } from './promql/evaluation.ts';
import { instantAt, type QuerySpan, TYPE_NAMES } from './promql/expression.ts';
import { parsePromql } from './promql/parse.ts';
import { type Relabeling, relabel } from './relabel.ts';
import { type LabelFilter, NO_LABELS } from './storage/label-set.ts';
import { Store } from './storage/store.ts';
import { ScrapeTarget } from './storage/target.ts';

export type { QueryResult, RangeSeries } from './promql/evaluation.ts';
export type { ScrapeTarget } from './storage/target.ts';

export interface ScrapeOptions {
  readonly honorLabels?: boolean | undefined;
  readonly metricRelabelings?: readonly Relabeling[] | undefined;
}

const MAX_CACHED_QUERIES = 2048;

/** A Prometheus 3 in memory and in virtual time. The caller schedules the scrapes. */
export class Prometheus {
  private readonly store: Store;
  private readonly compiled = new Map<string, ReturnType<typeof compile>>();

  constructor({ retentionMs }: { retentionMs: number }) {
    if (!(retentionMs > 0)) throw new RangeError(`retention must be positive, not ${retentionMs} ms`);
    this.store = new Store(retentionMs);
  }

  /** A target with the labels of a removed one continues its series. */
  addTarget(labels: Labels, { honorLabels = false, metricRelabelings: rules }: ScrapeOptions = {}): ScrapeTarget {
    return new ScrapeTarget(this.store, labels, honorLabels, rules && ((series) => relabel(series, rules)));
  }

  /** Throws PromqlError. A repeated query returns the same frozen `labels` object for the same series. */
  query(promql: string, atMs: number, span = instantAt(atMs)): QueryResult {
    if (!Number.isFinite(atMs)) throw new RangeError(`cannot evaluate a query at ${atMs} ms`);
    const key = span.stepMs === 0 ? promql : `${span.stepMs} ${span.endMs - span.startMs} ${promql}`;
    let evaluate = this.compiled.get(key);
    if (!evaluate) {
      evaluate = compile(parsePromql(promql, span), this.store);
      if (this.compiled.size === MAX_CACHED_QUERIES) this.compiled.delete(this.compiled.keys().next().value as string);
      this.compiled.set(key, evaluate);
    }
    return evaluate(atMs, span);
  }

  /** The matching series that have a sample in (afterMs, throughMs], in label order. */
  series(filters: readonly LabelFilter[], afterMs: number, throughMs: number): Labels[] {
    const selected = this.store.selection(filters)();
    return selected.filter((series) => series.hasPointBetween(afterMs, throughMs)).map(({ labels }) => labels);
  }

  /** Like `query`, for callers that want numbers: a scalar is one sample with no labels. */
  instant(promql: string, atMs: number, span?: QuerySpan): Sample[] {
    const result = this.query(promql, atMs, span);
    if (result.type === 'vector') return result.samples;
    if (result.type === 'scalar') return [{ labels: NO_LABELS, value: result.value }];
    throw new PromqlError(`expected an instant vector or a scalar, but the query gives ${TYPE_NAMES[result.type]}`);
  }
}
