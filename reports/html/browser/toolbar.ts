import { formatSeconds } from '../../figures.ts';
import type { Timeline } from '../timeline.ts';
import type { Span } from './axes.ts';
import { button, element } from './dom.ts';

interface Controls {
  chooseView(index: number): void;
  pin(seconds: number): void;
  /** A factor above 1 shows more time. */
  scale(factor: number): void;
}

/** All that a pointer can do on the charts, as controls that a keyboard and a screen reader can work. */
export class Toolbar {
  readonly root = element('div', 'toolbar');
  private readonly chooser = element('select');
  private readonly slider = element('input');
  private readonly clock = element('span', 'clock');
  private readonly range = element('span', 'range quiet');

  constructor(
    private readonly timeline: Timeline,
    controls: Controls,
  ) {
    const { chooser, slider } = this;
    const { views, fromSeconds, stepSeconds } = timeline;
    chooser.append(...views.map(({ title }) => element('option', '', title)));
    chooser.ariaLabel = 'What the charts show';
    chooser.addEventListener('change', () => controls.chooseView(chooser.selectedIndex));
    slider.type = 'range';
    slider.ariaLabel = 'Moment';
    slider.addEventListener('input', () => controls.pin(fromSeconds + slider.valueAsNumber * stepSeconds));
    const buttons = element(
      'div',
      'buttons',
      views.length > 1 ? chooser : element('b', '', views[0]?.title),
      this.range,
      button('', () => controls.scale(0.5), 'Zoom in'),
      button('', () => controls.scale(2), 'Zoom out'),
      button('', () => controls.scale(Number.POSITIVE_INFINITY), 'Whole run'),
    );
    this.root.append(buttons, element('div', 'scrubber', this.clock, slider));
  }

  show(view: number, span: Span, seconds: number): void {
    const { fromSeconds, stepSeconds } = this.timeline;
    const stepsTo = (at: number) => (at - fromSeconds) / stepSeconds;
    this.chooser.selectedIndex = view;
    this.slider.min = String(Math.round(stepsTo(span.fromSeconds)));
    this.slider.max = String(Math.round(stepsTo(span.untilSeconds)));
    this.slider.valueAsNumber = Math.round(stepsTo(seconds));
    this.slider.ariaValueText = formatSeconds(seconds);
    this.clock.textContent = formatSeconds(Math.round(seconds));
    this.range.textContent = `${formatSeconds(span.fromSeconds)} to ${formatSeconds(span.untilSeconds)}`;
  }
}
