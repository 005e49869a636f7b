import { formatSeconds } from '../../figures.ts';
import type { CheckWindow, Timeline } from '../timeline.ts';
import { AXIS_PIXELS, fractionOf, grainOf, MARGIN_PIXELS, type Span } from './axes.ts';
import { ChartPanel } from './chart-panel.ts';
import { element } from './dom.ts';
import { type LaneItem, lanesOf } from './lanes.ts';
import { momentAt } from './moment-panel.ts';
import { Toolbar } from './toolbar.ts';

const FEWEST_STEPS = 4;
const POINTER_STEPS = 200;

const hintOf = ({ stepSeconds }: Timeline) =>
  'Point to read a moment, click to hold it or let go, and drag to zoom. A bar over a chart is the window of a check. ' +
  `Each step of a line sums up ${formatSeconds(stepSeconds)}.`;

const clamp = (value: number, min: number, max: number) => Math.min(max, Math.max(min, value));

/** The charts of one timeline, with the cursor and the zoom that they share. */
export class TimelineView {
  private readonly toolbar: Toolbar;
  private readonly stack = element('div', 'stack');
  private readonly lanes = element('div', 'lanes');
  private readonly aside = element('aside', 'moment');
  private panels: ChartPanel[] = [];
  private view = 0;
  private span: Span;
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
      scale: (factor) => this.scale(factor),
    });
    const hasMoments = timeline.moments.length > 0;
    root.append(
      element('div', 'charts', this.toolbar.root, this.stack, hasMoments && element('p', 'hint', hintOf(timeline))),
    );
    if (hasMoments) root.append(this.aside);
    this.draw((failed ?? timeline.checks.find(({ view }) => !timeline.views[view]?.isWhole))?.view ?? 0);
    new ResizeObserver(() => this.resize()).observe(this.stack);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw(this.view));
  }

  /** Holds the moment that decided a check, and zooms in where its window is too short to see. */
  showCheck(index: number): void {
    const check = this.timeline.checks[index];
    if (!check) return;
    const length = check.untilSeconds - check.fromSeconds;
    const isSliver = length < (this.timeline.untilSeconds - this.timeline.fromSeconds) / 20;
    this.draw(check.view);
    this.zoom(
      isSliver ? { fromSeconds: check.fromSeconds - length, untilSeconds: check.untilSeconds + length } : this.timeline,
    );
    this.point(check.atSeconds ?? check.fromSeconds, true);
    this.root.querySelector('input')?.focus({ preventScroll: true });
    this.root.scrollIntoView();
  }

  private get checks(): CheckWindow[] {
    const { checks, views } = this.timeline;
    return checks.filter(({ view }) => view === this.view || views[view]?.isWhole);
  }

  private draw(view: number): void {
    const { timeline } = this;
    const snapped = (seconds: number) => {
      const grain = grainOf(this.span, POINTER_STEPS);
      return Math.round(seconds / grain) * grain;
    };
    const gestures = {
      hover: (seconds: number) => this.isPinned || this.point(snapped(seconds), false),
      pin: (seconds: number) => this.point(snapped(seconds), !this.isPinned),
      zoom: (span: Span) => this.zoom(span),
    };
    this.view = view;
    for (const panel of this.panels) panel.destroy();
    const charts = timeline.views[view]?.charts ?? [];
    // A check that has no chart of its own is drawn on the first.
    const hasChart = (kind: string) => charts.some(({ checks }) => checks.includes(kind));
    this.panels = charts.map((chart, index) => {
      const checks = this.checks.filter(
        ({ check }) => chart.checks.includes(check) || (index === 0 && !hasChart(check)),
      );
      return new ChartPanel(chart, { timeline, checks, width: this.stack.clientWidth }, gestures);
    });
    this.stack.replaceChildren(this.lanes, ...this.panels.map(({ root }) => root));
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
        ...{ label: description, tone: 'quiet', fromSeconds: atSeconds, untilSeconds },
        choose: () => this.point(atSeconds, true),
      }),
    );
    const width = this.stack.clientWidth - AXIS_PIXELS - MARGIN_PIXELS;
    this.lanes.replaceChildren(...lanesOf([...failures, ...events], this.span, width));
  }

  private scale(factor: number): void {
    const { fromSeconds, untilSeconds } = this.timeline;
    const length = Math.min((this.span.untilSeconds - this.span.fromSeconds) * factor, untilSeconds - fromSeconds);
    const from = clamp(this.seconds - length / 2, fromSeconds, untilSeconds - length);
    this.zoom({ fromSeconds: from, untilSeconds: from + length });
  }

  private zoom(wanted: Span): void {
    const { fromSeconds, untilSeconds, stepSeconds, steps } = this.timeline;
    const first = Math.min(this.stepAt(wanted.fromSeconds), Math.max(0, steps - FEWEST_STEPS));
    const last = Math.max(first + FEWEST_STEPS, Math.ceil((wanted.untilSeconds - fromSeconds) / stepSeconds));
    this.span = {
      fromSeconds: fromSeconds + first * stepSeconds,
      untilSeconds: Math.min(untilSeconds, fromSeconds + last * stepSeconds),
    };
    for (const panel of this.panels) panel.zoom(this.span);
    this.drawLanes();
    this.point(this.seconds, this.isPinned);
  }

  private stepAt(seconds: number): number {
    const { fromSeconds, stepSeconds, steps } = this.timeline;
    return clamp(Math.floor((seconds - fromSeconds) / stepSeconds + 1e-9), 0, steps - 1);
  }

  private point(seconds: number, isPinned: boolean): void {
    const { timeline, span } = this;
    const view = timeline.views[this.view];
    this.seconds = clamp(seconds, span.fromSeconds, span.untilSeconds);
    this.isPinned = isPinned;
    this.stack.classList.toggle('pinned', isPinned);
    this.stack.style.setProperty('--cursor', `${100 * fractionOf(this.seconds, span)}%`);
    this.toolbar.show(this.view, span, this.seconds);
    for (const panel of this.panels) panel.read(this.stepAt(this.seconds));
    if (view) this.aside.replaceChildren(...momentAt(this.seconds, timeline, view, this.checks));
  }
}
