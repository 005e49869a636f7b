import { median, round } from '../../../platform/numbers.ts';
import { type Problem, refusal, refuseAny } from '../../../platform/problems.ts';
import { flagOf, listOf } from '../../../platform/wording.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import {
  BadRow,
  type DecimalMark,
  decimalMarkOf,
  inColumn,
  parseNumber,
  problemAt,
  quoteCell,
} from '../../input/tables/cells.ts';
import { checkWidth } from '../../input/tables/table.ts';
import { type BenchmarkColumn, type BenchmarkField, MS_PER_UNIT, QUANTITIES, type TimeUnit } from './columns.ts';
import { lacking, type Sheet } from './sheet.ts';

const MAX_COUNTS = { concurrency: 4096, promptTokens: 2_000_000, outputTokens: 2_000_000 } as const;
const SUMMARY_LABEL = /^((grand |sub)?totals?|sum|average|avg|mean|median):?$/i;
const NO_LIMIT = /^(|none|null|nan|inf|infinity)$/i;
/** Lengths are replayed as an even spread, which cannot reach 0. */
const MAX_SPREAD = 0.95;
/** A mean this far under the length asked for shows that the tool drew lengths up to it, not around it. */
const BELOW_NOMINAL = 0.97;
const KEPT_PACE = 0.9;
const NONE = /^0(\.0*)?$/;
/** What the tools record of a load that a replay does not follow, each with its harmless values. */
const UNFOLLOWED: ReadonlyMap<string, RegExp> = new Map([
  ['burstiness', /^1(\.0*)?$/],
  ['ramp_up_strategy', /^$/],
  ['cached_prompt_tokens', NONE],
  ['arrival_pattern', /^(poisson|constant|concurrency(_burst)?)$/],
]);

const UNITS = Object.keys(MS_PER_UNIT) as TimeUnit[];
/** A stated unit is believed this many times further out than a guessed one. */
const STATED_SLACK = 10;
const GAP_RANGE_MS = { least: 1, most: 2000 };
/** A first token takes about a step at least. In the quickest run, it takes at most a few steps and a slow prefill. */
const FIRST_TOKEN_STEPS = { least: 0.5, most: 50, morePerPromptToken: 0.2 };

type Length = 'promptTokens' | 'outputTokens';
type Time = 'ttft' | 'gap';
type Chosen = Readonly<Partial<Record<BenchmarkField, BenchmarkColumn>> & Record<Time, BenchmarkColumn>>;

/** What the user says where a file does not. */
export type Given = Readonly<Partial<Record<Time, TimeUnit> & Record<Length, number>>>;

/** The rows of a sheet as numbers. Throws `InputError`, with every row that is no run. */
export function readRuns(sheet: Sheet, given: Given) {
  const columns = chooseColumns(sheet, given);
  checkNoSummaryRow(sheet);
  const mark = decimalMarkOfSheet(sheet, Object.values(columns));
  const problems: Problem[] = [];
  const notes: string[] = [];
  const numbers = sheet.rows.flatMap((row) => {
    try {
      checkWidth(row.cells, sheet, 1 + sheet.names.findLastIndex(Boolean));
      return new RunReader(sheet, row, mark).read(columns, given, notes);
    } catch (error) {
      problems.push(problemAt(sheet.file, row.line, error));
      return [];
    }
  });
  refuseAny(problems);
  if (numbers.length === 0) throw refusal({ file: sheet.file, line: sheet.line }, 'has no rows under its header');

  const { units, notes: unitNotes } = settleUnits(sheet, columns, numbers, given);
  const rows = numbers.map(({ ttft, gap, isHeldBack, pace, ...row }): BenchmarkRow => {
    const [ttftMs, gapMs] = [ttft * MS_PER_UNIT[units.ttft], gap * MS_PER_UNIT[units.gap]];
    // By Little's law.
    const inFlight = Math.ceil(((pace?.perSecond ?? Infinity) * (ttftMs + gapMs * row.outputTokens)) / 1000);
    return {
      ...row,
      concurrency: Math.min(row.concurrency, inFlight),
      ...(pace && !isHeldBack && { pace }),
      ttftMs,
      gapMs,
    };
  });
  for (const { header, isMedian } of Object.values(columns)) {
    if (isMedian) notes.push(`${quoteCell(header)} is a median, and is fitted as a mean`);
  }
  for (const length of ['promptTokens', 'outputTokens'] as const) {
    if (given[length] && columns[length])
      notes.push(`${flagOf(length)} is not used where a file has ${quoteCell(columns[length].header)}`);
  }
  const headers = Object.fromEntries(Object.entries(columns).map(([quantity, { header }]) => [quantity, header]));
  return { headers, rows, notes: [...unitNotes, ...notes] };
}

function chooseColumns({ file, line, columns, headings = [], rows }: Sheet, given: Given): Chosen {
  const hasHeading = headings.some((heading) => heading.line < (rows[0]?.line ?? Infinity));
  const isKnown: Partial<Record<BenchmarkField, unknown>> = {
    concurrency: columns.extras.rate !== undefined,
    promptTokens: hasHeading || given.promptTokens,
    outputTokens: hasHeading || given.outputTokens,
  };
  const missing = QUANTITIES.filter((quantity) => columns.candidates[quantity].length === 0 && !isKnown[quantity]);
  if (missing.length > 0) throw refusal({ file, line }, lacking(missing));
  const chosen = QUANTITIES.flatMap((quantity) => {
    const [column, rival] = columns.candidates[quantity];
    const place = { file, line, field: column?.header };
    if (rival) throw refusal(place, `means the same as the column ${quoteCell(rival.header)}; remove or rename one`);
    if (column?.isTotal && columns.extras.requests === undefined)
      throw refusal(place, 'is a total, so the sheet needs a column "completed" with the number of requests');
    return column ? [[quantity, column]] : [];
  });
  return Object.fromEntries(chosen) as Chosen;
}

/** Its numbers would pass for a run's. A column that says "mean" on every row labels no summary. */
function checkNoSummaryRow({ file, rows }: Sheet): void {
  const isLabel = (cell = '') => SUMMARY_LABEL.test(cell);
  for (const { line, cells } of rows) {
    const label = cells.find((cell, position) => isLabel(cell) && !isLabel(rows[0]?.cells[position]));
    if (label) throw refusal({ file, line }, `is a row of ${quoteCell(label)}, not a run; remove it`);
  }
}

function decimalMarkOfSheet({ rows, delimiter }: Sheet, columns: readonly BenchmarkColumn[]): DecimalMark | undefined {
  const marks = new Set(
    rows.flatMap(({ cells }) => columns.flatMap((at) => decimalMarkOf(cells[at.position] ?? '') ?? [])),
  );
  if (marks.size === 0) return delimiter === ',' ? '.' : undefined;
  return marks.size === 1 ? [...marks][0] : undefined;
}

/** Reads one row. Throws `BadRow`. */
class RunReader {
  constructor(
    private readonly sheet: Sheet,
    private readonly row: Sheet['rows'][number],
    private readonly mark: DecimalMark | undefined,
  ) {}

  read(columns: Chosen, given: Given, notes: string[]) {
    const { file } = this.sheet;
    const { extras } = this.sheet.columns;
    const { line } = this.row;
    const requests = this.optional(extras.requests);
    const promptTokens = this.length('promptTokens', columns, given);
    const outputTokens = this.length('outputTokens', columns, given);
    for (const [at, header] of this.sheet.names.entries()) {
      const cell = this.row.cells[at] ?? '';
      if (UNFOLLOWED.get(header)?.test(cell) === false && !NO_LIMIT.test(cell))
        notes.push(`a run has ${header} ${quoteCell(cell)}, which is not replayed, so the fit may be off`);
    }
    const drawn = this.drawnSpread(promptTokens, notes);
    const spread = this.spread('promptTokens', promptTokens) ?? drawn;
    const outputSpread = this.spread('outputTokens', outputTokens) ?? drawn;
    return {
      file,
      line,
      ...this.load(columns.concurrency, requests),
      promptTokens,
      outputTokens,
      ...(requests && { requests: Math.ceil(requests) }),
      ...((spread || outputSpread) && { spread, outputSpread }),
      // A client that fell behind its rate was sending as answers came, which is a closed loop.
      isHeldBack: (this.optional(extras.rate) ?? 0) < KEPT_PACE * (this.optional(extras.requestedRate) ?? 0),
      ttft: this.positive(columns.ttft.position),
      gap: this.positive(columns.gap.position),
    };
  }

  private load(column?: BenchmarkColumn, requests?: number): Pick<BenchmarkRow, 'concurrency' | 'pace'> {
    const { extras } = this.sheet.columns;
    // inference-perf also gives the rate that a closed loop came to.
    const isClosed = column && /achieved/.test(this.sheet.names[extras.rate ?? -1] ?? '');
    const perSecond = isClosed ? undefined : this.optional(extras.rate);
    // Beside a rate, a column that does not say "max" is the concurrency that was observed.
    const isLimit =
      column && this.optional(column.position) !== undefined && (!perSecond || /max/i.test(column.header));
    const limit = isLimit ? this.count(this.positive(column.position), 'concurrency', column.header) : undefined;
    if (perSecond) {
      const isEven = this.row.cells[extras.arrivals ?? -1] === 'constant';
      return { concurrency: limit ?? MAX_COUNTS.concurrency, pace: { perSecond, isEven, maxConcurrency: limit } };
    }
    if (limit ?? requests) return { concurrency: limit ?? this.count(requests as number, 'concurrency') };
    throw new BadRow('has neither a concurrency nor a request rate', column?.header);
  }

  private length(length: Length, columns: Chosen, given: Given): number {
    const column = columns[length];
    const heading = this.sheet.headings?.findLast(({ line }) => line < this.row.line);
    if (!column) return this.count(heading?.[length] ?? (given[length] as number), length);
    const requests = column.isTotal ? this.positive(this.sheet.columns.extras.requests as number) : 1;
    return this.count(this.positive(column.position) / requests, length, column.header);
  }

  private spread(length: Length, mean: number): number | undefined {
    const deviation = this.optional(this.sheet.columns.deviations[length]);
    return deviation === undefined ? undefined : Math.min(MAX_SPREAD, round((Math.sqrt(3) * deviation) / mean, 3));
  }

  /** SGLang draws lengths from the ratio up to the nominal length, and vLLM within the ratio on either side of it. */
  private drawnSpread(promptTokens: number, notes: string[]): number {
    const { rangeRatio, nominalPrompt } = this.sheet.columns.extras;
    const [ratio, nominal = 0] = [this.optional(rangeRatio), this.optional(nominalPrompt)];
    const isUpToNominal = promptTokens < BELOW_NOMINAL * nominal;
    if (ratio === 0 && isUpToNominal)
      notes.push('the lengths vary, and are fitted at their means; give their standard deviations for a closer fit');
    if (!ratio || ratio >= 1) return 0;
    return Math.min(MAX_SPREAD, round(isUpToNominal ? (1 - ratio) / (1 + ratio) : ratio, 3));
  }

  /** Benchmarks report mean counts, such as 1023.6 tokens. */
  private count(value: number, quantity: keyof typeof MAX_COUNTS, header?: string): number {
    const count = Math.round(value);
    // One token has no gap after it.
    const least = quantity === 'outputTokens' ? 2 : 1;
    if (count >= least && count <= MAX_COUNTS[quantity]) return count;
    throw new BadRow(`must be from ${least} to ${MAX_COUNTS[quantity]}, not ${value}`, header);
  }

  private optional(position = -1): number | undefined {
    const value = NO_LIMIT.test(this.row.cells[position] ?? '') ? Infinity : this.number(position);
    return value < Infinity ? value : undefined;
  }

  private positive(position: number): number {
    const value = this.number(position);
    if (value > 0 && value < Infinity) return value;
    throw new BadRow(`must be above 0, not ${quoteCell(this.row.cells[position] ?? '')}`, this.sheet.names[position]);
  }

  private number(position: number): number {
    return inColumn(this.sheet.names[position], () => parseNumber(this.row.cells[position] ?? '', () => this.mark));
  }
}

/** The unit of each time column: from its header, else from a flag, else the only one that its values allow. */
function settleUnits(
  sheet: Sheet,
  columns: Chosen,
  rows: readonly Record<Time | 'promptTokens', number>[],
  given: Given,
) {
  const notes: string[] = [];
  const settle = (time: Time, isPlausible: (msPerUnit: number, slack: number) => boolean): TimeUnit => {
    const { header, unit } = columns[time];
    const flag = `--${time}-unit`;
    const refused = (message: string) => refusal({ file: sheet.file, line: sheet.line, field: header }, message);
    if (unit && given[time] && unit !== given[time]) throw refused(`is in ${unit}, but ${flag} says ${given[time]}`);
    const stated = unit ?? given[time];
    if (stated && isPlausible(MS_PER_UNIT[stated], STATED_SLACK)) return stated;
    const plausible = UNITS.filter((candidate) => isPlausible(MS_PER_UNIT[candidate], 1));
    const [only, another] = plausible;
    if (stated) {
      throw refused(`has values that no server gives in ${stated}${only ? `; are they in ${listOf(plausible)}?` : ''}`);
    }
    if (!only || another) {
      const readings = only ? `could be in ${listOf(plausible)}` : 'do not show one';
      throw refused(`names no unit, and its values ${readings}; put the unit in the header, or give ${flag}`);
    }
    notes.push(`${quoteCell(header)} names no unit, and is read in ${only}, the only one that its values allow`);
    return only;
  };

  const gaps = rows.map((row) => row.gap);
  const middleGap = median(gaps, 'upper');
  const gap = settle(
    'gap',
    (scale, slack) => middleGap * scale >= GAP_RANGE_MS.least / slack && middleGap * scale <= GAP_RANGE_MS.most * slack,
  );
  const ttft = settle('ttft', (scale, slack) => {
    const { least, most, morePerPromptToken } = FIRST_TOKEN_STEPS;
    const stepsOf = (row: (typeof rows)[number]) => (row.ttft * scale) / (row.gap * MS_PER_UNIT[gap]);
    return (
      rows.filter((row) => stepsOf(row) >= least / slack).length > rows.length / 2 &&
      rows.some((row) => stepsOf(row) <= (most + morePerPromptToken * row.promptTokens) * slack)
    );
  });
  return { units: { ttft, gap }, notes };
}
