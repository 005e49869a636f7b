import type uPlot from 'uplot';
import { clamp } from '../../../platform/numbers.ts';
import type { CheckWindow, SeriesEvent } from '../timeline.ts';
import { button, element, paint } from './dom.ts';
import { fractionOf, type TimeSpan } from './span.ts';

/** More events than this in view would hide the lines, so they become short ticks. */
const MAX_FULL_HEIGHT = 24;

/** Draws events and the windows of checks behind a chart's lines. */
export function drawMarks(plot: uPlot, events: readonly SeriesEvent[], checks: readonly CheckWindow[]): void {
  const { ctx: canvas, bbox } = plot;
  const pixel = devicePixelRatio;
  const xOf = (seconds: number) => Math.round(plot.valToPos(seconds, 'x', true));
  const fill = (color: string, alpha: number, from: number, until: number, top = bbox.top, height = bbox.height) => {
    canvas.fillStyle = color;
    canvas.globalAlpha = alpha;
    canvas.fillRect(xOf(from), top, Math.max(pixel, xOf(until) - xOf(from)), height);
  };
  canvas.save();
  canvas.beginPath();
  canvas.rect(bbox.left, 0, bbox.width + pixel, bbox.top + bbox.height);
  canvas.clip();

  const [quiet, good, bad] = [paint('quiet'), paint('good'), paint('bad')];
  const edges = events
    .flatMap(({ atSeconds, untilSeconds }) => (untilSeconds === undefined ? [atSeconds] : [atSeconds, untilSeconds]))
    .filter((at) => xOf(at) >= bbox.left && xOf(at) <= bbox.left + bbox.width);
  const height = edges.length > MAX_FULL_HEIGHT ? 6 * pixel : bbox.height;
  for (const at of edges) fill(quiet, 0.55, at, at, bbox.top, height);

  for (const { passed, fromSeconds, untilSeconds, atSeconds } of checks.toSorted((a, b) => +b.passed - +a.passed)) {
    fill(passed ? good : bad, passed ? 0.55 : 1, fromSeconds, untilSeconds, bbox.top - 6 * pixel, 3 * pixel);
    if (passed) continue;
    fill(bad, 0.07, fromSeconds, untilSeconds);
    if (atSeconds !== undefined) fill(bad, 1, atSeconds, atSeconds);
  }
  canvas.restore();
}

export interface LaneItem extends TimeSpan {
  readonly label: string;
  readonly tone: 'bad' | 'quiet';
  readonly choose: () => void;
}

const MAX_LANES = 4;
const PIXELS_PER_LETTER = 6.4;

/** Not pixels, so that the bars shrink with the charts on paper. */
const percentOf = (part: number, whole: number) => `${(100 * part) / whole}%`;

/** Labelled bars above the charts, packed into a few lanes. Those that find no room are counted. */
export function lanesOf(items: readonly LaneItem[], span: TimeSpan, width: number): HTMLElement[] {
  const lanes: { readonly root: HTMLElement; readonly taken: [number, number][] }[] = [];
  const xOf = (seconds: number) => clamp(fractionOf(seconds, span), 0, 1) * width;
  let hidden = 0;
  for (const { label, tone, fromSeconds, untilSeconds, choose } of items) {
    if (untilSeconds < span.fromSeconds || fromSeconds > span.untilSeconds) continue;
    const labelWidth = Math.min(width, label.length * PIXELS_PER_LETTER + 8);
    const left = Math.min(xOf(fromSeconds), width - labelWidth);
    const right = Math.max(xOf(untilSeconds), left + labelWidth);
    let lane = lanes.find(({ taken }) => taken.every(([from, until]) => until <= left || from >= right));
    if (!lane && lanes.length === MAX_LANES) {
      hidden++;
      continue;
    }
    if (!lane) {
      lane = { root: element('div', 'lane'), taken: [] };
      lanes.push(lane);
    }
    const bar = element('i');
    bar.style.left = percentOf(xOf(fromSeconds) - left, right - left);
    bar.style.width = percentOf(xOf(untilSeconds) - xOf(fromSeconds), right - left);
    const item = button(tone, choose, label, bar);
    item.title = label;
    item.style.left = percentOf(left, width);
    item.style.width = percentOf(right - left, width);
    lane.root.append(item);
    lane.taken.push([left, right]);
  }
  const rest = hidden > 0 ? [element('div', 'quiet', `${hidden} more overlap these`)] : [];
  return [...lanes.map(({ root }) => root), ...rest];
}
