import { mean } from '../../../platform/numbers.ts';
import type { Problem } from '../../../platform/problems.ts';
import { countOf } from '../../../platform/wording.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import type { ClosedLoop } from './closed-loop.ts';
import { type Benchmark, throwIfAny } from './sweep.ts';

const MIN_POINTS = 6;
const MAX_POINTS = 200;
const MIN_CONCURRENCIES = 3;
const MIN_CONCURRENCY_SPREAD = 3;
const MIN_CONTEXT_SPREAD = 1.5;
/** Token counts this close are one size, measured twice. */
const SAME_SIZE_SPREAD = 1.02;
const MAX_REPEAT_SPREAD = { gapMs: 1.5, ttftMs: 3 } as const;
const MAX_GAP_FALL = 1.5;
const NOUNS = { gapMs: 'token gap', ttftMs: 'time to first token' } as const;

const spread = (...values: number[]) => Math.max(...values) / Math.min(...values);
const inMs = (value: number) => `${Number(value.toPrecision(4))} ms`;

const isSameSize = (a: ClosedLoop, b: ClosedLoop) =>
  spread(a.promptTokens, b.promptTokens) <= SAME_SIZE_SPREAD &&
  spread(a.outputTokens, b.outputTokens) <= SAME_SIZE_SPREAD;

/** Without requests of different lengths, the cost of a request cannot be told from that of its context. */
export const variesInLength = (points: readonly ClosedLoop[]) =>
  spread(...points.map(({ promptTokens, outputTokens }) => promptTokens + outputTokens / 2)) >= MIN_CONTEXT_SPREAD;

/** The sweep's different points, with repeats averaged. Throws `InputError` if they cannot support a fit. */
export function pointsOf({ file, rows }: Pick<Benchmark, 'file' | 'rows'>, knowsHardware: boolean): BenchmarkRow[] {
  const groups: [BenchmarkRow, ...BenchmarkRow[]][] = [];
  for (const row of rows) {
    const group = groups.find(([first]) => first.concurrency === row.concurrency && isSameSize(first, row));
    if (group) group.push(row);
    else groups.push([row]);
  }
  const points = groups.map((group) => ({
    ...group[0],
    ttftMs: mean(group.map(({ ttftMs }) => ttftMs)),
    gapMs: mean(group.map(({ gapMs }) => gapMs)),
  }));
  const inFile = (problem: Omit<Problem, 'file'>) => ({ file, ...problem });
  throwIfAny(groups.flatMap(disagreements).map(inFile));
  throwIfAny(points.flatMap((point) => fallingGap(point, points)).map(inFile));
  const message = shortcoming(points, knowsHardware);
  const lines = rows.length > 1 ? `lines ${rows[0]?.line} to ${rows.at(-1)?.line} have` : `line ${rows[0]?.line} has`;
  throwIfAny(message === undefined ? [] : [{ file, message: `${lines} ${message}` }]);
  return points;
}

function disagreements(repeats: readonly BenchmarkRow[]) {
  return repeats.flatMap((row, index) => {
    for (const key of ['gapMs', 'ttftMs'] as const) {
      const other = repeats.slice(0, index).find((earlier) => spread(earlier[key], row[key]) > MAX_REPEAT_SPREAD[key]);
      if (!other) continue;
      const values = `the ${NOUNS[key]} is ${inMs(row[key])} here and ${inMs(other[key])} there`;
      const message = `contradicts line ${other.line}: at the same concurrency and token counts, ${values}; remove the wrong one`;
      return { line: row.line, message };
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
  const message = `contradicts line ${lighter.line}: the token gap falls from ${from} to ${to}, but a larger batch is never that much quicker`;
  return { line: point.line, message };
}

function shortcoming(points: readonly BenchmarkRow[], knowsHardware: boolean): string | undefined {
  const count = countOf(points.length, 'different point');
  if (points.length < MIN_POINTS) {
    return `too few rows: ${count}, and a fit needs at least ${MIN_POINTS}; measure more concurrencies and prompt lengths`;
  }
  if (points.length > MAX_POINTS) return `${count}; the limit is ${MAX_POINTS}`;
  const concurrencies = [...new Set(points.map(({ concurrency }) => concurrency))];
  if (concurrencies.length < MIN_CONCURRENCIES || spread(...concurrencies) < MIN_CONCURRENCY_SPREAD) {
    return (
      `only concurrency ${concurrencies.join(', ')}, which cannot separate the cost of a step from that of a request; ` +
      `measure at least ${MIN_CONCURRENCIES} concurrencies, the highest at least ${MIN_CONCURRENCY_SPREAD} times the lowest`
    );
  }
  if (knowsHardware || variesInLength(points)) return undefined;
  return (
    'requests of about one length, which cannot separate the cost of a request from that of its context; ' +
    'add rows with much longer or shorter prompts, or give --model and --gpu to take the split from their specifications'
  );
}
