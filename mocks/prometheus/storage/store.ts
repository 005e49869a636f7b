import { memoize } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import type { Series } from '../../exporters/exposition.ts';
import { Chunk, StoredSeries } from './chunk.ts';
import type { TargetLabels } from './label-set.ts';
import { inLabelOrder, type LabelFilter, labelValue, METRIC_NAME, signature } from './label-set.ts';

/** A chunk that is being scraped trims itself. The others are visited this often. */
const SWEEP_INTERVAL_MS = 60_000;

/** Every sample within retention. Labels exist only for the series that a query has selected. */
export class Store {
  /** The time of the newest sample that retention has dropped. */
  droppedThroughMs = Number.NEGATIVE_INFINITY;
  newestMs = Number.NEGATIVE_INFINITY;
  /** How many scrapes have come after a newer one, and so changed the past. */
  lateSamples = 0;
  private readonly chunks = new Set<Chunk>();
  /** Changes whenever `chunks` does. */
  private generation = 0;
  private readonly sharedLabels = new Map<string, { readonly labels: Labels; columnCount: number }>();
  private nextSweepMs = Number.NEGATIVE_INFINITY;

  constructor(readonly retentionMs: number) {}

  open(target: TargetLabels, columns: readonly Series[]): Chunk {
    const chunk = new Chunk(target, columns);
    this.chunks.add(chunk);
    this.generation++;
    return chunk;
  }

  append(chunk: Chunk, atMs: number, values: Float64Array): void {
    if (atMs < this.newestMs) this.lateSamples++;
    else this.newestMs = atMs;
    this.trim(chunk, atMs);
    chunk.append(atMs, values);
    if (atMs >= this.nextSweepMs) this.sweep(atMs);
  }

  /** Returns a function that lists the matching series in label order, and searches again only after a change. */
  selection(filters: readonly LabelFilter[]): () => readonly StoredSeries[] {
    const nameFilters = filters.filter(({ name }) => name === METRIC_NAME);
    const labelFilters = filters.filter(({ name }) => name !== METRIC_NAME);
    const namedColumns = memoize((columns: readonly Series[]) =>
      columns.flatMap(({ name }, column) => (nameFilters.every((filter) => filter.matches(name)) ? [column] : [])),
    );
    let searchedGeneration = -1;
    let selected: readonly StoredSeries[] = [];
    return () => {
      if (searchedGeneration !== this.generation) selected = this.search(namedColumns, labelFilters);
      searchedGeneration = this.generation;
      return selected;
    };
  }

  private search(namedColumns: (columns: readonly Series[]) => number[], filters: LabelFilter[]): StoredSeries[] {
    const found = new Map<string, StoredSeries>();
    for (const chunk of this.chunks) {
      if (filters.some((filter) => chunk.target.rulesOut(filter))) continue;
      for (const column of namedColumns(chunk.columns)) {
        const known = chunk.selectedLabels.get(column);
        const labels = known ?? chunk.target.attachTo(chunk.columns[column] as Series);
        if (!filters.every((filter) => filter.matches(labelValue(labels, filter.name)))) continue;
        const series = found.get(signature(labels)) ?? new StoredSeries(known ?? this.shared(labels).labels);
        found.set(signature(series.labels), series);
        series.addColumn(chunk, column);
        if (known) continue;
        chunk.selectedLabels.set(column, series.labels);
        this.shared(labels).columnCount++;
      }
    }
    return inLabelOrder(found);
  }

  /** One object for one series, whichever chunk or query it is reached through. */
  private shared(labels: Labels): { readonly labels: Labels; columnCount: number } {
    const entry = this.sharedLabels.get(signature(labels)) ?? { labels, columnCount: 0 };
    this.sharedLabels.set(signature(labels), entry);
    return entry;
  }

  private trim(chunk: Chunk, nowMs: number): void {
    this.droppedThroughMs = Math.max(this.droppedThroughMs, chunk.dropThrough(nowMs - this.retentionMs));
  }

  private sweep(nowMs: number): void {
    this.nextSweepMs = nowMs + SWEEP_INTERVAL_MS;
    for (const chunk of this.chunks) {
      this.trim(chunk, nowMs);
      if (chunk.staleAtMs > nowMs - this.retentionMs) continue;
      this.chunks.delete(chunk);
      this.generation++;
      for (const labels of chunk.selectedLabels.values()) {
        if (--this.shared(labels).columnCount === 0) this.sharedLabels.delete(signature(labels));
      }
    }
  }
}
