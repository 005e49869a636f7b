import type picocolors from 'picocolors';
import { formatCount, formatPercent, formatWeight } from '../../platform/numbers.ts';
import { columns, type TableRow } from '../text/columns.ts';
import { printable } from '../text/printable.ts';
import type { InspectedRoute, SplitReading } from './result.ts';
import {
  backendRemark,
  describeChange,
  describeReading,
  differingReadings,
  memberRemarks,
  totalOf,
} from './wording.ts';

export interface Style {
  readonly colors: ReturnType<typeof picocolors.createColors>;
  /** How many pods of a backend, or findings of a code, are shown. */
  readonly maxRows: number;
}

const MAX_VERSIONS = 8;

export const andMore = (count: number) => `… and ${formatCount(count)} more (--verbose shows all)`;

function abridged(rows: readonly TableRow[], { colors, maxRows }: Style): readonly TableRow[] {
  if (rows.length <= maxRows) return rows;
  return [...rows.slice(0, maxRows - 1), { cells: [`  ${andMore(rows.length - maxRows + 1)}`], paint: colors.dim }];
}

/** Backends and pods, with a column for each reading that the dump allows. */
export function splitTable(route: InspectedRoute, style: Style): string[] {
  const { bold, dim, red, yellow } = style.colors;
  const { backends, unplaced } = route;
  const readings = differingReadings(route);
  const isLettered = new Set(readings.map(({ scope }) => scope)).size < readings.length;
  const label = ({ scope }: SplitReading, index: number) =>
    `if ${isLettered ? String.fromCharCode(65 + index) : scope}`;

  const heading = [route.kind ? 'backend / pod' : 'key / pod', 'declared', 'weight', 'effective'];
  const rows = backends.flatMap((backend, index): TableRow[] => {
    const { name, namespace, members, declaredPercent, effectivePercent } = backend;
    const remarks = memberRemarks(backend, route);
    const podRows = members.map((member, position) => ({
      cells: [
        `  ${member.address}${member.pod === null ? '' : `  ${member.pod}`}`,
        '',
        member.weight === null ? '-' : formatWeight(member.weight),
        formatPercent(member.effectivePercent),
        ...readings.map((reading) => formatPercent(reading.backends[index]?.members[position])),
      ],
      remark: remarks[position],
    }));
    const cells = [
      namespace === route.namespace ? name : `${namespace}/${name}`,
      formatPercent(declaredPercent),
      members.some(({ weight }) => weight !== null) ? formatWeight(totalOf(members)) : '-',
      formatPercent(effectivePercent),
      ...readings.map((reading) => formatPercent(reading.backends[index]?.percent)),
    ];
    return [{ cells, remark: backendRemark(backend), paint: bold }, ...abridged(podRows, style)];
  });
  const unplacedRows = unplaced.map(({ key, address, weight, status }) => ({
    cells: [`  ${address}`, '', formatWeight(weight), status === 'stale' ? '-' : '?'],
    remark: `${status === 'stale' ? 'stale, ' : ''}under ${JSON.stringify(key)}`,
    paint: status === 'stale' ? red : yellow,
  }));
  if (rows.length + unplacedRows.length === 0) return [];
  const legend = readings.map((reading, index) =>
    dim(printable(`${label(reading, index)}: ${describeReading(reading)}`)),
  );
  const unplacedSection =
    unplacedRows.length > 0 ? [{ cells: ['(no known pod)'], paint: bold }, ...abridged(unplacedRows, style)] : [];
  return [
    ...columns([{ cells: [...heading, ...readings.map(label)], paint: dim }, ...rows, ...unplacedSection]),
    ...legend,
  ];
}

/** Each address's weight in each version of the route. */
export function historyTable({ history }: InspectedRoute, style: Style): string[] {
  if (history.length === 0) return [];
  const { bold, dim } = style.colors;
  const skipped = Number.isFinite(style.maxRows) ? Math.max(0, history.length - MAX_VERSIONS) : 0;
  const shown = [...history.entries()].filter(([index]) => index === 0 || index > skipped);
  const series = new Map<string, (number | undefined)[]>();
  for (const [column, [, { weights }]] of shown.entries()) {
    for (const { key, address, weight } of weights) {
      const values = series.get(`${key}  ${address}`) ?? shown.map(() => undefined);
      series.set(`${key}  ${address}`, values.fill(weight, column, column + 1));
    }
  }
  const rows = [...series].map(
    ([name, values]): TableRow => ({
      cells: [
        name,
        ...values.map((value) => (value === undefined ? '-' : formatWeight(value))),
        describeChange(values),
      ],
    }),
  );
  const reductions = shown.map(([, { capacityReduction }]) => `${capacityReduction?.percent ?? 0}%`);
  return [
    ...columns([
      { cells: ['how the weights moved', ...shown.map(([index]) => `#${index + 1}`), 'change'], paint: bold },
      ...abridged(rows, style),
      ...(reductions.some((text) => text !== '0%') ? [{ cells: ['capacity reduction', ...reductions] }] : []),
    ]),
    ...shown.map(([index, { source, resourceVersion, time }]) => {
      const version =
        resourceVersion === null ? 'no resourceVersion, so in the order given' : `resourceVersion ${resourceVersion}`;
      return dim(printable(`#${index + 1}: ${source}, ${time ?? version}`));
    }),
  ];
}
