import uPlot from 'uplot';
import { clamp } from '../../../platform/numbers.ts';
import type { Chart, CheckWindow, Column, Line, Timeline } from '../timeline.ts';
import { axesOf, formatValue, isLogarithmic, MARGIN_PIXELS, valueScale } from './axes.ts';
import { button, element, paint, swatch } from './dom.ts';
import { drawMarks } from './marks.ts';
import type { TimeSpan } from './span.ts';

export interface Gestures {
  hover(seconds: number): void;
  pin(seconds: number): void;
  zoom(span: TimeSpan): void;
}

const MIN_DRAG_PIXELS = 6;
/** A finger that taps also strays a little. */
const MIN_SWIPE_PIXELS = 30;
const KEPT_LETTERS = 12;
const stepped = uPlot.paths.stepped?.({ align: 1 });

/** A long label is shortened in the middle, since pod names differ at their ends. */
function labelOf(text: string): HTMLElement {
  const letters = [...text];
  if (letters.length <= 2 * KEPT_LETTERS) return element('span', 'label', text);
  const [start, end] = [letters.slice(0, -KEPT_LETTERS), letters.slice(-KEPT_LETTERS)];
  return element('span', 'label long', element('span', '', start.join('')), element('span', '', end.join('')));
}

/** One chart, under a legend that gives each line's value at the cursor and hides or shows it. */
export class ChartPanel {
  readonly root = element('figure', 'chart');
  private readonly plot: uPlot;
  private readonly readouts: { readonly line: Line; readonly output: HTMLElement }[] = [];
  private readonly series: uPlot.Series[] = [{}];
  private readonly bands: uPlot.Band[] = [];
  private readonly columns: (number | null)[][] = [];

  constructor(
    private readonly chart: Chart,
    readonly checks: readonly CheckWindow[],
    timeline: Timeline,
    width: number,
    gestures: Gestures,
  ) {
    const note = [chart.note, isLogarithmic(chart) && 'logarithmic'].filter(Boolean).join(' · ');
    // Added last to first, so that the first line lies on top.
    const keys = chart.lines.toReversed().map((line) => this.add(line));
    const title = element('span', 'title', element('b', '', chart.title), element('span', 'quiet', note));
    this.root.append(element('figcaption', '', title, element('span', 'legend', ...keys.reverse())));

    const { fromSeconds, untilSeconds, stepSeconds, steps, events } = timeline;
    const times = Array.from({ length: steps }, (_, step) => fromSeconds + step * stepSeconds).concat(untilSeconds);
    const secondsAt = (left: number) => this.plot.posToVal(left, 'x');
    const options: uPlot.Options = {
      width,
      height: chart.isTall ? 210 : 108,
      padding: [10, MARGIN_PIXELS, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false, dist: MIN_DRAG_PIXELS } },
      scales: { x: { time: false }, y: valueScale(chart) },
      axes: axesOf(chart),
      series: this.series,
      bands: this.bands,
      hooks: {
        drawAxes: [(plot) => drawMarks(plot, events, checks)],
        setSelect: [
          ({ select: { left, width } }) => {
            if (width < MIN_DRAG_PIXELS) return;
            gestures.zoom({ fromSeconds: secondsAt(left), untilSeconds: secondsAt(left + width) });
            this.plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
          },
        ],
      },
    };
    this.plot = new uPlot(options, [times, ...this.columns], this.root);
    // uPlot takes its size a tick later, and the page must not jump meanwhile.
    this.plot.root.style.height = `${options.height}px`;
    this.plot.over.append(element('div', 'cursor'));
    this.plot.over.addEventListener('mousemove', ({ offsetX }) => gestures.hover(secondsAt(offsetX)));
    this.plot.over.addEventListener('click', ({ offsetX }) => gestures.pin(secondsAt(offsetX)));
    this.plot.over.addEventListener('dblclick', () => gestures.zoom(timeline));
    this.selectByTouch();
  }

  /** uPlot follows only a mouse. The browser cancels a touch that scrolls the page. */
  private selectByTouch(): void {
    const { over } = this.plot;
    let start = 0;
    const follow = ({ type, pointerType, clientX }: PointerEvent) => {
      if (pointerType !== 'touch') return;
      const x = clamp(clientX - over.getBoundingClientRect().left, 0, over.clientWidth);
      if (type === 'pointerdown') start = x;
      const isSwipe = type !== 'pointercancel' && Math.abs(x - start) >= MIN_SWIPE_PIXELS;
      const width = isSwipe ? Math.abs(x - start) : 0;
      this.plot.setSelect({ left: Math.min(start, x), top: 0, width, height: over.clientHeight }, type === 'pointerup');
    };
    for (const type of ['pointerdown', 'pointermove', 'pointerup', 'pointercancel'] as const) {
      over.addEventListener(type, follow);
    }
  }

  zoom({ fromSeconds, untilSeconds }: TimeSpan): void {
    this.plot.setScale('x', { min: fromSeconds, max: untilSeconds });
  }

  resize(width: number): void {
    this.plot.setSize({ width, height: this.plot.height });
  }

  /** Shows each line's value in `step`, but a weight's in `weightStep`. */
  read(step: number, weightStep: number): void {
    const textOf = (column: Column, at = step) => formatValue(column[at], this.chart.unit);
    for (const { line, output } of this.readouts) {
      const { values, range, delivered, color } = line;
      if (delivered) output.textContent = `${textOf(values, weightStep)} / ${textOf(delivered)}`;
      else if (range && color === 'quiet') output.textContent = `${textOf(range.low)} to ${textOf(range.high)}`;
      else output.textContent = textOf(values);
    }
  }

  /** With its legend if both fit between the toolbar and the panel, and otherwise the plot. */
  reveal(): void {
    for (const part of [this.root, this.plot.root]) part.scrollIntoView({ block: 'nearest' });
  }

  destroy(): void {
    this.plot.destroy();
  }

  /** Gives the line's key in the legend. */
  private add(line: Line): HTMLElement {
    const { label, color, values, isDashed, range, delivered } = line;
    const first = this.series.length;
    const draw = (column: Column, look: uPlot.Series) => {
      // The last value holds until the end.
      this.columns.push([...column, column.at(-1) ?? null]);
      this.series.push({ paths: stepped, points: { show: false }, ...look });
    };
    if (range) {
      this.bands.push({ series: [first, first + 1], fill: () => `${paint(color)}30` });
      for (const edge of [range.high, range.low]) draw(edge, { stroke: 'transparent' });
    }
    if (delivered) draw(delivered, { stroke: () => `${paint(color)}a0`, width: 1 });
    draw(values, { stroke: () => paint(color), width: delivered ? 2 : 1.5, dash: isDashed ? [4, 3] : [] });

    const end = this.series.length;
    const output = element('span', delivered || range ? 'value wide' : 'value');
    const toggle = () => {
      const show = key.ariaPressed === 'false';
      key.ariaPressed = String(show);
      for (let index = first; index < end; index++) this.plot.setSeries(index, { show });
    };
    const key = button('key', toggle, swatch(color, isDashed), labelOf(label), output);
    key.title = label;
    key.ariaPressed = 'true';
    this.readouts.push({ line, output });
    return key;
  }
}
