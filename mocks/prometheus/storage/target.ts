import { memoize } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import type { Exposition, MetricFamily, Series } from '../../exporters/exposition.ts';
import type { Chunk } from './chunk.ts';
import { describeLabels, METRIC_NAME, signature, TargetLabels } from './label-set.ts';
import type { Store } from './store.ts';

/** Metric relabelling. It gives nothing for a series that it drops. */
type Relabel = (labels: Labels) => Labels | undefined;

const UP_COLUMNS: readonly Series[] = [{ name: 'up', labels: {} }];
const UP = Float64Array.of(1);
const DOWN = Float64Array.of(0);

const columnsOf = memoize((families: readonly MetricFamily[]) => families.flatMap((family) => family.series));

const NO_TARGET = new TargetLabels({}, true);

/** Gives a page as relabelling leaves it, with the target's labels on each series. One with no name fails the scrape. */
function relabeler(target: TargetLabels, relabel: Relabel) {
  const layoutOf = memoize((families: readonly MetricFamily[]) => {
    const kept = new Map<string, Series & { column: number }>();
    for (const [column, series] of columnsOf(families).entries()) {
      const labels = relabel(target.attachTo(series));
      // Of series that have become one, the first is stored.
      if (labels && !kept.has(signature(labels)))
        kept.set(signature(labels), { name: labels[METRIC_NAME] ?? '', labels, column });
    }
    const series = [...kept.values()];
    const family: MetricFamily = { name: '', type: 'gauge', help: '', series };
    return { series, families: [family], isValid: series.every(({ name }) => name) };
  });
  return ({ families: exposed, values }: Exposition): Exposition | undefined => {
    const { series, families, isValid } = layoutOf(exposed);
    return isValid
      ? { families, values: Float64Array.from(series, ({ column }) => values[column] as number) }
      : undefined;
  };
}

/** Turns one target's scrapes into chunks. */
export class ScrapeTarget {
  private readonly targetLabels: TargetLabels;
  private readonly relabel: ReturnType<typeof relabeler> | undefined;
  private readonly up: Chunk;
  private exposed: Chunk | undefined;
  private lastScrapeMs = Number.NEGATIVE_INFINITY;
  private removed = false;

  constructor(
    private readonly store: Store,
    private readonly labels: Labels,
    honorLabels: boolean,
    relabel?: Relabel,
  ) {
    this.targetLabels = new TargetLabels(labels, honorLabels);
    this.relabel = relabel && relabeler(this.targetLabels, relabel);
    this.up = store.open(this.targetLabels, UP_COLUMNS);
  }

  /** Stores one scrape. `undefined` means that it failed: `up` is 0 and the target's series go stale. */
  record(atMs: number, page: Exposition | undefined): void {
    const exposition = page && this.relabel ? this.relabel(page) : page;
    if (this.removed) this.refuse('was scraped after its removal');
    if (!(atMs > this.lastScrapeMs))
      this.refuse(`was scraped at ${atMs} ms, after a scrape at ${this.lastScrapeMs} ms`);
    if (exposition) this.recordExposed(atMs, exposition);
    else this.markStale(atMs);
    this.store.append(this.up, atMs, exposition ? UP : DOWN);
    this.lastScrapeMs = atMs;
  }

  /** The target has left discovery: its series go stale, `up` included. */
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
    this.exposed ??= this.store.open(this.relabel ? NO_TARGET : this.targetLabels, columns);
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
