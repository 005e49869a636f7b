import type picocolors from 'picocolors';
import { columns, type TableRow } from '../text/columns.ts';
import { formatCount, formatPercent, formatWeight } from '../text/figures.ts';
import { printable } from '../text/printable.ts';
import type { InspectedBackend, InspectedMember, InspectedRoute, SplitReading } from './result.ts';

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

export const totalOf = (weights: readonly { weight: number | null }[]) =>
  weights.reduce((total, { weight }) => total + (weight ?? 0), 0);

export function backendRemark({ declaredWeight, membersFrom, members }: InspectedBackend): string {
  if (declaredWeight === 0) return 'drained';
  if (membersFrom === null) return 'pods unknown';
  if (membersFrom === 'Service') return 'no such Service';
  return members.every(({ ready }) => ready === false) ? 'no ready pod' : '';
}

/** Where the route's split is open, a pod's part of its own backend is still the same under either scope. */
function memberRemark({ ready, weight, effectivePercent }: InspectedMember, total: number, omitted: string) {
  if (ready === false) return 'not ready';
  if (weight === null) return omitted;
  return effectivePercent === null && total > 0 ? `${formatPercent((weight / total) * 100)} of its backend` : '';
}

export function memberRemarks({ members, declaredWeight }: InspectedBackend, { annotation }: InspectedRoute): string[] {
  const ready = members.filter((member) => member.ready !== false);
  const isComplete = ready.length > 1 && ready.every(({ weight }) => weight !== null);
  const readyTotal = isComplete ? totalOf(ready) : 0;
  const sibling = ready.find(({ weight, effectivePercent }) => weight && effectivePercent);
  const omitted = ({ effectivePercent }: InspectedMember) => {
    if (annotation === null || declaredWeight === 0) return '';
    const assumed =
      ((effectivePercent ?? Number.NaN) * (sibling?.weight ?? Number.NaN)) / (sibling?.effectivePercent ?? 1);
    return Number.isNaN(assumed)
      ? 'no weight; the mean is assumed'
      : `no weight; ${Number(assumed.toPrecision(4))} is assumed`;
  };
  return members.map((member) => memberRemark(member, readyTotal, omitted(member)));
}

/** None where all give the same split. */
export function differingReadings({ readings }: InspectedRoute): readonly SplitReading[] {
  return new Set(readings.map(({ backends }) => JSON.stringify(backends))).size > 1 ? readings : [];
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
        ...[`  ${member.address}${member.pod === null ? '' : `  ${member.pod}`}`, ''],
        ...[member.weight === null ? '-' : formatWeight(member.weight), formatPercent(member.effectivePercent)],
        ...readings.map((reading) => formatPercent(reading.backends[index]?.members[position])),
      ],
      remark: remarks[position],
    }));
    const cells = [
      ...[namespace === route.namespace ? name : `${namespace}/${name}`, formatPercent(declaredPercent)],
      members.some(({ weight }) => weight !== null) ? formatWeight(totalOf(members)) : '-',
      formatPercent(effectivePercent),
      ...readings.map((reading) => formatPercent(reading.backends[index]?.percent)),
    ];
    return [{ cells, remark: backendRemark(backend), paint: bold }, ...abridged(podRows, style)];
  });
  const strays = unplaced.map(({ key, address, weight, status }) => ({
    cells: [`  ${address}`, '', formatWeight(weight), status === 'stale' ? '-' : '?'],
    remark: `${status === 'stale' ? 'stale, ' : ''}under ${JSON.stringify(key)}`,
    paint: status === 'stale' ? red : yellow,
  }));
  if (rows.length + strays.length === 0) return [];
  const legend = readings.map((reading, index) => {
    const scope = `the numbers divide ${reading.scope === 'route' ? 'the whole route' : 'only their own backend'}`;
    return dim(printable(`${label(reading, index)}: ${[scope, ...reading.assumes].join('; ')}`));
  });
  const strayRows = strays.length > 0 ? [{ cells: ['(no known pod)'], paint: bold }, ...abridged(strays, style)] : [];
  return [...columns([{ cells: [...heading, ...readings.map(label)], paint: dim }, ...rows, ...strayRows]), ...legend];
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
  const rows = [...series].map(([name, values]): TableRow => {
    const [first, last] = [values[0], values.at(-1)];
    const moved = (last ?? 0) - (first ?? 0);
    const difference = `${moved > 0 ? '+' : ''}${formatWeight(moved)}`;
    const change = last === undefined ? 'gone' : first === undefined ? 'new' : difference;
    return { cells: [name, ...values.map((value) => (value === undefined ? '-' : formatWeight(value))), change] };
  });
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
