import { formatLatency } from '../../platform/duration.ts';
import { formatCount } from '../../platform/numbers.ts';
import { aligned, isFigure } from '../blocks/terminal.ts';
import { printable } from '../text/printable.ts';
import type { BaselineResult, ScenarioResult } from './result.ts';
import { formatGpuHours } from './wording.ts';

const latency = (valueMs: number | null) => (valueMs === null ? '-' : formatLatency(valueMs));

/** A share too small to show is still not none. */
function percent(count: number, requests: number): string {
  if (requests === 0) return '-';
  const value = (100 * count) / requests;
  return count > 0 && value < 0.05 ? '<0.1%' : `${Number(value.toFixed(1))}%`;
}

const COLUMNS: Record<string, (run: BaselineResult) => string> = {
  'TTFT p50': ({ summary }) => latency(summary.ttftMs.p50),
  'TTFT p99': ({ summary }) => latency(summary.ttftMs.p99),
  'ITL p99': ({ summary }) => latency(summary.itlMs.p99),
  'latency p99': ({ summary }) => latency(summary.latencyMs.p99),
  rejected: ({ summary }) => percent(summary.rejected, summary.requests),
  failed: ({ summary }) => percent(summary.failed, summary.requests),
  unfinished: ({ summary }) => percent(summary.unfinished, summary.requests),
  'tokens/s': ({ summary }) => formatCount(summary.outputTokensPerSecond),
  'cache hits': ({ summary: { cacheHitPercent = null } }) =>
    percent(cacheHitPercent ?? 0, cacheHitPercent === null ? 0 : 100),
  'GPU-hours': ({ summary }) => formatGpuHours(summary.gpuHours ?? 0),
};

/** A pinned run is compared with the analyzer that it would otherwise have. */
export const labelOf = (run: BaselineResult, all: readonly BaselineResult[]) =>
  run.label ??
  (all.findLast(({ policy, label }) => policy === run.policy && !label) === run ? run.policy : 'recorded weights');

/** A run beside its baselines, as a table. Empty without `--compare`. */
export function comparisonLines(result: ScenarioResult): string[] {
  if (!result.baselines) return [];
  const runs = [result, ...result.baselines];
  const measured = runs.filter(({ status }) => status !== 'error');
  const rows = [
    ['policy', ...Object.keys(COLUMNS)],
    ...measured.map((run) => [printable(labelOf(run, runs)), ...Object.values(COLUMNS).map((cell) => cell(run))]),
  ];
  return [
    ...aligned(rows, { isRight: isFigure }),
    ...runs
      .filter(({ status }) => status === 'error')
      .map(({ policy, label = policy, reason }) => printable(`${label} could not run: ${reason}`)),
  ];
}
