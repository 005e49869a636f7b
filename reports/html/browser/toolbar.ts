import { formatSeconds } from '../../../platform/duration.ts';
import type { Timeline } from '../timeline.ts';
import { roundStepOf } from './axes.ts';
import { button, element } from './dom.ts';
import type { TimeSpan } from './span.ts';

const SLIDER_STEPS = 60;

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
  private readonly range = element('span', 'range quiet');

  constructor({ views, run }: Timeline, controls: Controls) {
    const { chooser, slider } = this;
    chooser.append(...views.map(({ title }) => element('option', '', title)));
    chooser.ariaLabel = 'What the charts show';
    chooser.addEventListener('change', () => controls.chooseView(chooser.selectedIndex));
    slider.type = 'range';
    slider.ariaLabel = 'Moment';
    slider.addEventListener('input', () => controls.pin(slider.valueAsNumber));
    const zoom = element(
      'span',
      'zoom',
      button('', () => controls.scale(0.5), 'Zoom in'),
      button('', () => controls.scale(2), 'Zoom out'),
      button('', () => controls.scale(Number.POSITIVE_INFINITY), 'Whole run'),
    );
    const title = views.length > 1 ? chooser : element('b', '', views[0]?.title);
    if (run) this.root.append(element('div', 'run', `On ${run}`));
    this.root.append(element('div', 'buttons', title, this.range, zoom), element('div', 'scrubber', slider));
  }

  show(view: number, span: TimeSpan, seconds: number): void {
    this.chooser.selectedIndex = view;
    this.slider.min = String(span.fromSeconds);
    this.slider.max = String(span.untilSeconds);
    this.slider.step = String(roundStepOf(span, SLIDER_STEPS));
    this.slider.valueAsNumber = seconds;
    this.slider.ariaValueText = formatSeconds(seconds);
    const [at, from, until] = [seconds, span.fromSeconds, span.untilSeconds].map(formatSeconds);
    this.range.textContent = `at ${at}, of ${from} to ${until}`;
  }
}
