import type { Labels } from '../../../platform/metrics-query.ts';
import type { Exposition, MetricFamily, Series } from '../../exporters/exporter.ts';
import { describeLabels, memoize } from './label-set.ts';
import type { Store } from './store.ts';
import type { Stretch } from './stretch.ts';
import { TargetLabels } from './target-labels.ts';

export interface ScrapeTarget {
  /** Stores one scrape. `undefined` means that it failed: `up` is 0 and the target's series go stale. */
  record(atMs: number, exposition: Exposition | undefined): void;
  /** The target has left discovery: its series go stale, `up` included. */
  remove(atMs: number): void;
}

const UP_COLUMNS: readonly Series[] = [{ name: 'up', labels: {} }];
const UP = Float64Array.of(1);
const DOWN = Float64Array.of(0);

const columnsOf = memoize((families: readonly MetricFamily[]) => families.flatMap((family) => family.series));

/** Turns one target's scrapes into stretches. */
export class StoredTarget implements ScrapeTarget {
  private readonly targetLabels: TargetLabels;
  private readonly up: Stretch;
  private exposed: Stretch | undefined;
  private lastScrapeMs = Number.NEGATIVE_INFINITY;
  private removed = false;

  constructor(
    private readonly store: Store,
    private readonly labels: Labels,
    honorLabels: boolean,
  ) {
    this.targetLabels = new TargetLabels(labels, honorLabels);
    this.up = store.open(this.targetLabels, UP_COLUMNS);
  }

  record(atMs: number, exposition: Exposition | undefined): void {
    if (this.removed) this.refuse('was scraped after its removal');
    if (!(atMs > this.lastScrapeMs))
      this.refuse(`was scraped at ${atMs} ms, after a scrape at ${this.lastScrapeMs} ms`);
    if (exposition) this.recordExposed(atMs, exposition);
    else this.markStale(atMs);
    this.store.append(this.up, atMs, exposition ? UP : DOWN);
    this.lastScrapeMs = atMs;
  }

  remove(atMs: number): void {
    if (this.removed) return;
    if (!(atMs >= this.lastScrapeMs))
      this.refuse(`was removed at ${atMs} ms, after a scrape at ${this.lastScrapeMs} ms`);
    this.removed = true;
    this.markStale(atMs);
    this.up.staleAtMs = atMs;
  }

  private recordExposed(atMs: number, { families, values }: Exposition): void {
    const columns = columnsOf(families);
    if (columns.length !== values.length) this.refuse(`exposed ${values.length} values for ${columns.length} series`);
    if (this.exposed?.columns !== columns) this.markStale(atMs);
    this.exposed ??= this.store.open(this.targetLabels, columns);
    this.store.append(this.exposed, atMs, values);
  }

  private markStale(atMs: number): void {
    if (this.exposed) this.exposed.staleAtMs = atMs;
    this.exposed = undefined;
  }

  private refuse(what: string): never {
    throw new RangeError(`target ${describeLabels(this.labels)} ${what}`);
  }
}
