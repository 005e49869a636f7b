import { button, element } from './dom.ts';
import { fractionOf, type TimeSpan } from './span.ts';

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
  const xOf = (seconds: number) => Math.min(1, Math.max(0, fractionOf(seconds, span))) * width;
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
