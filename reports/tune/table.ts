import { formatLatency, formatSeconds } from '../../platform/duration.ts';
import { formatPercent } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import type { TableRow } from '../text/columns.ts';
import type {
  CandidateResult,
  Estimate,
  Miss,
  ParetoAxis,
  Rematch,
  TuningResult,
  TuningVerdict,
  WorstWindow,
} from './result.ts';

const WINDOW_HEADINGS = ['worst from', 'its goodput', 'its rejected'];

export const HEADINGS = [
  'candidate',
  'goodput %',
  'vs first',
  'rejected %',
  ...WINDOW_HEADINGS,
  'TTFT p99 s',
  'recovery s',
  'turns',
  'over limit',
];

export const COLUMN_MEANINGS = {
  'goodput %': 'requests served within both limits, of all that arrived',
  'vs first': "goodput minus the first row's, on the same seeds",
  'rejected %': 'requests that capacity reduction rejected',
  'worst from':
    'the start of the window with the least goodput, and then the percent served within the limits and rejected in it',
  'TTFT p99 s': 'the 99th percentile of time to first token, in seconds',
  'recovery s': 'the longest time, in seconds, for which over a tenth of admitted requests missed the limits',
  turns: 'how often capacity reduction changed direction',
  'over limit': 'served requests that exceeded the limit on time to first token (TTFT) or inter-token latency (ITL)',
  standing:
    'a candidate on the Pareto front meets the objective, and clearly beats each row above it in rejections or TTFT. ' +
    'Attainment is the percent of admitted requests within both limits',
};

type Heading = readonly [words: string, color: 'green' | 'yellow' | 'red'];

const VERDICTS: Record<TuningVerdict, Heading> = {
  clear: ['CLEAR WINNER', 'green'],
  'no-clear-winner': ['NO CLEAR WINNER', 'yellow'],
  'not-needed': ['NOT NEEDED', 'green'],
  'none-meets-objective': ['NONE MEETS THE OBJECTIVE', 'red'],
};

const ADVANTAGES: Record<ParetoAxis, string> = {
  goodputPercent: 'more goodput',
  rejectedPercent: 'rejects fewer',
  ttftP99Ms: 'shorter TTFT',
};

/** Such as `81.3 ±0.4`, or `2 (0-9)` where the interval was cut at 0 or 100. */
export function withInterval({ mean, low, high }: Estimate, decimals = 1, unit = 1): string {
  if (mean === null) return '-';
  const shown = (value: number) => Number((value / unit).toFixed(decimals)).toFixed(decimals);
  if (low === null || high === null) return shown(mean);
  const isCut = (low === 0 || high === 100) && shown(high - mean) !== shown(mean - low);
  return isCut ? `${shown(mean)} (${shown(low)}-${shown(high)})` : `${shown(mean)} ±${shown(high - mean)}`;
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

export const spanOf = ({ fromSeconds, untilSeconds }: WorstWindow) =>
  `from ${formatSeconds(fromSeconds)} to ${formatSeconds(untilSeconds)}`;

function windowCells(window: WorstWindow | null): string[] {
  if (!window) return WINDOW_HEADINGS.map(() => '-');
  const { fromSeconds, goodputPercent, rejectedPercent } = window;
  // Where every request is good, no window is the worst.
  const from = goodputPercent.mean === 100 ? '-' : formatSeconds(fromSeconds);
  return [from, formatPercent(goodputPercent.mean), formatPercent(rejectedPercent.mean)];
}

export const isUnrecovered = ({ scenarios }: CandidateResult) => scenarios.some((own) => own.unrecoveredRuns > 0);

export function rowOf(candidate: CandidateResult, reference: string): TableRow {
  const { id, figures, difference, onParetoFront } = candidate;
  return {
    cells: [
      `${onParetoFront ? '*' : ' '} ${id}`,
      withInterval(figures.goodputPercent),
      id === reference ? '' : withInterval(difference.goodputPercent),
      withInterval(figures.rejectedPercent),
      ...windowCells(candidate.worstWindow),
      withInterval(figures.ttftP99Ms, 2, 1000),
      (isUnrecovered(candidate) ? '>' : '') + withInterval(figures.recoverySeconds, 0),
      withInterval(figures.ladderTurns),
      overLimitOf(candidate),
    ],
    remark: remarkOn(candidate),
  };
}

/** Which limit its slow requests break, in the scenario where that is worst. */
function overLimitOf({ scenarios }: CandidateResult): string {
  const worst = (limit: 'ttft' | 'itl') =>
    Math.max(...scenarios.map(({ overLimitPercent }) => overLimitPercent?.[limit] ?? 0));
  return (
    (['ttft', 'itl'] as const)
      .flatMap((limit) => (worst(limit) >= 0.05 ? `${limit.toUpperCase()} ${formatPercent(worst(limit))}` : []))
      .join(', ') || '-'
  );
}

export const SIZING_HEADINGS = ['pods', 'load', 'candidate', 'goodput %', ...WINDOW_HEADINGS, 'objective'];

export const sizingRows = ({ sizing }: TuningResult) =>
  (sizing?.tried ?? []).map(({ pods, loadMultiple, candidate, goodputPercent, worstWindow, meetsObjective }) => [
    String(pods),
    `×${loadMultiple}`,
    candidate,
    withInterval(goodputPercent),
    ...windowCells(worstWindow),
    meetsObjective ? 'met' : 'missed',
  ]);

/** Why it misses the objective, or what it offers in return for less goodput than the reference. */
function remarkOn({ meetsObjective, onParetoFront, advantages, scenarios }: CandidateResult): string {
  if (meetsObjective) return onParetoFront ? advantages.map((axis) => ADVANTAGES[axis]).join(', ') : '';
  const lowest = Math.min(
    ...scenarios
      .filter(({ misses }) => misses.includes('attainment'))
      .map(({ figures }) => figures.attainmentPercent.mean ?? 0),
  );
  const words: Record<Miss, string> = {
    attainment: `${formatPercent(lowest)} attainment`,
    rejected: 'too many rejected',
    itl: 'no ITL within its limit',
    'window-attainment': 'attainment in a window',
    'window-rejected': 'too many rejected in a window',
  };
  return `misses: ${[...new Set(scenarios.flatMap(({ misses }) => misses))].map((miss) => words[miss]).join(', ')}`;
}

export const sweepSize = ({ candidates, seeds, runs }: TuningResult) =>
  [countOf(candidates.length, 'candidate'), countOf(seeds, 'seed'), countOf(runs, 'run')].join(', ');

export const rematchesOf = ({ otherAssumptions, confirmation }: TuningResult) => [
  ...otherAssumptions,
  ...(confirmation ? [{ ...confirmation, name: 'fresh seeds' }] : []),
];

export function outcomeOf({ holds, tooClose, best }: Rematch): string {
  if (tooClose) return 'too close to call';
  if (holds) return 'holds';
  return best === null ? 'none meets the objective' : 'does not hold';
}

/** The verdict in a few words, with what would make the bare verdict mislead. */
export function verdictHeading({ recommendation: { verdict, robust }, candidates }: TuningResult): Heading {
  const isAlone = candidates.filter(({ availableInF5 }) => availableInF5).length === 1;
  if (verdict === 'no-clear-winner' && isAlone) return ['NOTHING TO COMPARE', 'yellow'];
  if (verdict === 'clear' && !robust) return ['THE WINNER DEPENDS ON THE ASSUMPTIONS', 'yellow'];
  return VERDICTS[verdict];
}

export function objectiveLine({ objective, defaults }: TuningResult['scenarios'][number]): string {
  const { ttftMs, itlMs, rejectedPercent, attainmentPercent, windowMs } = objective;
  const mark = (limit: (typeof defaults)[number]) => (defaults.includes(limit) ? ' (default)' : '');
  return [
    `TTFT within ${formatLatency(ttftMs)}${mark('ttftMs')}`,
    `ITL within ${formatLatency(itlMs)}${mark('itlMs')}`,
    attainmentPercent > 0
      ? `for at least ${attainmentPercent}% of admitted requests${mark('attainmentPercent')}`
      : `for at least one request${defaults.includes('attainmentPercent') ? ' (you set no limit)' : ''}`,
    `${rejectedPercent < 100 ? `at most ${rejectedPercent}% rejected` : 'no limit on rejections'}${mark('rejectedPercent')}`,
    ...(attainmentPercent > 0 || rejectedPercent < 100
      ? [`in every ${formatSeconds(windowMs / 1000)}${mark('windowMs')}`]
      : []),
  ].join(', ');
}
