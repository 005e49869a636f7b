import { mean, round } from '../../../platform/numbers.ts';
import { InputError, type Problem, refusal, refuseAny } from '../../../platform/problems.ts';
import { countOf } from '../../../platform/wording.ts';
import type { Accuracy, BenchmarkRow, FitQuality, Prediction } from '../../../reports/calibrate/result.ts';
import type { PodModel, StepTimeMs } from '../../input/scenario/models/calibrated-pod.ts';
import { serverProfileOf } from '../../input/scenario/models/calibrated-pod.ts';
import { type ClosedLoop, longestOf, replayClosedLoop } from './closed-loop.ts';
import { roundedTimes } from './fit.ts';
import {
  fitPod,
  MIN_CONCURRENCIES,
  MIN_CONCURRENCY_SPREAD,
  peakTokens,
  type Start,
  spread,
  UNLIMITED,
  variesInLength,
  variesInLoad,
} from './fit-pod.ts';
import type { Benchmark } from './sweep.ts';

const FOLDS = 4;
const FEW_POINTS = 6;
const USUAL_MAX_RUNNING = 256;
/** With nothing better to go on, the KV cache is this many times what the sweep filled. */
const ASSUMED_CACHE_FACTOR = 2;
const GAP_ERROR_PERCENT = { doubtful: 10, refused: 25 };
const DOUBTFUL_TTFT_ERROR_PERCENT = 25;
const WORST_ROWS_NAMED = 3;
const MIN_POINTS = 3;
const MAX_POINTS = 200;
/** Token counts this close are one size, measured twice. */
const SAME_SIZE_SPREAD = 1.02;
const MAX_REPEAT_SPREAD = { gapMs: 1.5, ttftMs: 3 } as const;
const MAX_GAP_FALL = 1.5;
const NOUNS = { gapMs: 'ITL', ttftMs: 'time to first token' } as const;

export interface Calibration extends FitQuality {
  readonly pod: PodModel;
  readonly kvCacheSource: 'given' | 'fitted' | 'specifications' | 'assumed';
  /** The terms that the sweep could not tell apart, and no specification settles. */
  readonly unsettled: readonly (keyof StepTimeMs)[];
}

/** Throws `InputError` when the rows cannot support a profile. */
export function calibrate(sweep: Omit<Benchmark, 'headers'>, known: Start = {}): Calibration {
  const { hardware, limits } = known;
  const points = pointsOf(sweep);
  const longestTokens = Math.max(...points.map(longestOf));
  if ((limits?.kvCacheTokens ?? Infinity) < longestTokens)
    throw refusal(sweep.file, `has requests of ${longestTokens} tokens, which --kv-cache-tokens could not hold`);
  const { pod, kvCacheSource } = completed(fitPod(points, known, longestTokens), points, known);
  // Choosing the scheduler is most of a fit's work, and is too coarse a choice to flatter the error.
  const { admission, prefillsAlone, stepTokenBudget } = pod;
  const fitTo = (rows: readonly BenchmarkRow[]) =>
    fitPod(rows, { ...known, admission, prefillsAlone, limits: { ...limits, stepTokenBudget } }, longestTokens);

  // Dealt out by load, so that every fold has light and heavy rows whatever the order of the sheet.
  const byLoad = points.toSorted((a, b) => peakTokens(a) - peakTokens(b) || a.promptTokens - b.promptTokens);
  const foldOf = (point: BenchmarkRow) => byLoad.indexOf(point) % FOLDS;
  const podsWithoutFold = Array.from({ length: FOLDS }, (_, fold) =>
    fitTo(byLoad.filter((point) => foldOf(point) !== fold)),
  );
  const rows = points.map((point) => ({
    ...point,
    fitted: predict(pod, point),
    heldOut: predict(podsWithoutFold[foldOf(point)] as PodModel, point),
  }));
  const accuracy = (kind: 'fitted' | 'heldOut') => accuracyOf(rows.map((row) => row[kind]));
  const error = { fitted: accuracy('fitted'), heldOut: accuracy('heldOut') };
  if (error.fitted.meanGapErrorPercent > GAP_ERROR_PERCENT.refused) refuseMisfit(sweep.file, rows, error.fitted);

  const basis = hardware
    ? 'the specifications'
    : 'the proportions of a typical dense model; measure more, or give --model and --gpu';
  const unsettled = [
    ...(hardware || variesInLoad(points) ? [] : (['perOutputToken'] as const)),
    ...(hardware || variesInLength(points) ? [] : (['perContextToken', 'perAttentionPair'] as const)),
  ];
  const repeats = sweep.rows.length - points.length;
  const notes = [
    repeats > 0 && `rows that repeat a point are averaged with its first: ${repeats} of ${sweep.rows.length}`,
    !variesInLength(points) &&
      `the requests are of about one length, which cannot separate the cost of a request from that of its context, so other lengths rest on ${basis}`,
    !variesInLength(points) &&
      !limits?.maxRunning &&
      !limits?.kvCacheTokens &&
      points.some(({ concurrency }) => concurrency > pod.maxRunning) &&
      'one length cannot tell a batch limit from a full KV cache; give --max-running or --kv-cache-tokens',
    !variesInLoad(points) &&
      `the runs had about the same number of requests in flight, so heavier loads rest on ${basis}`,
    points.length < FEW_POINTS && `${points.length} points are few, so the error on rows left out is itself uncertain`,
    kvCacheSource === 'specifications' && 'no row runs out of KV cache, so its size comes from the specifications',
    kvCacheSource === 'assumed' &&
      'no row runs out of KV cache, so kvCacheTokens is a guess, twice what the sweep filled; give the size that your server logs as it starts, with --kv-cache-tokens',
    error.heldOut.meanGapErrorPercent > GAP_ERROR_PERCENT.doubtful &&
      'ITL is predicted poorly; look for stray rows, or measure more',
    error.heldOut.medianTtftErrorPercent > DOUBTFUL_TTFT_ERROR_PERCENT &&
      'the time to first token is predicted poorly; it should be a mean over about 10 requests a client, with no prefix caching',
  ].filter((note) => note !== false);
  return { pod, kvCacheSource, unsettled, rows, error, notes: [...sweep.notes, ...notes] };
}

/** Rounded as it will be written, and with the limits that the sweep never reached put beyond it. */
function completed(fitted: PodModel, points: readonly BenchmarkRow[], { hardware, limits }: Start) {
  const filledTokens = Math.max(
    ...points.map((point) =>
      peakTokens({ ...point, concurrency: Math.min(point.concurrency, fitted.maxRunning) }, fitted.stateTokens),
    ),
  );
  const cacheOf = (): [Calibration['kvCacheSource'], number] => {
    if (limits?.kvCacheTokens !== undefined) return ['given', fitted.kvCacheTokens];
    if (fitted.kvCacheTokens < UNLIMITED) return ['fitted', fitted.kvCacheTokens];
    if (hardware && hardware.kvCacheTokens >= filledTokens) return ['specifications', hardware.kvCacheTokens];
    return ['assumed', ASSUMED_CACHE_FACTOR * filledTokens];
  };
  const [kvCacheSource, kvCacheTokens] = cacheOf();
  const roomyBatch = Math.max(USUAL_MAX_RUNNING, ...points.map(({ concurrency }) => concurrency));
  const pod: PodModel = {
    ...fitted,
    ...roundedTimes(fitted),
    kvCacheTokens,
    maxRunning: limits?.maxRunning ?? Math.min(fitted.maxRunning, roomyBatch),
  };
  return { pod, kvCacheSource };
}

export function predict(pod: PodModel, point: Omit<BenchmarkRow, 'line'>): Prediction {
  const { ttftMs, gapMs } = replayClosedLoop(serverProfileOf(pod), point);
  return {
    ttftMs: round(ttftMs, 3),
    gapMs: round(gapMs, 3),
    ttftErrorPercent: round(100 * (ttftMs / point.ttftMs - 1), 2),
    gapErrorPercent: round(100 * (gapMs / point.gapMs - 1), 2),
  };
}

export function accuracyOf(predictions: readonly Prediction[]): Accuracy {
  const ttftErrors = predictions.map(({ ttftErrorPercent }) => Math.abs(ttftErrorPercent)).sort((a, b) => a - b);
  const middle = ttftErrors.slice((ttftErrors.length - 1) >> 1, (ttftErrors.length >> 1) + 1);
  return {
    meanGapErrorPercent: round(mean(predictions.map(({ gapErrorPercent }) => Math.abs(gapErrorPercent))), 2),
    medianTtftErrorPercent: round(mean(middle), 2),
  };
}

function refuseMisfit(file: string, rows: Calibration['rows'], { meanGapErrorPercent }: Accuracy): void {
  const worst = rows.toSorted((a, b) => Math.abs(b.fitted.gapErrorPercent) - Math.abs(a.fitted.gapErrorPercent));
  const miss = `the best fit misses ITL by ${Math.round(meanGapErrorPercent)}% on average`;
  throw new InputError([
    { file, message: `the rows contradict one another: ${miss}; are they all of one pod, in the same units?` },
    ...worst.slice(0, WORST_ROWS_NAMED).map(({ line, gapMs, fitted, ...row }) => ({
      file: row.file ?? file,
      line,
      message: `ITL is ${round(gapMs, 3)} ms, where the best fit gives ${fitted.gapMs} ms`,
    })),
  ]);
}

const inMs = (value: number) => `${Number(value.toPrecision(4))} ms`;

const isSameSize = (a: ClosedLoop, b: ClosedLoop) =>
  spread(a.promptTokens, b.promptTokens) <= SAME_SIZE_SPREAD &&
  spread(a.outputTokens, b.outputTokens) <= SAME_SIZE_SPREAD;

const loadOf = ({ pace, concurrency }: ClosedLoop) => (pace ? `${pace.perSecond}/${pace.maxConcurrency}` : concurrency);
const placeOf = (row: BenchmarkRow, from: BenchmarkRow) =>
  row.file === from.file ? `line ${row.line}` : `${row.file}:${row.line}`;

/** The sweep's different points, with repeats averaged. Throws `InputError` if they cannot support a fit. */
function pointsOf({ file, rows }: Pick<Benchmark, 'file' | 'rows'>): BenchmarkRow[] {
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
  refuseAny(groups.flatMap(disagreements).map(inFile));
  refuseAny(points.flatMap((point) => fallingGap(point, points)).map(inFile));
  const message = shortcoming(points);
  const [first, last] = [rows[0], rows.at(-1)];
  const isOneTable = first?.file === last?.file && first?.line !== last?.line;
  const lines = isOneTable ? `lines ${first?.line} to ${last?.line} have` : 'has';
  if (message) throw refusal(file, `${lines} ${message}`);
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
