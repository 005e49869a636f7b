import { formatCount, formatPercent, formatWeight } from '../../platform/numbers.ts';
import { type Content, html } from '../html/markup.ts';
import { badge, folded, row, table } from '../html/parts.ts';
import type { InspectedBackend, InspectedRoute } from './result.ts';
import { backendRemark, describeReading, differingReadings, memberRemarks, totalOf } from './wording.ts';

const MAX_PODS = 12;

const letterOf = (index: number) => String.fromCharCode(65 + index);
const remarked = (remark: string | undefined) => remark && html` <span class="quiet">· ${remark}</span>`;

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

/** Backends and pods, declared against effective, with a column for each reading that the dump allows. */
export function splitTable(route: InspectedRoute): Content {
  if (route.backends.length + route.unplaced.length === 0) return undefined;
  const readings = differingReadings(route);
  const blanks = readings.map(() => '');
  const headings = [route.kind ? 'Backend and pod' : 'Key and pod', 'Weight', 'Declared', 'Effective'].concat(
    readings.map(({ scope }, index) => `${letterOf(index)}: if ${scope}`),
    '',
  );

  const backendRow = (backend: InspectedBackend, index: number) => {
    const { name, namespace, members, declaredPercent, effectivePercent } = backend;
    const percents = readings.map((reading) => reading.backends[index]?.percent);
    const cells = [
      [namespace === route.namespace ? name : `${namespace}/${name}`, remarked(backendRemark(backend))],
      members.some(({ weight }) => weight !== null) ? formatWeight(totalOf(members)) : '–',
      ...[declaredPercent, effectivePercent].map(formatPercent),
      ...percents.map(formatPercent),
      bar(percents.length > 0 ? percents : [effectivePercent], declaredPercent),
    ];
    return row(cells, 'strong');
  };
  const podRows = (backend: InspectedBackend, index: number) => {
    const remarks = memberRemarks(backend, route);
    return backend.members.map(({ address, pod, weight, effectivePercent }, position) => {
      const percents = readings.map((reading) => reading.backends[index]?.members[position]);
      const cells = [
        html`<code>${address}</code> ${pod}${remarked(remarks[position])}`,
        weight === null ? '–' : formatWeight(weight),
        '',
        formatPercent(effectivePercent),
        ...percents.map(formatPercent),
        bar(percents.length > 0 ? percents : [effectivePercent], null),
      ];
      return row(cells, 'nested');
    });
  };
  const unplacedRows = route.unplaced.map(({ key, address, weight, status }) => {
    const name = html`${badge(status === 'stale' ? 'bad' : 'warn', status)} <code>${address}</code> under "${key}"`;
    return row([name, formatWeight(weight), '', status === 'stale' ? '–' : '?', ...blanks, '']);
  });

  const pods = route.backends.reduce((count, { members }) => count + members.length, 0);
  const all = route.backends.map((backend, index) => [backendRow(backend, index), podRows(backend, index)]);
  return [
    table(headings, [pods > MAX_PODS ? route.backends.map(backendRow) : all, unplacedRows]),
    pods > MAX_PODS && folded(`All ${formatCount(pods)} pods`, table(headings, all)),
    html`<p class="quiet">A bar shows the effective share, and a tick the declared one.</p>`,
    readings.map(
      (reading, index) => html`<p class="quiet">Reading ${letterOf(index)}: ${describeReading(reading)}.</p>`,
    ),
  ];
}
