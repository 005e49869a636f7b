import { formatLatency, formatSeconds } from '../../platform/duration.ts';
import { formatPercent } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { type Blocks, command, note, type Row, table, warning } from '../blocks/blocks.ts';
import type { Tone } from '../html/parts.ts';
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

export const NOT_IN_F5 = "not in F5's product";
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

type Heading = readonly [words: string, tone: Tone];

const VERDICTS: Record<TuningVerdict, Heading> = {
  clear: ['Clear winner', 'good'],
  'no-clear-winner': ['No clear winner', 'warn'],
  'not-needed': ['Not needed', 'good'],
  'none-meets-objective': ['None meets the objective', 'bad'],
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

export const hasIntervals = ({ candidates }: TuningResult) =>
  candidates.some(({ figures }) => figures.goodputPercent.low !== null);

export function candidatesTable(result: TuningResult): Blocks {
  const rows = inOrder(result).map((candidate) => {
    const row = candidateRow(candidate, result);
    const standing = [candidate.onParetoFront && 'on the Pareto front', row.remark].filter(Boolean).join(': ');
    return { ...row, remark: [standing, !candidate.availableInF5 && NOT_IN_F5].filter(Boolean).join('; ') };
  });
  return table(HEADINGS, rows);
}

export function candidateRow(candidate: CandidateResult, { reference, recommendation }: TuningResult): Row {
  const { id, figures, difference } = candidate;
  return {
    cells: [
      id,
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
    tone: id === recommendation.candidate ? 'strong' : undefined,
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

export function sizingTable({ sizing }: TuningResult): Blocks {
  const rows = (sizing?.tried ?? []).map(
    ({ pods, loadMultiple, candidate, goodputPercent, worstWindow, meetsObjective }) => {
      const figures = [withInterval(goodputPercent), ...windowCells(worstWindow)];
      return { cells: [String(pods), `×${loadMultiple}`, candidate, ...figures, meetsObjective ? 'met' : 'missed'] };
    },
  );
  const headings = ['pods', 'load', 'candidate', 'goodput %', ...WINDOW_HEADINGS, 'objective'];
  return table(headings, rows, { telling: ['load', 'objective'] });
}

/** The best candidates again, under other assumptions and on fresh seeds. */
export function rematchTable({ otherAssumptions, confirmation }: TuningResult): Blocks {
  const rematches = [...otherAssumptions, ...(confirmation ? [{ ...confirmation, name: 'fresh seeds' }] : [])];
  if (!rematches[0]) return undefined;
  const ids = rematches[0].candidates.map(({ id }) => id);
  const rows = rematches.map((rematch): Row => {
    const { name, candidates, lead, best, holds } = rematch;
    const goodputs = candidates.map(({ figures }) => withInterval(figures.goodputPercent));
    return {
      cells: [name, ...goodputs, lead ? withInterval(lead.goodputPercent) : ''],
      boldColumn: 1 + candidates.findIndex(({ id }) => id === best),
      remark: outcomeOf(rematch),
      tone: holds ? 'plain' : 'warn',
    };
  });
  const hasLead = rematches.some(({ lead }) => lead);
  return [
    table(['goodput % with', ...ids, hasLead ? 'lead' : ''], rows, { remarksHeading: 'conclusion' }),
    hasLead && note('lead: the first minus its closest rival that meets the objective, on the same arrivals', 'quiet'),
  ];
}

function outcomeOf({ holds, tooClose, best }: Rematch): string {
  if (tooClose) return 'too close to call';
  if (holds) return 'holds';
  return best === null ? 'none meets the objective' : 'does not hold';
}

/** The verdict in a few words, with what would make the bare verdict mislead. */
export function verdictHeading({ recommendation: { verdict, robust }, candidates }: TuningResult): Heading {
  const isAlone = candidates.filter(({ availableInF5 }) => availableInF5).length === 1;
  if (verdict === 'no-clear-winner' && isAlone) return ['Nothing to compare', 'warn'];
  if (verdict === 'clear' && !robust) return ['The winner depends on the assumptions', 'warn'];
  return VERDICTS[verdict];
}

/** What to do: the sentences, and the commands. */
export const adviceOf = ({ recommendation: { text, commands } }: TuningResult): [Blocks, Blocks] => [
  text.map((sentences) => note(sentences)),
  commands.map((each) => command(each)),
];

export const notesOf = ({ notes, warnings }: TuningResult) =>
  notes.map((text) => (warnings.includes(text) ? warning(text) : note(text, 'plain', 'note')));

export const objectiveNotes = ({ scenarios }: TuningResult) =>
  scenarios.map((scenario) => note(`${scenario.name}: ${objectiveLine(scenario)}`));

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
