import { type Content, html } from '../html/markup.ts';
import { logTicksOver, ticksOver } from '../html/ticks.ts';
import { inOrder, withInterval } from './blocks.ts';
import type { CandidateResult, TuningResult } from './result.ts';

// Places across are in percent and places down in pixels, so that text keeps its size at any width.
const PLOT_HEIGHT = 260;
const ROW_HEIGHT = 34;
/** Latencies that differ by more than this factor get a logarithmic scale. */
const WIDEST_LINEAR = 10;

/** From values to places between `from` and `to`, where the first and last ticks are. */
function scaleOf(ticks: readonly number[], from: number, to: number, scaled: (value: number) => number = Number) {
  const [first, last] = [scaled(ticks[0] ?? 0), scaled(ticks.at(-1) ?? 1)];
  const at = (value: number) => Number((from + ((scaled(value) - first) / (last - first)) * (to - from)).toFixed(1));
  return { ticks, at };
}

function linearTicks(values: readonly number[]) {
  const [low, high] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 100];
  if (high - low >= 1) return ticksOver(low, high, 4);
  // Values that all agree still need an axis, which must not take a percent past 100.
  return ticksOver(Math.max(0, low - 1), high > 99 ? Math.ceil(high) : high + 1, 4);
}

/** One overloaded candidate would squeeze all the others into a corner of a linear scale. */
function latencyScaleOf(seconds: readonly number[], from: number, to: number) {
  const [low, high] = [Math.min(...seconds), Math.max(...seconds)];
  if (!(low > 0 && high > WIDEST_LINEAR * low)) return { ...scaleOf(linearTicks(seconds), from, to), note: '' };
  return { ...scaleOf(logTicksOver(low, high), from, to, Math.log), note: ' (logarithmic)' };
}

const line = (kind: string, x1: number, y1: number, x2: number, y2: number) =>
  html`<line class="${kind}" x1="${x1}%" y1="${y1}" x2="${x2}%" y2="${y2}"/>`;
const text = (x: number, y: number, anchor: string, words: string, kind = '') =>
  html`<text class="${kind}" x="${x}%" y="${y}" text-anchor="${anchor}">${words}</text>`;
const drawing = (label: string, height: number, content: Content) =>
  html`<svg class="drawing" height="${height}" role="img" aria-label="${label}">${content}</svg>`;

const toneOf = ({ id, onParetoFront }: CandidateResult, result: TuningResult) =>
  id === result.recommendation.candidate ? 'chosen' : onParetoFront ? 'contender' : 'quiet';

function mark(candidate: CandidateResult, result: TuningResult, x: number, y: number, extras: Content): Content {
  const { id, figures, meetsObjective, beatenBy } = candidate;
  return html`<g class="${toneOf(candidate, result)} ${meetsObjective ? '' : 'hollow'}">
    <title>${id}: goodput ${withInterval(figures.goodputPercent)}%, rejected ${withInterval(figures.rejectedPercent)}%${beatenBy && `, beaten by ${beatenBy}`}</title>
    ${extras}<circle cx="${x}%" cy="${y}" r="${beatenBy ? 2.5 : 4}"/>
  </g>`;
}

export function goodputIntervals(result: TuningResult): Content {
  const order = inOrder(result);
  const values = order.flatMap(({ figures: { goodputPercent: each } }) => [each.mean, each.low, each.high]);
  const { ticks, at } = scaleOf(linearTicks(values.filter((value) => value !== null)), 6, 94);
  const bottom = order.length * ROW_HEIGHT + 4;
  const rows = order.map((candidate, index) => {
    const { mean, low, high } = candidate.figures.goodputPercent;
    const y = (index + 0.75) * ROW_HEIGHT;
    const interval = low !== null && high !== null && line('interval', at(low), y, at(high), y);
    const x = at(mean ?? ticks[0] ?? 0);
    return [
      text(x, y - 9, x > 50 ? 'end' : 'start', candidate.id, 'label'),
      mean !== null && mark(candidate, result, x, y, interval),
    ];
  });
  const grid = ticks.map((tick) => [
    line('grid', at(tick), 0, at(tick), bottom),
    text(at(tick), bottom + 14, 'middle', `${tick}%`),
  ]);
  return drawing('Goodput of each candidate, with its interval', bottom + 20, [grid, rows]);
}

/** Goodput against time to first token. Each group of marks has a number, and the list below names its candidates. */
export function paretoPlot(result: TuningResult): Content {
  const [left, right, top, bottom] = [16, 94, 20, PLOT_HEIGHT];
  const measured = inOrder(result).filter(({ figures }) => figures.ttftP99Ms.mean !== null);
  const secondsOf = ({ figures }: CandidateResult) => (figures.ttftP99Ms.mean ?? 0) / 1000;
  const goodputOf = ({ figures }: CandidateResult) => figures.goodputPercent.mean ?? 0;
  const across = latencyScaleOf(measured.map(secondsOf), left, right);
  const up = scaleOf(linearTicks(measured.map(goodputOf)), bottom, top);
  const points = measured.map((candidate) => ({
    candidate,
    x: across.at(secondsOf(candidate)),
    y: up.at(goodputOf(candidate)),
  }));
  const groups = labelledGroups(points);
  const numbers = groups.map(
    ({ x, y, dx, dy }, index) =>
      html`<text class="label" x="${x}%" dx="${dx}" y="${y + dy + 4}" text-anchor="middle">${index + 1}</text>`,
  );
  const named = (candidates: readonly CandidateResult[]) =>
    candidates.map(
      (candidate, index) => html`${index > 0 && ', '}<span class="${toneOf(candidate, result)}">${candidate.id}</span>`,
    );
  const unserved = inOrder(result).filter((candidate) => !measured.includes(candidate));
  return [
    drawing('Goodput against time to first token', bottom + 38, [
      up.ticks.map((tick) => [
        line('grid', left, up.at(tick), right, up.at(tick)),
        text(left - 2, up.at(tick) + 4, 'end', `${tick}%`),
      ]),
      across.ticks.map((tick) => text(across.at(tick), bottom + 18, 'middle', `${tick}s`)),
      text((left + right) / 2, bottom + 35, 'middle', `time to first token, p99${across.note}`),
      // The leaders lie on top.
      points.toReversed().map(({ candidate, x, y }) => mark(candidate, result, x, y, undefined)),
      numbers,
    ]),
    html`<ol class="clusters">${groups.map(({ members }) => html`<li>${named(members.map(({ candidate }) => candidate))}</li>`)}</ol>`,
    unserved.length > 0 && html`<p class="quiet">Served nothing: ${named(unserved)}</p>`,
  ];
}

/** `x` is in percent of the drawing's width, and `y` in pixels. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

/** On a phone, where the marks are most crowded. What is clear there is clear at any width. */
const PIXELS_PER_PERCENT = 3.5;
const MARK_PIXELS = 9;
const CLEARANCE_PIXELS = 14;
/** Where a label's centre may be, in pixels from its mark, in order of preference. */
const OFFSETS = [
  { dx: 13, dy: 0 },
  { dx: -13, dy: 0 },
  { dx: 0, dy: -13 },
  { dx: 0, dy: 13 },
] as const;

const pixelsBetween = (a: Point, b: Point) => Math.hypot((a.x - b.x) * PIXELS_PER_PERCENT, a.y - b.y);

/** Marks that overlap form a group, which is labelled at its first mark, on the side with the most room. */
export function labelledGroups<Mark extends Point>(marks: readonly Mark[]) {
  const groups: [Mark, ...Mark[]][] = [];
  for (const mark of marks) {
    const group = groups.find(([first]) => pixelsBetween(first, mark) < MARK_PIXELS);
    if (group) group.push(mark);
    else groups.push([mark]);
  }
  const taken: Point[] = [...marks];
  return groups.map((members) => {
    const [first] = members;
    const others = taken.filter((point) => point !== first);
    const best = OFFSETS.map((offset) => {
      const centre = { x: first.x + offset.dx / PIXELS_PER_PERCENT, y: first.y + offset.dy };
      const room = Math.min(CLEARANCE_PIXELS, ...others.map((other) => pixelsBetween(other, centre)));
      return { offset, centre, room };
    }).reduce((a, b) => (b.room > a.room ? b : a));
    taken.push(best.centre);
    return { members, x: first.x, y: first.y, ...best.offset };
  });
}
