import { formatWeight } from '../../platform/numbers.ts';
import { type Content, html } from '../html/markup.ts';
import { abridged, folded, row, table } from '../html/parts.ts';
import type { RouteVersion } from './result.ts';
import { describeChange, movedBy, type WeightHistory } from './wording.ts';

const MAX_COLUMNS = 8;
const MAX_ROWS = 10;

function trend(weights: WeightHistory, most: number): Content {
  const strokes = weights.map((weight, index) => {
    if (weight === undefined) return '';
    const point = `${((120 * index) / (weights.length - 1)).toFixed(1)} ${(19 - (18 * weight) / most).toFixed(1)}`;
    // A stroke of no length shows a lone version as a dot.
    return weights[index - 1] === undefined ? `M${point}h0` : `L${point}`;
  });
  return html`<svg class="trend" aria-hidden="true"><path d="${strokes.join('')}"/></svg>`;
}

/** Each address's weight in the versions of a route, those that moved most first. */
export function historyTable(history: readonly RouteVersion[]): Content {
  if (history.length < 2) return undefined;
  const series = new Map<string, (number | undefined)[]>();
  let most = Number.MIN_VALUE;
  for (const [index, { weights }] of history.entries()) {
    for (const { key, address, weight } of weights) {
      const name = `${key} ${address}`;
      series.set(name, (series.get(name) ?? history.map(() => undefined)).fill(weight, index, index + 1));
      most = Math.max(most, weight);
    }
  }
  const shown = [...history.keys()].filter((index) => index === 0 || index > history.length - MAX_COLUMNS);
  const rows = [...series]
    .sort(([, a], [, b]) => Math.abs(movedBy(b)) - Math.abs(movedBy(a)))
    .map(([name, weights]) => {
      const cells = shown.map((index) => weights[index]).map((one) => (one === undefined ? '–' : formatWeight(one)));
      return row([name, ...cells, describeChange(weights), trend(weights, most)]);
    });
  const reductions = history.map(({ capacityReduction }) => capacityReduction?.percent ?? 0);
  if (reductions.some((percent) => percent > 0)) {
    const cells = shown.map((index) => `${reductions[index]}%`);
    rows.unshift(row(['capacity reduction', ...cells, '', trend(reductions, 100)], 'strong'));
  }
  const headings = ['Key and address', ...shown.map((index) => `#${index + 1}`), 'Change', 'Trend'];
  const versions = history.map(({ source, resourceVersion, annotation, time }, index) => {
    const order = resourceVersion === null ? 'in the order given' : `resourceVersion ${resourceVersion}`;
    return html`<p class="quiet">#${index + 1}: ${source}, ${time ?? order}</p><pre>${annotation ?? 'no annotation'}</pre>`;
  });
  return [
    html`<h4>How the weights moved</h4>`,
    abridged(rows, MAX_ROWS, (some) => table(headings, some)),
    folded(`The ${history.length} versions`, versions),
  ];
}
