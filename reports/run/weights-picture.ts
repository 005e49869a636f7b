import { formatSeconds } from '../../platform/duration.ts';
import { addTo, groupBy } from '../../platform/grouping.ts';
import { mean } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { aligned } from '../blocks/terminal.ts';
import { printable } from '../text/printable.ts';
import type { TimelineEntry } from './result.ts';

const WIDTH = 40;
const MAX_PODS = 8;
const MAX_RULES = 3;
const HEADROOM = 4 / 3;
const BARS = '▁▂▃▄▅▆▇█';
const ZERO = '·';

/** A value for each entry of a rule's timeline, and none while the pod is no member. */
type Series = readonly (number | undefined)[];

interface Row {
  readonly label: string;
  /** Made only for the rows that are drawn, since pods come and go all through a long run. */
  series(): Series;
  readonly least: number;
  readonly most: number;
  readonly mean: number;
}

/** A line of bars for each pod, for the rules and pods that are furthest from an even and steady split. */
export function weightsPicture(timeline: readonly TimelineEntry[]): string[] {
  const entriesByRule = groupBy(
    timeline,
    ({ namespace, route, rule }) => `${namespace}/${route}${rule > 0 ? `, rule ${rule}` : ''}`,
  );
  const rules = [...entriesByRule]
    .map(([title, entries]) => ({ title, entries, pods: podRows(entries) }))
    .filter(({ pods }) => pods.length > 0);
  const shown = topScoring(rules, MAX_RULES, ({ pods }) => highest(pods.map(({ least, most }) => most - least)));
  return [
    ...shown.flatMap(({ title, entries, pods }) => ruleLines(title, entries, pods)),
    ...(shown.length < rules.length ? [`… and ${countOf(rules.length - shown.length, 'steadier rule')}`] : []),
  ];
}

function ruleLines(title: string, entries: readonly TimelineEntry[], pods: readonly Row[]): string[] {
  const even = mean(pods.map((pod) => pod.mean));
  const shown = topScoring(pods, MAX_PODS, ({ least, most }) => Math.max(most - even, even - least));
  const others = pods.filter((pod) => !shown.includes(pod));
  // With room above an even split, so that it does not look like a full one.
  const top = highest([Math.min(100, even * HEADROOM), ...pods.map(({ most }) => most)]);
  const reductions = entries.map(({ capacityReduction }) => capacityReduction);
  const reduction = rowOf('capacity reduction', reductions, () => reductions);
  const rows = [...shown, ...(reduction.most > 0 ? [reduction] : [])];
  const span = [entries[0], entries.at(-1)].map((entry) => formatSeconds(entry?.atSeconds ?? 0));
  const lines = aligned(
    rows.map((row) => [`  ${row.label}`, barsOf(row, row === reduction ? reduction.most : top), rangeOf([row])]),
  );
  if (others.length > 0)
    lines.splice(shown.length, 0, `  … and ${countOf(others.length, 'pod')} at ${rangeOf(others)}`);
  return [`weights on ${printable(title)} from ${span.join(' to ')}`, ...lines];
}

function podRows(entries: readonly TimelineEntry[]): Row[] {
  const valuesByPod = new Map<string, number[]>();
  for (const { weights } of entries) for (const pod in weights) addTo(valuesByPod, pod, weights[pod] as number);
  return [...valuesByPod].map(([pod, values]) =>
    rowOf(printable(pod), values, () => entries.map(({ weights }) => weights[pod])),
  );
}

function rowOf(label: string, values: readonly number[], series: () => Series): Row {
  return { label, series, mean: mean(values), least: lowest(values), most: highest(values) };
}

/** A bar shows the value of its stretch that is furthest from the mean, so that a short dip is not lost. */
function barsOf(row: Row, top: number): string {
  const values = row.series();
  return Array.from({ length: WIDTH }, (_, column) => {
    const [from = 0, until = 0] = [column, column + 1].map((edge) => Math.floor((edge * values.length) / WIDTH));
    const stretch = values.slice(from, Math.max(until, from + 1)).filter((value) => value !== undefined);
    const [value] = topScoring(stretch, 1, (each) => Math.abs(each - row.mean));
    if (value === undefined) return ' ';
    return value > 0 ? BARS[Math.max(1, Math.round((value / top) * BARS.length)) - 1] : ZERO;
  }).join('');
}

function rangeOf(rows: readonly Row[]): string {
  const ends = [lowest(rows.map(({ least }) => least)), highest(rows.map(({ most }) => most))];
  return `${[...new Set(ends.map((percent) => Number(percent.toPrecision(percent < 1 ? 2 : 3))))].join('-')}%`;
}

/** Those with the highest scores, in their own order. */
function topScoring<Item>(items: readonly Item[], count: number, scoreOf: (item: Item) => number): Item[] {
  return items
    .map((item, index) => ({ item, index, score: scoreOf(item) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, count)
    .sort((a, b) => a.index - b.index)
    .map(({ item }) => item);
}

const highest = (values: readonly number[]) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const lowest = (values: readonly number[]) => values.reduce((a, b) => Math.min(a, b), Infinity);
