import { formatSeconds } from '../../platform/duration.ts';
import { median } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { type Chart, type Column, type Line, PALETTE_SIZE } from '../html/timeline.ts';
import type { Band, MemberSeries, PodSeries, RuleSeries, RunSeries } from './series.ts';

/** Three figures are all that a chart can show, and they keep the page small. */
const rounded = (column: Column): Column =>
  column.map((value) => (value === null || Number.isInteger(value) ? value : Number(value.toPrecision(3))));

export const highest = (values: readonly number[]) => values.reduce((a, b) => Math.max(a, b));
const lowest = (values: readonly number[]) => values.reduce((a, b) => Math.min(a, b));
export const sum = (values: Column) => values.reduce<number>((total, value) => total + (value ?? 0), 0);
export const middleOf = (values: readonly number[]) => median(values, 'upper');

/** From the palette's far end, so as not to be taken for the first pods. */
const backendColor = (index: number) => PALETTE_SIZE - 1 - (index % PALETTE_SIZE);

/** One value for each bucket, from those columns that have one there. */
export function across(columns: readonly Column[], combine: (values: readonly number[]) => number): Column {
  return (columns[0] ?? []).map((_, bucket) => {
    const values = columns.map((column) => column[bucket]).filter((value) => typeof value === 'number');
    return values.length === 0 ? null : combine(values);
  });
}

/** A share over blocks of `size` buckets, in which each bucket counts by its requests. */
export function pooled(share: Column, admitted: readonly number[], size: number): Column {
  const blocks = Array.from({ length: Math.ceil(share.length / size) }, (_, block) => {
    const shares = share.slice(block * size, (block + 1) * size);
    const counts = admitted.slice(block * size, (block + 1) * size);
    if (sum(counts) === 0 || shares.every((value) => value === null)) return null;
    return sum(shares.map((value, index) => (value ?? 0) * (counts[index] ?? 0))) / sum(counts);
  });
  return share.map((_, bucket) => blocks[Math.floor(bucket / size)] ?? null);
}

/** What a baseline of `--compare` has in place of the run's own. */
export interface Compared<Series> {
  readonly policy: string;
  readonly series: Series | undefined;
}

function baselineLines<Series>(
  baselines: readonly Compared<Series>[],
  what: string | ((series: Series) => string),
  columnOf: (series: Series) => Column | undefined,
): Line[] {
  return baselines.flatMap(({ policy, series }, index) => {
    const values = series && columnOf(series);
    const color = `baseline-${(index % 4) as 0 | 1 | 2 | 3}` as const;
    if (!series || !values) return [];
    return {
      label: `${policy}, ${typeof what === 'string' ? what : what(series)}`,
      color,
      values: rounded(values),
      isDashed: true,
    };
  });
}

/** Many as one: their median, inside a band from the lowest to the highest. */
function bandLines(noun: string, middles: readonly Column[], lows = middles, highs = middles): Line[] {
  if (middles.length === 0) return [];
  const range = { low: rounded(across(lows, lowest)), high: rounded(across(highs, highest)) };
  return [{ label: countOf(middles.length, noun), color: 'quiet', values: rounded(across(middles, middleOf)), range }];
}

const CHECKS = ['weight', 'annotation-weight', 'share'];
/** A share of fewer requests than this is mostly chance. */
const REQUESTS_FOR_A_SHARE = 100;
const MIN_BLOCKS = 8;
/** A bucket this long can hide a spike, so its extremes are shaded. */
const LONG_BUCKET_SECONDS = 20;

interface Split {
  readonly rule: RuleSeries;
  readonly bucketSeconds: number;
  readonly baselines: readonly Compared<RuleSeries>[];
}

/** How many buckets it takes for each of `parts` to get enough requests. */
function blockSize({ requests: { admitted } }: RuleSeries, parts: number): number {
  const wanted = Math.ceil((REQUESTS_FOR_A_SHARE * parts * admitted.length) / Math.max(1, sum(admitted)));
  return Math.max(1, Math.min(wanted, Math.floor(admitted.length / MIN_BLOCKS)));
}

const noteOf = (seconds: number) =>
  `thick: weight, as a percent of the rule's total · thin: share delivered in each ${formatSeconds(seconds)}`;

function rangeOf({ min, max }: Band): Line['range'] {
  return min.some((value, at) => value !== max[at]) ? { low: rounded(min), high: rounded(max) } : undefined;
}

/** Baselines are drawn for `lead` alone, or for the pod in its place where they have none of that name. */
export function podWeightChart(split: Split, focus: readonly MemberSeries[], lead: string | undefined): Chart {
  const { rule, bucketSeconds, baselines } = split;
  const size = blockSize(rule, rule.members.length);
  const others = rule.members.filter((member) => !focus.includes(member));
  const ofOthers = (part: 'min' | 'mean' | 'max') => others.map(({ weight }) => weight[part]);
  const place = rule.members.findIndex(({ pod }) => pod === lead);
  const leadOf = ({ members }: RuleSeries) => members.find(({ pod }) => pod === lead) ?? members[place] ?? members[0];
  const lines: Line[] = [
    ...focus.map(({ pod, weight, share }, color) => ({
      label: pod,
      color,
      values: rounded(weight.last ?? weight.mean),
      range: bucketSeconds >= LONG_BUCKET_SECONDS ? rangeOf(weight) : undefined,
      delivered: rounded(pooled(share, rule.requests.admitted, size)),
    })),
    ...bandLines('other pod', ofOthers('mean'), ofOthers('min'), ofOthers('max')),
    ...baselineLines(
      baselines,
      (theirs) => `share of ${leadOf(theirs)?.pod}`,
      (theirs) => leadOf(theirs) && deliveredTo([leadOf(theirs) as MemberSeries], theirs, theirs.members.length),
    ),
  ];
  const note = noteOf(size * bucketSeconds);
  return { title: 'Weight against delivered share', note, unit: 'percent', isTall: true, checks: CHECKS, lines };
}

export const backendsOf = ({ members }: RuleSeries) => [...new Set(members.map(({ backend }) => backend))];

/** The share of some members together, as one of so many `parts`. */
function deliveredTo(members: readonly MemberSeries[], rule: RuleSeries, parts: number): Column {
  const shares = members.map(({ share }) => share);
  return rounded(pooled(across(shares, sum), rule.requests.admitted, blockSize(rule, parts)));
}

/** None where it would repeat the pods' chart, or be one line at 100%. Of several baselines, none is drawn. */
export function backendWeightCharts({ rule, bucketSeconds, baselines }: Split): Chart[] {
  const { policy, series: theirs } = (baselines.length === 1 && baselines[0]) || {};
  const [own, others] = [backendsOf(rule), theirs ? backendsOf(theirs) : []];
  if (others.length < 2 && (own.length < 2 || own.length === rule.members.length)) return [];
  const names = [...new Set([...own, ...others])];
  const linesOf = (each: RuleSeries) =>
    backendsOf(each).map((name, _, all) => {
      const members = each.members.filter(({ backend }) => backend === name);
      const weights = members.map(({ weight }) => weight.last ?? weight.mean);
      const delivered = deliveredTo(members, each, all.length);
      return {
        label: name,
        color: backendColor(names.indexOf(name)),
        values: rounded(across(weights, sum)),
        delivered,
      };
    });
  const dashed = (theirs ? linesOf(theirs) : []).map((line) => ({
    ...line,
    label: `${policy}, ${line.label}`,
    isDashed: true,
  }));
  const note = noteOf(blockSize(rule, own.length) * bucketSeconds);
  return [{ title: 'By backend', note, unit: 'percent', checks: CHECKS, lines: [...linesOf(rule), ...dashed] }];
}

/** The load of a whole run, or of one rule, which also has its route's capacity reduction. */
export interface Load extends Pick<RunSeries, 'requests' | 'pods' | 'backends' | 'queries'> {
  readonly reduction?: Band;
}

type Baselines = readonly Compared<Load>[];

const GAUGES = [
  { key: 'queue', title: 'Queue', note: 'requests waiting', unit: 'count' },
  { key: 'kvPercent', title: 'KV cache use', unit: 'percent' },
] as const;

const LATENCIES = [
  { key: 'ttftMs', title: 'Time to first token (TTFT)', check: 'ttft' },
  { key: 'itlMs', title: 'Inter-token latency (ITL)', check: 'itl' },
  { key: 'latencyMs', title: 'End-to-end latency', check: 'latency' },
] as const;

const LOSSES = [
  { key: 'rejected', color: 'warn' },
  { key: 'failed', color: 'bad' },
  { key: 'unfinished', color: 'quiet' },
] as const;

/** `focus` names the pods that get a line of their own. */
export const loadCharts = (load: Load, baselines: Baselines, focus: readonly string[]): Chart[] => [
  ...gaugeCharts(load, baselines, focus),
  ...latencyCharts(load, baselines),
  capacityChart(load, baselines),
  readyPodsChart(load, baselines),
  ...queryCharts(load, baselines),
];

function gaugeCharts({ pods }: Load, baselines: Baselines, focus: readonly string[]): Chart[] {
  return GAUGES.map(({ key, ...chart }) => {
    const columnsOf = (some: readonly PodSeries[]) => some.map((pod) => pod[key]);
    const lines = [
      ...focus.flatMap((name, color) =>
        pods.filter(({ pod }) => pod === name).map((pod) => ({ label: name, color, values: rounded(pod[key]) })),
      ),
      ...bandLines(focus.length > 0 ? 'other pod' : 'pod', columnsOf(pods.filter(({ pod }) => !focus.includes(pod)))),
      ...baselineLines(baselines, 'highest', (theirs) => across(columnsOf(theirs.pods), highest)),
    ];
    return { ...chart, checks: [], lines };
  });
}

function latencyCharts({ requests }: Load, baselines: Baselines): Chart[] {
  return LATENCIES.map(({ key, title, check }) => {
    const lines: Line[] = [
      { label: 'p99', color: 'ink', values: rounded(requests[key].p99) },
      { label: 'p50', color: 'quiet', values: rounded(requests[key].p50) },
      ...baselineLines(baselines, 'p99', (theirs) => theirs.requests[key].p99),
    ];
    return { title, unit: 'ms', checks: [check], lines };
  });
}

function capacityChart(load: Load, baselines: Baselines): Chart {
  const { reduction } = load;
  const losses = LOSSES.flatMap(({ key, color }): Line[] => {
    const percentsOf = ({ requests: { [key]: counts, arrived } }: Load) =>
      counts.some((count) => count > 0)
        ? arrived.map((total, at) => (total === 0 ? null : (100 * (counts[at] ?? 0)) / total))
        : undefined;
    const own = percentsOf(load);
    return [
      ...(own ? [{ label: key, color, values: rounded(own) }] : []),
      ...baselineLines(baselines, key, percentsOf),
    ];
  });
  // Of several baselines most have no analyzer, and would each add a line at 0.
  const theirs = baselineLines(baselines, 'reduction', ({ reduction }) =>
    baselines.length === 1 || reduction?.max.some(Boolean) ? reduction?.max : undefined,
  );
  return {
    title: reduction ? 'Capacity reduction and lost requests' : 'Lost requests',
    unit: 'percent',
    checks: ['capacity-reduction', ...LOSSES.map(({ key }) => key)],
    lines: reduction
      ? [{ label: 'reduction', color: 'ink', values: rounded(reduction.max) }, ...theirs, ...losses]
      : losses,
  };
}

function readyPodsChart(load: Load, baselines: Baselines): Chart {
  const { backends } = load;
  const fewestOf = (each: Load) => each.backends.map(({ readyPods }) => readyPods.min);
  const totalOf = (each: Load) => across(fewestOf(each), sum);
  const own = backends.map(
    ({ backend, readyPods }, index): Line => ({ label: backend, color: backendColor(index), values: readyPods.min }),
  );
  const lines: Line[] = [
    { label: (own.length === 1 && own[0]?.label) || 'all', color: 'ink', values: totalOf(load) },
    ...(own.length > 1 && own.length <= PALETTE_SIZE ? own : []),
    ...baselineLines(baselines, 'all', totalOf),
  ];
  return { title: 'Ready pods', note: 'the fewest in each step', unit: 'count', checks: ['ready-pods'], lines };
}

function queryCharts({ queries = [] }: Load, baselines: Baselines): Chart[] {
  return queries.map(({ description, values: { min, max } }) => {
    const top: Line = { label: 'highest', color: 'ink', values: rounded(max) };
    const lines: Line[] =
      min.join() === max.join()
        ? [{ ...top, label: 'value' }]
        : [top, { label: 'lowest', color: 'quiet', values: rounded(min) }];
    const highestOf = (theirs: Load) => theirs.queries?.find((query) => query.description === description)?.values.max;
    lines.push(...baselineLines(baselines, 'highest', highestOf));
    return { title: description, unit: 'number', checks: [description], lines };
  });
}
