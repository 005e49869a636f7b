import { groupBy } from '../../platform/grouping.ts';
import { sum } from '../../platform/numbers.ts';
import type { Exposition, MetricFamily, Series } from './exporter.ts';
import type { ExtraSeries } from './extra-series.ts';

interface Layout {
  readonly families: readonly MetricFamily[];
  /** For each series, the places of the values that add up to it. */
  readonly sources: readonly (readonly number[])[];
}

/** Repeats families of a server's page under other names, as a gateway or a relabelling rule would show them. */
export class Mirrors {
  private readonly entries: readonly ExtraSeries[];
  private readonly layouts = new WeakMap<readonly MetricFamily[], Layout>();

  /** `omitted` families are mirrored, and then left out themselves. */
  constructor(
    series: readonly ExtraSeries[],
    private readonly omitted: readonly string[],
  ) {
    this.entries = series.filter(({ mirrors }) => mirrors !== undefined);
  }

  needs(family: string): boolean {
    return this.entries.some(({ mirrors }) => mirrors === family);
  }

  addTo(page: Exposition): Exposition {
    if (this.entries.length === 0) return page;
    const layout = this.layouts.get(page.families) ?? this.layoutOf(page.families);
    this.layouts.set(page.families, layout);
    const total = (places: readonly number[]) => sum(places.map((place) => page.values[place] as number));
    return { families: layout.families, values: Float64Array.from(layout.sources, total) };
  }

  private layoutOf(own: readonly MetricFamily[]): Layout {
    let place = 0;
    const placed = own.map((family) => ({
      family,
      lines: family.series.map((series) => ({ series, place: place++ })),
    }));
    const copies = this.entries.flatMap(({ name, labels, mirrors }) =>
      placed
        .filter(({ family }) => family.name === mirrors)
        .map(({ family, lines }) => {
          const renamed = (series: Series) => ({
            name: name + series.name.slice(family.name.length),
            labels: { ...series.labels, ...labels },
          });
          return {
            family: { ...family, name },
            lines: lines.map((line) => ({ ...line, series: renamed(line.series) })),
          };
        }),
    );
    const shown = [...placed.filter(({ family }) => !this.omitted.includes(family.name)), ...copies];
    const families = [...groupBy(shown, ({ family }) => family.name).values()].map((parts) => ({
      family: parts[0]?.family as MetricFamily,
      // An entry's labels may replace the one that told two engines apart.
      groups: [
        ...groupBy(
          parts.flatMap(({ lines }) => lines),
          ({ series }) => JSON.stringify(series),
        ).values(),
      ],
    }));
    return {
      families: families.map(({ family, groups }) => ({
        ...family,
        series: groups.map((group) => group[0]?.series as Series),
      })),
      sources: families.flatMap(({ groups }) => groups.map((group) => group.map((line) => line.place))),
    };
  }
}
