import { button, element } from './dom.ts';
import { fractionOf, type Span } from './span.ts';

export interface LaneItem extends Span {
  readonly label: string;
  readonly tone: 'bad' | 'quiet';
  readonly choose: () => void;
}

const MAX_LANES = 4;
const PIXELS_PER_LETTER = 6.4;

/** Labelled bars above the charts, packed into a few lanes. Those that find no room show after a zoom. */
export function lanesOf(items: readonly LaneItem[], span: Span, width: number): HTMLElement[] {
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
    bar.style.left = `${xOf(fromSeconds) - left}px`;
    bar.style.width = `${xOf(untilSeconds) - xOf(fromSeconds)}px`;
    const item = button(tone, choose, label, bar);
    item.style.left = `${left}px`;
    item.style.width = `${right - left}px`;
    lane.root.append(item);
    lane.taken.push([left, right]);
  }
  const rest = hidden > 0 ? [element('div', 'quiet', `and ${hidden} more: zoom in to see them`)] : [];
  return [...lanes.map(({ root }) => root), ...rest];
}
