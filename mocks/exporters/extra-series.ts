import { groupBy, memoize } from '../../platform/grouping.ts';
import type { Labels } from '../../platform/metrics-query.ts';
import { sum } from '../../platform/numbers.ts';
import type { Exposition, MetricFamily } from './exposition.ts';

/** A new value for the series of this name that have these labels, and maybe others. */
export interface SeriesChange {
  readonly name: string;
  readonly labels: Labels;
  /** A gauge's value, or how much a counter rises in a second. */
  readonly value: number;
}

/** A series that a scenario adds to a pod's page. */
export interface ExtraSeries extends SeriesChange {
  readonly type: 'gauge' | 'counter';
  /** The family of the server's own that it repeats. `type` and `value` then count for nothing. */
  readonly mirrors?: string | undefined;
}

export function isChangedBy(series: ExtraSeries, { name, labels }: SeriesChange): boolean {
  return series.name === name && Object.entries(labels).every(([label, text]) => series.labels[label] === text);
}

interface Column {
  readonly series: ExtraSeries;
  value: number;
  /** Of a counter, at `sinceMs`. */
  total: number;
}

/** A page's series, once the scenario's are among them. */
interface Layout {
  readonly families: readonly MetricFamily[];
  /** With mirrors: for each series ahead of the `columns`, the places of the server's values that add up to it. */
  readonly sources?: readonly (readonly number[])[];
}

/** Adds a scenario's own series to a server's page. */
export class ExtraExporter {
  private readonly columns: readonly Column[];
  private readonly layoutOf: (own: readonly MetricFamily[]) => Layout;

  /** `omitted` families may be mirrored, and are then left out themselves. */
  constructor(
    all: readonly ExtraSeries[],
    omitted: readonly string[],
    private sinceMs: number,
  ) {
    const series = all.filter(({ mirrors }) => mirrors === undefined);
    const families = [...new Map(series.map(({ name, type }) => [name, type]))].map(([name, type]) => ({
      name,
      type,
      help: 'Defined by the scenario.',
      series: series.filter((one) => one.name === name),
    }));
    const mirrors = all.filter(({ mirrors }) => mirrors !== undefined);
    this.layoutOf = memoize((own) => {
      const layout = mirrors.length > 0 ? withMirrors(own, mirrors, omitted) : { families: own };
      return { ...layout, families: families.length > 0 ? [...layout.families, ...families] : layout.families };
    });
    this.columns = families
      .flatMap(({ series }) => series)
      .map((series) => ({ series, value: series.value, total: 0 }));
  }

  /** `changes` are all that are in force, oldest first. While frozen, gauges keep the value that they have. */
  change(changes: readonly SeriesChange[], isFrozen: boolean, nowMs: number): void {
    for (const column of this.columns) {
      const { series } = column;
      if (series.type === 'counter') column.total = this.read(column, nowMs);
      else if (isFrozen) continue;
      column.value = (changes.findLast((change) => isChangedBy(series, change)) ?? series).value;
    }
    this.sinceMs = nowMs;
  }

  resetCounters(nowMs: number): void {
    for (const column of this.columns) column.total = 0;
    this.sinceMs = nowMs;
  }

  addTo(page: Exposition, nowMs: number): Exposition {
    const { families, sources } = this.layoutOf(page.families);
    if (families === page.families) return page;
    const served = sources?.map((places) => sum(places.map((place) => page.values[place] as number))) ?? page.values;
    const values = new Float64Array(served.length + this.columns.length);
    values.set(served);
    for (const [at, column] of this.columns.entries()) values[served.length + at] = this.read(column, nowMs);
    return { families, values };
  }

  private read({ series, value, total }: Column, nowMs: number): number {
    return series.type === 'gauge' ? value : total + (value * (nowMs - this.sinceMs)) / 1000;
  }
}

/** Repeats families of a server's page under other names, as a gateway or a relabelling rule would show them. */
function withMirrors(
  own: readonly MetricFamily[],
  entries: readonly ExtraSeries[],
  omitted: readonly string[],
): Layout {
  let place = 0;
  const placed = own.map((family) => ({
    ...family,
    series: family.series.map((series) => ({ ...series, place: place++ })),
  }));
  const copies = entries.flatMap(({ name, labels, mirrors }) => {
    const family = placed.find((family) => family.name === mirrors);
    if (!family) return [];
    const series = family.series.map((line) => ({
      name: name + line.name.slice(family.name.length),
      labels: { ...line.labels, ...labels },
      place: line.place,
    }));
    return { ...family, name, series };
  });
  const shown = [...placed.filter(({ name }) => !omitted.includes(name)), ...copies];
  const sources: number[][] = [];
  const families = [...groupBy(shown, ({ name }) => name).values()].map((parts) => {
    const lines = parts.flatMap(({ series }) => series);
    // An entry's labels may replace the one that told two engines apart.
    const groups = [...groupBy(lines, ({ name, labels }) => JSON.stringify([name, labels])).values()];
    for (const group of groups) sources.push(group.map((line) => line.place));
    return { ...parts[0], series: groups.map(([first]) => first) };
  });
  return { families, sources };
}
