import { mean } from '../../../platform/numbers.ts';
import type { Problem } from '../../../platform/problems.ts';
import { countOf } from '../../../platform/wording.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import type { ClosedLoop } from './closed-loop.ts';
import { throwIfAny } from './runs.ts';
import type { Benchmark } from './sweep.ts';

const MIN_POINTS = 3;
const MAX_POINTS = 200;
const MIN_CONCURRENCIES = 3;
const MIN_CONCURRENCY_SPREAD = 3;
const MIN_CONTEXT_SPREAD = 1.5;
/** Token counts this close are one size, measured twice. */
const SAME_SIZE_SPREAD = 1.02;
const MAX_REPEAT_SPREAD = { gapMs: 1.5, ttftMs: 3 } as const;
const MAX_GAP_FALL = 1.5;
const NOUNS = { gapMs: 'ITL', ttftMs: 'time to first token' } as const;

const spread = (...values: number[]) => Math.max(...values) / Math.min(...values);
const inMs = (value: number) => `${Number(value.toPrecision(4))} ms`;

const isSameSize = (a: ClosedLoop, b: ClosedLoop) =>
  spread(a.promptTokens, b.promptTokens) <= SAME_SIZE_SPREAD &&
  spread(a.outputTokens, b.outputTokens) <= SAME_SIZE_SPREAD;

/** Without requests of different lengths, the cost of a request cannot be told from that of its context. */
export const variesInLength = (points: readonly ClosedLoop[]) =>
  spread(...points.map(({ promptTokens, outputTokens }) => promptTokens + outputTokens / 2)) >= MIN_CONTEXT_SPREAD;

export const variesInLoad = (points: readonly ClosedLoop[]) => {
  const concurrencies = new Set(points.map(({ concurrency }) => concurrency));
  return concurrencies.size >= MIN_CONCURRENCIES && spread(...concurrencies) >= MIN_CONCURRENCY_SPREAD;
};

const loadOf = ({ pace, concurrency }: ClosedLoop) => (pace ? `${pace.perSecond}/${pace.maxConcurrency}` : concurrency);
const placeOf = (row: BenchmarkRow, from: BenchmarkRow) =>
  row.file === from.file ? `line ${row.line}` : `${row.file}:${row.line}`;

/** The sweep's different points, with repeats averaged. Throws `InputError` if they cannot support a fit. */
export function pointsOf({ file, rows }: Pick<Benchmark, 'file' | 'rows'>): BenchmarkRow[] {
  const groups: [BenchmarkRow, ...BenchmarkRow[]][] = [];
  for (const row of rows) {
    const group = groups.find(([first]) => loadOf(first) === loadOf(row) && isSameSize(first, row));
    if (group) group.push(row);
    else groups.push([row]);
  }
  const points = groups.map((group) => ({
    ...group[0],
    ttftMs: mean(group.map(({ ttftMs }) => ttftMs)),
    gapMs: mean(group.map(({ gapMs }) => gapMs)),
  }));
  const inFile = (problem: Partial<Problem> & { message: string }) => ({ ...problem, file: problem.file ?? file });
  throwIfAny(groups.flatMap(disagreements).map(inFile));
  throwIfAny(points.flatMap((point) => fallingGap(point, points)).map(inFile));
  const message = shortcoming(points);
  const [first, last] = [rows[0], rows.at(-1)];
  const isOneTable = first?.file === last?.file && first?.line !== last?.line;
  const lines = isOneTable ? `lines ${first?.line} to ${last?.line} have` : 'has';
  throwIfAny(message === undefined ? [] : [{ file, message: `${lines} ${message}` }]);
  return points;
}

function disagreements(repeats: readonly BenchmarkRow[]) {
  return repeats.flatMap((row, index) => {
    for (const key of ['gapMs', 'ttftMs'] as const) {
      const other = repeats.slice(0, index).find((earlier) => spread(earlier[key], row[key]) > MAX_REPEAT_SPREAD[key]);
      if (!other) continue;
      const values = `the ${NOUNS[key]} is ${inMs(row[key])} here and ${inMs(other[key])} there`;
      const message = `contradicts ${placeOf(other, row)}: at the same concurrency and token counts, ${values}; remove the wrong one`;
      return { file: row.file, line: row.line, message };
    }
    return [];
  });
}

function fallingGap(point: BenchmarkRow, points: readonly BenchmarkRow[]) {
  const lighter = points.find(
    (other) =>
      other.concurrency < point.concurrency && isSameSize(other, point) && other.gapMs > point.gapMs * MAX_GAP_FALL,
  );
  if (!lighter) return [];
  const [from, to] = [lighter, point].map(({ gapMs, concurrency }) => `${inMs(gapMs)} at concurrency ${concurrency}`);
  const message = `contradicts ${placeOf(lighter, point)}: ITL falls from ${from} to ${to}, but a larger batch is never that much quicker`;
  return { file: point.file, line: point.line, message };
}

function shortcoming(points: readonly BenchmarkRow[]): string | undefined {
  const count = countOf(points.length, 'different point');
  if (points.length < MIN_POINTS) {
    return `too few rows: ${count}, and a fit needs at least ${MIN_POINTS}; measure more concurrencies and prompt lengths`;
  }
  if (points.length > MAX_POINTS) return `${count}; the limit is ${MAX_POINTS}`;
  const concurrencies = [...new Set(points.map(({ concurrency }) => concurrency))];
  if (!variesInLoad(points) && !points.some(({ pace }) => pace)) {
    return (
      `only concurrency ${concurrencies.join(', ')}, which cannot separate the cost of a step from that of a request; ` +
      `measure at least ${MIN_CONCURRENCIES} concurrencies, the highest at least ${MIN_CONCURRENCY_SPREAD} times the lowest`
    );
  }
  return undefined;
}
