import type uPlot from 'uplot';
import { formatLatency, formatSeconds } from '../../../platform/duration.ts';
import { formatCount } from '../../../platform/numbers.ts';
import { ticksOver } from '../ticks.ts';
import type { Chart, Unit } from '../timeline.ts';
import { paint } from './dom.ts';
import type { TimeSpan } from './span.ts';

/** The same on every chart, so that their time axes line up. The styles know them as --axis and --margin. */
export const AXIS_PIXELS = 56;
export const MARGIN_PIXELS = 26;

const TIME_STEPS = [0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].concat(
  [1, 2, 3, 6, 12, 24, 48, 168, 720, 8760].map((hours) => hours * 3600),
);
/** Latencies that differ by more than this factor get a logarithmic scale. */
const WIDEST_LINEAR = 40;

/** The longest round time of which the span holds at least `count`. */
export const roundStepOf = ({ fromSeconds, untilSeconds }: TimeSpan, count: number) =>
  TIME_STEPS.findLast((step) => step * count <= untilSeconds - fromSeconds) ?? 0.01;

export function formatValue(value: number | null | undefined, unit: Unit): string {
  if (value === null || value === undefined) return '–';
  if (unit === 'ms') return formatLatency(value);
  return unit === 'percent' || value < 1000 ? `${value}${unit === 'percent' ? '%' : ''}` : formatCount(value);
}

export function isLogarithmic({ unit, lines }: Chart): boolean {
  const values = lines.flatMap((line) => line.values).filter((value) => value !== null);
  return unit === 'ms' && Math.min(...values) > 0 && Math.max(...values) > WIDEST_LINEAR * Math.min(...values);
}

export function valueScale(chart: Chart): uPlot.Scale {
  if (isLogarithmic(chart)) {
    const range: uPlot.Range.Function = (_, min, max) => [
      10 ** Math.floor(Math.log10(min || 1)),
      10 ** (Math.floor(Math.log10(max || 1)) + 1),
    ];
    return { distr: 3, range };
  }
  const least = chart.unit === 'count' ? 2 : 0;
  const topOf = (max: number) => ticksOver(0, Math.max(max, least), 8).at(-1) ?? max;
  const bottomOf = (min: number, max: number) => (min < 0 ? (ticksOver(min, Math.max(0, max), 8)[0] ?? min) : 0);
  return { range: (_, min, max) => [bottomOf(min, max), topOf(max || (chart.unit === 'percent' ? 100 : least))] };
}

export function axesOf(chart: Chart): uPlot.Axis[] {
  const look = {
    stroke: () => paint('quiet'),
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    ticks: { show: false },
    gap: 6,
  };
  const isLog = isLogarithmic(chart);
  const powersOver = (min: number, max: number) => {
    const decades = Math.round(Math.log10(max / min));
    const stride = Math.ceil(decades / 3);
    return Array.from({ length: Math.floor(decades / stride) + 1 }, (_, index) => min * 10 ** (index * stride));
  };
  const isTick = (tick: number, max: number) => tick <= max && (chart.unit !== 'count' || Number.isInteger(tick));
  const tickText = (value: number) =>
    chart.unit === 'ms' && value >= 1000 ? `${formatValue(value / 1000, 'count')}s` : formatValue(value, chart.unit);
  return [
    {
      ...look,
      size: 22,
      space: 70,
      incrs: TIME_STEPS,
      grid: { show: false },
      values: (_, at) => at.map(formatSeconds),
    },
    {
      ...look,
      size: AXIS_PIXELS,
      grid: { stroke: () => paint('rule'), width: 1, filter: (_, values) => values },
      splits: (_, _axis, min, max) =>
        isLog
          ? powersOver(min, max)
          : ticksOver(min, max, chart.isTall ? 5 : 3).filter((tick) => tick >= min && isTick(tick, max)),
      filter: (_, values) => values,
      values: (_, values) => values.map(tickText),
    },
  ];
}
