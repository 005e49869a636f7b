import { formatCount, formatPercent, formatWeight, sum } from '../../platform/numbers.ts';
import { type Blocks, list, note, type Row, table } from '../blocks/blocks.ts';
import { type Content, html } from '../html/markup.ts';
import type { Gap, InspectedBackend, InspectedMember, InspectedRoute, InspectResult, RouteVersion } from './result.ts';

export const NOT_CHECKED = 'Not checked, because the dump lacks the data';
const MAX_VERSIONS = 8;

/** The first rule is numbered only where `next`, the entry after it in the result, is a second. */
export function titleOf({ kind, namespace, name, rule }: InspectedRoute, next?: InspectedRoute): string {
  if (kind === null) return 'Annotation with no route';
  return `${kind} ${namespace}/${name}${rule > 0 || (next?.rule ?? 0) > 0 ? `, rule ${rule}` : ''}`;
}

export const originOf = ({ source, analyzers }: InspectedRoute) =>
  [source, ...analyzers.map((analyzer) => `analyzer ${analyzer}`)].join(', ');

export const describeSplit = ({ backends }: InspectedRoute) =>
  backends.map(({ name, effectivePercent }) => `${name} ${formatPercent(effectivePercent)}`).join(', ');

/** How the annotation is written: each question, its answer and the evidence. */
export const answersOf = ({ keys, scope, numberTypes, evidence }: InspectedRoute) =>
  [
    ['keys', keys, evidence.keys],
    ['scope', scope, evidence.scope],
    ['numbers', numberTypes.join(', ') || 'undetermined', evidence.numberTypes],
  ] as const;

export const gapList = (gaps: readonly Gap[]) =>
  list(gaps.map(({ message, command }) => ({ ...note(message), command })));

export function closingNotes({ passedOver, notes }: InspectResult): Blocks {
  const kinds = passedOver.map(({ kind, count }) => `${formatCount(count)} ${kind}`).join(', ');
  const all = [...(kinds ? [`Ignored, because they do not affect weights: ${kinds}`] : []), ...notes];
  return list(all.map((text) => note(text, 'quiet')));
}

/** Backends and pods, declared against effective, with a column for each reading where they give different splits. */
export function splitTable(route: InspectedRoute): Blocks {
  const readings =
    new Set(route.readings.map(({ backends }) => JSON.stringify(backends))).size > 1 ? route.readings : [];
  const isLettered = new Set(readings.map(({ scope }) => scope)).size < readings.length;
  const labels = readings.map(({ scope }, index) => `if ${isLettered ? String.fromCharCode(65 + index) : scope}`);

  const rows = route.backends.map((backend, index): Row => {
    const { name, namespace, members, declaredPercent, effectivePercent } = backend;
    const remarks = memberRemarks(backend, route);
    const children = members.map(({ address, pod, weight, effectivePercent }, position): Row => {
      const percents = readings.map((reading) => reading.backends[index]?.members[position]);
      return {
        cells: [
          pod === null ? address : `${address}  ${pod}`,
          '',
          weightText(weight),
          ...[effectivePercent, ...percents].map(formatPercent),
        ],
        remark: remarks[position],
        drawing: () => bar(percents.length > 0 ? percents : [effectivePercent], null),
      };
    });
    const percents = readings.map((reading) => reading.backends[index]?.percent);
    return {
      cells: [
        namespace === route.namespace ? name : `${namespace}/${name}`,
        formatPercent(declaredPercent),
        weightText(members.some(({ weight }) => weight !== null) ? totalOf(members) : null),
        ...[effectivePercent, ...percents].map(formatPercent),
      ],
      remark: backendRemark(backend),
      tone: 'strong',
      children,
      drawing: () => bar(percents.length > 0 ? percents : [effectivePercent], declaredPercent),
    };
  });
  const unplaced = route.unplaced.map(
    ({ key, address, weight, status }): Row => ({
      cells: [address, '', formatWeight(weight), status === 'stale' ? '-' : '?'],
      remark: `${status === 'stale' ? 'stale, ' : ''}under ${JSON.stringify(key)}`,
      tone: status === 'stale' ? 'bad' : 'warn',
    }),
  );
  if (unplaced.length > 0) rows.push({ cells: ['(no known pod)'], tone: 'strong', children: unplaced });
  const legend = readings.map(({ scope, assumes }, index) => {
    const meaning = `weights apply ${scope === 'route' ? 'across the whole route' : 'within each backend'}`;
    return note(`${labels[index]}: ${[meaning, ...assumes].join('; ')}`, 'quiet');
  });
  const headings = [route.kind ? 'backend / pod' : 'key / pod', 'declared', 'weight', 'effective', ...labels];
  return [table(headings, rows), legend];
}

const weightText = (weight: number | null = null) => (weight === null ? '-' : formatWeight(weight));
const totalOf = (members: readonly InspectedMember[]) => sum(members.map(({ weight }) => weight ?? 0));

function backendRemark({ declaredWeight, membersFrom, members }: InspectedBackend): string {
  if (declaredWeight === 0) return 'drained';
  if (membersFrom === null) return 'pods unknown';
  if (membersFrom === 'Service') return 'no such Service';
  return members.every(({ ready }) => ready === false) ? 'no ready pod' : '';
}

function memberRemarks({ members, declaredWeight }: InspectedBackend, { annotation }: InspectedRoute): string[] {
  const usable = members.filter(({ ready }) => ready !== false);
  const total = usable.length > 1 && usable.every(({ weight }) => weight !== null) ? totalOf(usable) : 0;
  const sibling = usable.find(({ weight, effectivePercent }) => weight && effectivePercent);
  return members.map(({ ready, weight, effectivePercent }) => {
    if (ready === false) return 'not ready';
    // Where the route's split is open, a pod's part of its own backend is still the same under either scope.
    if (weight !== null)
      return effectivePercent === null && total > 0 ? `${formatPercent((weight / total) * 100)} of its backend` : '';
    if (annotation === null || declaredWeight === 0) return '';
    if (effectivePercent === null || !sibling?.weight) return 'no weight; the mean is assumed';
    const assumed = (effectivePercent * sibling.weight) / (sibling.effectivePercent ?? 1);
    return `no weight; ${Number(assumed.toPrecision(4))} is assumed`;
  });
}

/** The effective percent as a bar, or a strip for each reading, with a tick at the declared percent. */
function bar(percents: readonly (number | null | undefined)[], declared: number | null): Content {
  const x = declared?.toFixed(1);
  const pitch = 12 / percents.length;
  const strips = percents.map((percent, index) => {
    if (percent === null || percent === undefined) return undefined;
    const place = html`y="${((index + 0.2) * pitch + 1).toFixed(1)}" height="${(pitch * 0.6).toFixed(1)}"`;
    return html`<rect class="track" ${place} width="100%"/>
      <rect class="effective" ${place} width="${percent.toFixed(1)}%"/>`;
  });
  return html`<svg class="split" aria-hidden="true">
    ${strips}${x && html`<line class="declared" x1="${x}%" x2="${x}%" y2="14"/>`}</svg>`;
}

/** An address's weight in each version of a route, and none where a version lacks it. */
type WeightHistory = readonly (number | undefined)[];

/** The places of the versions that get a column: the first, and the last few. */
export const shownVersions = (history: readonly RouteVersion[], most = MAX_VERSIONS) =>
  [...history.keys()].filter((index) => index === 0 || index > history.length - most);

export function describeVersion({ source, resourceVersion, time }: RouteVersion, index: number): string {
  const order =
    resourceVersion === null ? 'no resourceVersion, so in the order given' : `resourceVersion ${resourceVersion}`;
  return `#${index + 1}: ${source}, ${time ?? order}`;
}

/** Each address's weight in the versions of a route, those that moved most first. */
export function historyTable(history: readonly RouteVersion[], shown = shownVersions(history)): Blocks {
  const series = new Map<string, (number | undefined)[]>();
  let most = Number.MIN_VALUE;
  for (const [index, { weights }] of history.entries()) {
    for (const { key, address, weight } of weights) {
      const name = `${key}  ${address}`;
      series.set(name, (series.get(name) ?? history.map(() => undefined)).fill(weight, index, index + 1));
      most = Math.max(most, weight);
    }
  }
  const rows = [...series]
    .sort(([, a], [, b]) => Math.abs(movedBy(b)) - Math.abs(movedBy(a)))
    .map(
      ([name, weights]): Row => ({
        cells: [name, ...shown.map((index) => weightText(weights[index])), describeChange(weights)],
        drawing: () => trend(weights, most),
      }),
    );
  const reductions = history.map(({ capacityReduction }) => capacityReduction?.percent ?? 0);
  if (reductions.some((percent) => percent > 0)) {
    const cells = ['capacity reduction', ...shown.map((index) => `${reductions[index]}%`)];
    rows.unshift({ cells, tone: 'strong', drawing: () => trend(reductions, 100) });
  }
  const headings = ['how the weights moved', ...shown.map((index) => `#${index + 1}`), 'change'];
  return table(headings, rows, { isAbridged: true, telling: ['change'] });
}

const movedBy = (weights: WeightHistory) => (weights.at(-1) ?? 0) - (weights[0] ?? 0);

function describeChange(weights: WeightHistory): string {
  if (weights.at(-1) === undefined) return 'gone';
  if (weights[0] === undefined) return 'new';
  return `${movedBy(weights) > 0 ? '+' : ''}${formatWeight(movedBy(weights))}`;
}

function trend(weights: WeightHistory, most: number): Content {
  const strokes = weights.map((weight, index) => {
    if (weight === undefined) return '';
    const point = `${((120 * index) / (weights.length - 1)).toFixed(1)} ${(19 - (18 * weight) / most).toFixed(1)}`;
    // A stroke of no length shows a lone version as a dot.
    return weights[index - 1] === undefined ? `M${point}h0` : `L${point}`;
  });
  return html`<svg class="trend" aria-hidden="true"><path d="${strokes.join('')}"/></svg>`;
}
