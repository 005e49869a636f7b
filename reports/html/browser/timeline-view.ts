import { formatSeconds } from '../../../platform/duration.ts';
import { clamp } from '../../../platform/numbers.ts';
import type { Chart, CheckWindow, Timeline } from '../timeline.ts';
import { AXIS_PIXELS, MARGIN_PIXELS, roundStepOf } from './axes.ts';
import { ChartPanel } from './chart-panel.ts';
import { element } from './dom.ts';
import { type LaneItem, lanesOf } from './marks.ts';
import { momentAt, weightStepAt } from './moment-panel.ts';
import { fractionOf, inWholeSteps, scaled, spanToShow, stepAt, type TimeSpan } from './span.ts';
import { Toolbar } from './toolbar.ts';

const hasValues = ({ lines }: Chart) => lines.some(({ values }) => values.some((value) => value !== null));

/** The charts that have something to draw, each with its checks, and the titles of the rest. */
function layOut(charts: readonly Chart[], checks: readonly CheckWindow[]) {
  const drawn = charts.filter(hasValues);
  const isOn = (chart: Chart, { check, description }: CheckWindow) =>
    chart.checks.includes(check) || chart.checks.includes(description);
  // A check that has no chart of its own is drawn on the first.
  const unplaced = checks.filter((check) => !drawn.some((chart) => isOn(chart, check)));
  return {
    drawn: drawn.map((chart, index) => ({
      chart,
      checks: [...checks.filter((check) => isOn(chart, check)), ...(index === 0 ? unplaced : [])],
    })),
    empty: charts.filter((chart) => chart.lines.length > 0 && !hasValues(chart)).map(({ title }) => title),
  };
}

const POINTER_STEPS = 200;

const hintOf = ({ stepSeconds }: Timeline) =>
  'Point at a chart to read its values, click to pin or unpin a moment, and drag to zoom. ' +
  "A bar above a chart is a check's window. " +
  `Each step of a line covers ${formatSeconds(stepSeconds)}.`;

/** The charts of one timeline, with the cursor and the zoom that they share. */
export class TimelineView {
  private readonly toolbar: Toolbar;
  private readonly stack = element('div', 'stack');
  private readonly lanes = element('div', 'lanes');
  private readonly aside = element('aside', 'moment');
  private panels: ChartPanel[] = [];
  private view = 0;
  private span: TimeSpan;
  private seconds: number;
  private isPinned = false;

  constructor(
    private readonly root: HTMLElement,
    private readonly timeline: Timeline,
  ) {
    this.span = timeline;
    const failed = timeline.checks.find(({ passed }) => !passed);
    this.seconds = failed?.atSeconds ?? failed?.fromSeconds ?? (timeline.fromSeconds + timeline.untilSeconds) / 2;
    this.toolbar = new Toolbar(timeline, {
      chooseView: (index) => this.draw(index),
      pin: (seconds) => this.point(seconds, true),
      scale: (factor) => this.zoom(scaled(this.span, factor, this.seconds, timeline)),
    });
    const hasMoments = timeline.moments.length > 0;
    const charts = element('div', 'charts', this.stack, hasMoments && element('p', 'hint', hintOf(timeline)));
    this.aside.tabIndex = 0;
    this.aside.ariaLabel = 'The selected moment';
    root.classList.toggle('with-panel', hasMoments);
    // The panel sticks within the panes alone, so it never rises over the toolbar.
    // It is drawn after the charts, but comes before them so that Tab leads to it from the slider.
    root.append(this.toolbar.root, element('div', 'panes', hasMoments && this.aside, charts));
    this.draw((failed ?? timeline.checks.find(({ view }) => !timeline.views[view]?.isWhole))?.view ?? 0);
    new ResizeObserver(() => this.resize()).observe(this.stack);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw(this.view));
  }

  /** Holds the moment that decided a check, and zooms in where its window is too short to see. */
  showCheck(index: number): void {
    const check = this.timeline.checks[index];
    if (!check) return;
    this.draw(check.view);
    this.zoom(spanToShow(check, this.timeline));
    this.point(check.atSeconds ?? check.fromSeconds, true);
    this.root.querySelector('input')?.focus({ preventScroll: true });
    this.root.scrollIntoView();
    this.panels.find(({ checks }) => checks.includes(check))?.reveal();
  }

  private get checks(): CheckWindow[] {
    const { checks, views } = this.timeline;
    return checks.filter(({ view }) => view === this.view || views[view]?.isWhole);
  }

  private draw(view: number): void {
    const { timeline } = this;
    const snapped = (seconds: number) => {
      const step = roundStepOf(this.span, POINTER_STEPS);
      return Math.round(seconds / step) * step;
    };
    const gestures = {
      hover: (seconds: number) => this.isPinned || this.point(snapped(seconds), false),
      pin: (seconds: number) => this.point(snapped(seconds), !this.isPinned),
      zoom: (span: TimeSpan) => this.zoom(span),
    };
    this.view = view;
    for (const panel of this.panels) panel.destroy();
    const { drawn, empty } = layOut(timeline.views[view]?.charts ?? [], this.checks);
    const width = this.stack.clientWidth;
    this.panels = drawn.map(({ chart, checks }) => new ChartPanel(chart, checks, timeline, width, gestures));
    const gap = empty.length > 0 ? [element('p', 'hint', `Nothing was measured for: ${empty.join('; ')}.`)] : [];
    this.stack.replaceChildren(this.lanes, ...this.panels.map(({ root }) => root), ...gap);
    this.zoom(this.span);
  }

  private resize(): void {
    // It is 0 while the scenario is folded.
    if (this.stack.clientWidth === 0) return;
    for (const panel of this.panels) panel.resize(this.stack.clientWidth);
    this.drawLanes();
  }

  private drawLanes(): void {
    const failures = this.timeline.checks.flatMap((check, index): LaneItem[] =>
      check.passed || !this.checks.includes(check)
        ? []
        : [{ ...check, label: `✗ ${check.description}`, tone: 'bad', choose: () => this.showCheck(index) }],
    );
    const events = this.timeline.events.map(
      ({ description, atSeconds, untilSeconds = atSeconds }): LaneItem => ({
        label: description,
        tone: 'quiet',
        fromSeconds: atSeconds,
        untilSeconds,
        choose: () => this.point(atSeconds, true),
      }),
    );
    const width = this.stack.clientWidth - AXIS_PIXELS - MARGIN_PIXELS;
    this.lanes.replaceChildren(...[failures, events].flatMap((items) => lanesOf(items, this.span, width)));
  }

  private zoom(wanted: TimeSpan): void {
    this.span = inWholeSteps(wanted, this.timeline);
    for (const panel of this.panels) panel.zoom(this.span);
    this.drawLanes();
    this.point(this.seconds, this.isPinned);
  }

  private point(seconds: number, isPinned: boolean): void {
    const { timeline, span } = this;
    const view = timeline.views[this.view];
    this.seconds = clamp(seconds, span.fromSeconds, span.untilSeconds);
    this.isPinned = isPinned;
    this.stack.classList.toggle('pinned', isPinned);
    this.stack.style.setProperty('--cursor', `${100 * fractionOf(this.seconds, span)}%`);
    this.toolbar.show(this.view, span, this.seconds);
    if (!view) return;
    const weightStep = weightStepAt(this.seconds, timeline, view, this.checks);
    for (const panel of this.panels) panel.read(stepAt(this.seconds, timeline), weightStep);
    this.aside.replaceChildren(...momentAt(this.seconds, timeline, view, this.checks));
  }
}
