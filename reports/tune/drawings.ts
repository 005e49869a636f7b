import { type Content, html } from '../html/markup.ts';
import { ticksOver } from '../html/ticks.ts';
import type { CandidateResult, Estimate, TuningResult } from './result.ts';
import { inOrder, withReach } from './table.ts';

const WIDTH = 580;
const PLOT_HEIGHT = 276;
const ROW_HEIGHTS = { least: 22, most: 36 };
const LETTER_WIDTH = 6.2;

/** From values to places between `from` and `to`, wide enough for every interval. */
function scaleOf(estimates: readonly Estimate[], from: number, to: number) {
  const values = estimates.flatMap(({ mean, low, high }) => [mean, low, high]).filter((value) => value !== null);
  const [low, high] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 100];
  // Values that all agree still need an axis, which must not take a percent past 100.
  const ticks =
    high - low >= 1
      ? ticksOver(low, high, 6)
      : ticksOver(Math.max(0, low - 1), high > 99 ? Math.ceil(high) : high + 1, 4);
  const [first = 0, last = 1] = [ticks[0], ticks.at(-1)];
  return { ticks, at: (value: number) => Number((from + ((value - first) / (last - first)) * (to - from)).toFixed(1)) };
}

const line = (kind: string, x1: number, y1: number, x2: number, y2: number) =>
  html`<line class="${kind}" x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}"/>`;
const text = (x: number, y: number, anchor: string, words: string, kind = '') =>
  html`<text class="${kind}" x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;
const drawing = (label: string, height: number, content: Content) =>
  html`<svg class="drawing" viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="${label}">${content}</svg>`;

function mark(candidate: CandidateResult, result: TuningResult, x: number, y: number, extras: Content): Content {
  const { id, figures, onParetoFront, meetsObjective } = candidate;
  const tone = id === result.recommendation.candidate ? 'chosen' : onParetoFront ? 'contender' : 'quiet';
  return html`<g class="${tone} ${meetsObjective ? '' : 'hollow'}">
    <title>${id}: goodput ${withReach(figures.goodputPercent)}%, rejected ${withReach(figures.rejectedPercent)}%</title>
    ${extras}<circle cx="${x}" cy="${y}" r="4"/>
  </g>`;
}

export function goodputIntervals(result: TuningResult): Content {
  const order = inOrder(result);
  const longest = Math.max(...order.map(({ id }) => id.length));
  const left = Math.round(Math.min(WIDTH / 2, longest * LETTER_WIDTH + 20));
  const estimates = order.map(({ figures }) => figures.goodputPercent);
  const { ticks, at } = scaleOf(estimates, left, WIDTH - 20);
  const rowHeight = Math.max(ROW_HEIGHTS.least, Math.min(ROW_HEIGHTS.most, Math.floor(PLOT_HEIGHT / order.length)));
  const bottom = order.length * rowHeight + 4;
  const rows = order.map((candidate, index) => {
    const { mean, low, high } = candidate.figures.goodputPercent;
    const y = (index + 0.5) * rowHeight;
    const reach = low !== null && high !== null && line('reach', at(low), y, at(high), y);
    return [
      text(left - 12, y + 4, 'end', candidate.id, 'label'),
      mean !== null && mark(candidate, result, at(mean), y, reach),
    ];
  });
  const grid = ticks.map((tick) => [
    line('grid', at(tick), 0, at(tick), bottom),
    text(at(tick), bottom + 14, 'middle', `${tick}%`),
  ]);
  return drawing('Goodput of each candidate, with its interval', bottom + 20, [grid, rows]);
}

/** Goodput against time to first token. Rejections, the front's third side, are in each mark's title. */
export function paretoPlot(result: TuningResult): Content {
  const [left, right, top, bottom] = [48, WIDTH - 20, 12, PLOT_HEIGHT];
  const points = inOrder(result).flatMap((candidate) => {
    const { goodputPercent, ttftP99Ms } = candidate.figures;
    if (goodputPercent.mean === null || ttftP99Ms.mean === null) return [];
    return [{ candidate, goodput: goodputPercent.mean, seconds: ttftP99Ms.mean / 1000 }];
  });
  const exactly = (mean: number) => ({ mean, low: null, high: null });
  const across = scaleOf(
    points.map(({ seconds }) => exactly(seconds)),
    left,
    right,
  );
  const up = scaleOf(
    points.map(({ goodput }) => exactly(goodput)),
    bottom,
    top,
  );
  const labelled: { from: number; until: number; y: number }[] = [];
  const marks = points.map(({ candidate, goodput, seconds }) => {
    const [x, y, width] = [across.at(seconds), up.at(goodput), candidate.id.length * LETTER_WIDTH];
    const from = Math.round(x + 8 + width > WIDTH ? x - 8 - width : x + 8);
    const isFree = labelled.every(
      (other) => Math.abs(other.y - y) > 11 || other.until < from || other.from > from + width,
    );
    const isNamed = isFree && (candidate.onParetoFront || candidate.id === result.recommendation.candidate);
    if (isNamed) labelled.push({ from, until: from + width, y });
    return mark(candidate, result, x, y, isNamed && text(from, Math.round(y) + 4, 'start', candidate.id, 'label'));
  });
  return drawing('Goodput against time to first token', bottom + 36, [
    up.ticks.map((tick) => [
      line('grid', left, up.at(tick), right, up.at(tick)),
      text(left - 8, up.at(tick) + 4, 'end', `${tick}%`),
    ]),
    across.ticks.map((tick) => text(across.at(tick), bottom + 16, 'middle', `${tick}s`)),
    text((left + right) / 2, bottom + 33, 'middle', 'time to first token, p99'),
    // The leaders lie on top.
    marks.reverse(),
  ]);
}
