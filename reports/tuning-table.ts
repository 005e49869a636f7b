import { formatLatency } from './figures.ts';
import type { Row } from './inspection-columns.ts';
import type { CandidateResult, Estimate, TuningResult } from './tuning.ts';

export const HEADINGS = ['candidate', 'goodput %', 'vs first', 'rejected %', 'TTFT p99 s', 'recovery s', 'turns'];

/** Such as `81.3 ±0.4`. Where an interval was cut at 0 or 100, its longer side is shown. */
export function withReach({ mean, low, high }: Estimate, decimals = 1, unit = 1): string {
  if (mean === null) return '-';
  const shown = (value: number) => Number((value / unit).toFixed(decimals)).toFixed(decimals);
  return low === null || high === null ? shown(mean) : `${shown(mean)} ±${shown(Math.max(high - mean, mean - low))}`;
}

/** The reference first, then those that meet the objective, by goodput. */
export function inOrder({ candidates, reference }: TuningResult): CandidateResult[] {
  const goodputOf = ({ figures }: CandidateResult) => figures.goodputPercent.mean ?? 0;
  return candidates.toSorted(
    (a, b) =>
      Number(b.id === reference) - Number(a.id === reference) ||
      Number(b.meetsObjective) - Number(a.meetsObjective) ||
      goodputOf(b) - goodputOf(a),
  );
}

export const isUnrecovered = ({ scenarios }: CandidateResult) => scenarios.some((own) => own.unrecoveredRuns > 0);

export function rowOf(candidate: CandidateResult, reference: string): Row {
  const { id, figures, difference, onParetoFront, meetsObjective } = candidate;
  return {
    cells: [
      `${onParetoFront ? '*' : ' '} ${id}`,
      withReach(figures.goodputPercent),
      id === reference ? '' : withReach(difference.goodputPercent),
      withReach(figures.rejectedPercent),
      withReach(figures.ttftP99Ms, 2, 1000),
      (isUnrecovered(candidate) ? '>' : '') + withReach(figures.recoverySeconds, 0),
      withReach(figures.ladderTurns),
    ],
    remark: meetsObjective ? '' : 'misses the objective',
  };
}

export function objectiveLine({ objective, defaults }: TuningResult['scenarios'][number]): string {
  const { ttftMs, itlMs, rejectedPercent, attainmentPercent } = objective;
  const mark = (limit: (typeof defaults)[number]) => (defaults.includes(limit) ? ' (default)' : '');
  return [
    `first token within ${formatLatency(ttftMs)}${mark('ttftMs')}`,
    `token gap within ${formatLatency(itlMs)}${mark('itlMs')}`,
    ...(attainmentPercent > 0
      ? [`for at least ${attainmentPercent}% of admitted requests${mark('attainmentPercent')}`]
      : []),
    `${rejectedPercent < 100 ? `at most ${rejectedPercent}% rejected` : 'no limit on rejections'}${mark('rejectedPercent')}`,
  ].join(', ');
}
