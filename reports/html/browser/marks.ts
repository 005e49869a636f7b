import type uPlot from 'uplot';
import type { CheckWindow, SeriesEvent } from '../timeline.ts';
import { paint } from './dom.ts';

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
