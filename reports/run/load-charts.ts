import { type Chart, type Line, PALETTE_SIZE } from '../html/timeline.ts';
import { across, backendColor, bandLines, highest, type Rival, rivalLines, rounded, sum } from './chart-lines.ts';
import type { BackendSeries, Band, PodSeries, RequestSeries, RunSeries } from './series.ts';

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

export function gaugeCharts(
  pods: readonly PodSeries[],
  focus: readonly string[],
  rivals: readonly Rival<readonly PodSeries[]>[],
): Chart[] {
  return GAUGES.map(({ key, ...chart }) => {
    const columnsOf = (some: readonly PodSeries[]) => some.map((pod) => pod[key]);
    const lines = [
      ...focus.flatMap((name, color) =>
        pods.filter(({ pod }) => pod === name).map((pod) => ({ label: name, color, values: rounded(pod[key]) })),
      ),
      ...bandLines(focus.length > 0 ? 'other pod' : 'pod', columnsOf(pods.filter(({ pod }) => !focus.includes(pod)))),
      ...rivalLines(rivals, 'highest', (theirs) => across(columnsOf(theirs), highest)),
    ];
    return { ...chart, checks: [], lines };
  });
}

export function latencyCharts(requests: RequestSeries, rivals: readonly Rival<RequestSeries>[]): Chart[] {
  return LATENCIES.map(({ key, title, check }) => {
    const lines: Line[] = [
      { label: 'p99', color: 'ink', values: rounded(requests[key].p99) },
      { label: 'p50', color: 'quiet', values: rounded(requests[key].p50) },
      ...rivalLines(rivals, 'p99', (theirs) => theirs[key].p99),
    ];
    return { title, unit: 'ms', checks: [check], lines };
  });
}

export function capacityChart(
  requests: RequestSeries,
  rivals: readonly Rival<RequestSeries>[],
  reduction?: Band,
  rivalReductions: readonly Rival<Band>[] = [],
): Chart {
  const losses = LOSSES.flatMap(({ key, color }): Line[] => {
    const percentsOf = ({ [key]: counts, arrived }: RequestSeries) =>
      counts.some((count) => count > 0)
        ? arrived.map((total, at) => (total === 0 ? null : (100 * (counts[at] ?? 0)) / total))
        : undefined;
    const own = percentsOf(requests);
    return [...(own ? [{ label: key, color, values: rounded(own) }] : []), ...rivalLines(rivals, key, percentsOf)];
  });
  // Of several baselines most have no analyzer, and would each add a line at 0.
  const theirs = rivalLines(rivalReductions, 'reduction', ({ max }) =>
    rivals.length === 1 || max.some(Boolean) ? max : undefined,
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

export function readyPodsChart(
  backends: readonly BackendSeries[],
  rivals: readonly Rival<readonly BackendSeries[]>[],
): Chart {
  const totalOf = (some: readonly BackendSeries[]) =>
    across(
      some.map(({ readyPods }) => readyPods.min),
      sum,
    );
  const own = backends.map(
    ({ backend, readyPods }, index): Line => ({ label: backend, color: backendColor(index), values: readyPods.min }),
  );
  const total: Line = {
    label: backends.length === 1 ? (backends[0]?.backend as string) : 'all',
    color: 'ink',
    values: totalOf(backends),
  };
  const lines = [
    total,
    ...(own.length > 1 && own.length <= PALETTE_SIZE ? own : []),
    ...rivalLines(rivals, 'all', totalOf),
  ];
  return { title: 'Ready pods', note: 'the fewest in each step', unit: 'count', checks: ['ready-pods'], lines };
}

export function queryCharts({ queries = [] }: RunSeries, rivals: readonly Rival<RunSeries>[]): Chart[] {
  return queries.map(({ description, values: { min, max } }) => {
    const top: Line = { label: 'highest', color: 'ink', values: rounded(max) };
    const lines: Line[] =
      min.join() === max.join()
        ? [{ ...top, label: 'value' }]
        : [top, { label: 'lowest', color: 'quiet', values: rounded(min) }];
    const highestOf = (theirs: RunSeries) =>
      theirs.queries?.find((query) => query.description === description)?.values.max;
    lines.push(...rivalLines(rivals, 'highest', highestOf));
    return { title: description, unit: 'number', checks: [description], lines };
  });
}
