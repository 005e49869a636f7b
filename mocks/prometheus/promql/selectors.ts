import type { Labels, Sample } from '../../../platform/metrics-query.ts';
import type { Point } from '../storage/chunk.ts';
import { byName, signature } from '../storage/label-set.ts';
import type { Store } from '../storage/store.ts';
import { type Position, PromqlError } from './error.ts';
import { type Evaluation, type Evaluator, type RangeSeries, type RangeWindow, seriesOverSteps } from './evaluation.ts';
import {
  type Expression,
  LOOKBACK_DELTA_MS,
  operandsOf,
  type RangeSelector,
  type Selector,
  type Subquery,
  type TimeShift,
} from './expression.ts';
import { Points } from './points.ts';

/** Both are for a whole query, nested subqueries included. */
const MAX_SUBQUERY_STEPS = 100_000;
const MAX_POINTS = 10_000_000;

export function compileSelector(selector: Selector, store: Store, read: (point: Point) => number): Evaluator<Sample[]> {
  const select = store.selection(selector.matchers);
  return (atMs, evaluation) => {
    const throughMs = shifted(atMs, selector, evaluation);
    const afterMs = throughMs - LOOKBACK_DELTA_MS;
    requireRetained(store, afterMs, throughMs, selector.position);
    const samples: Sample[] = [];
    for (const series of select()) {
      const point = series.latest(afterMs, throughMs);
      if (point) samples.push({ labels: series.labels, value: read(point) });
    }
    countPoints(evaluation, samples.length, selector.position);
    return samples;
  };
}

export function compileRangeSelector(selector: RangeSelector, store: Store): Evaluator<RangeWindow> {
  const select = store.selection(selector.matchers);
  const read = (afterMs: number, throughMs: number, evaluation: Evaluation) => {
    const series: RangeSeries[] = [];
    for (const stored of select()) {
      const points = stored.between(afterMs, throughMs);
      countPoints(evaluation, points.length, selector.position);
      if (points.length > 0) series.push({ labels: stored.labels, points });
    }
    return series;
  };
  const windowTo = slidingWindows(read, selector.rangeMs, store);
  return (atMs, evaluation) => {
    const throughMs = shifted(atMs, selector, evaluation);
    requireRetained(store, throughMs - selector.rangeMs, throughMs, selector.position);
    return windowTo(throughMs, evaluation);
  };
}

/** Steps fall on multiples of the step since time 0, not since the window's start. */
export function compileSubquery(
  subquery: Subquery,
  operand: Evaluator<Sample[]>,
  store: Store,
): Evaluator<RangeWindow> {
  const { rangeMs, stepMs, position } = subquery;
  const read = (afterMs: number, throughMs: number, evaluation: Evaluation) => {
    const firstStep = Math.floor(afterMs / stepMs) + 1;
    const stepCount = Math.floor(throughMs / stepMs) - firstStep + 1;
    evaluation.subquerySteps += stepCount;
    if (evaluation.subquerySteps > MAX_SUBQUERY_STEPS) {
      throw new PromqlError(`subqueries take more than ${MAX_SUBQUERY_STEPS} steps; use a longer step`, position);
    }
    return seriesOverSteps(firstStep * stepMs, stepMs, stepCount, (stepAtMs) => operand(stepAtMs, evaluation));
  };
  const windowTo = looksOnlyBack(subquery.operand) ? slidingWindows(read, rangeMs, store) : freshWindows(read, rangeMs);
  return (atMs, evaluation) => windowTo(shifted(atMs, subquery, evaluation), evaluation);
}

/** Whether its value at a past time can never change. */
function looksOnlyBack(expression: Expression): boolean {
  const { pinnedMs, offsetMs = 0 } = expression as TimeShift;
  return pinnedMs === undefined && offsetMs >= 0 && operandsOf(expression).every(looksOnlyBack);
}

function shifted(atMs: number, { pinnedMs, offsetMs = 0 }: TimeShift, { span }: Evaluation): number {
  return (typeof pinnedMs === 'string' ? span[`${pinnedMs}Ms`] : (pinnedMs ?? atMs)) - offsetMs;
}

function requireRetained(store: Store, afterMs: number, throughMs: number, position: Position): void {
  // Nothing is scraped before time 0, so a window that ends earlier has lost nothing.
  if (afterMs >= store.droppedThroughMs || throughMs < 0) return;
  throw new PromqlError(
    `the selector reads back to ${afterMs / 1000}s, but a retention of ${store.retentionMs / 1000}s ` +
      `has dropped samples up to ${store.droppedThroughMs / 1000}s`,
    position,
  );
}

function countPoints(evaluation: Evaluation, count: number, position: Position): void {
  evaluation.pointsRead += count;
  if (evaluation.pointsRead > MAX_POINTS) throw new PromqlError(`the query reads over ${MAX_POINTS} samples`, position);
}

/** A shorter range is read afresh each time. */
const MIN_KEPT_RANGE_MS = 10 * 60_000;

type Read = (afterMs: number, throughMs: number, evaluation: Evaluation) => RangeSeries[];
type WindowReader = (throughMs: number, evaluation: Evaluation) => RangeWindow;

function freshWindows(read: Read, rangeMs: number): WindowReader {
  return (throughMs, evaluation) => {
    const afterMs = throughMs - rangeMs;
    const series = read(afterMs, throughMs, evaluation).map(({ labels, points }) => ({
      labels,
      points: new Points(points as Point[]),
    }));
    return { afterMs, throughMs, series };
  };
}

/** A check asks one query at ever later times, so a long window is kept, and only what is new is read. */
function slidingWindows(read: Read, rangeMs: number, store: Store): WindowReader {
  if (rangeMs < MIN_KEPT_RANGE_MS) return freshWindows(read, rangeMs);
  let kept = new Map<string, { labels: Labels; points: Points }>();
  let last = { throughMs: Infinity, settledMs: Infinity, lateSamples: 0 };
  return (throughMs, evaluation) => {
    const afterMs = throughMs - rangeMs;
    const goesOn = last.throughMs <= throughMs && afterMs <= last.settledMs && last.lateSamples === store.lateSamples;
    if (!goesOn) kept = new Map();
    const added = new Map(
      read(goesOn ? last.settledMs : afterMs, throughMs, evaluation).map((one) => [signature(one.labels), one]),
    );
    // Another target may yet be scraped in the same millisecond as the newest.
    const settledMs = Math.max(afterMs, Math.min(throughMs, store.newestMs - 1));
    last = { throughMs, settledMs, lateSamples: store.lateSamples };
    const count = kept.size;
    for (const [key, { labels }] of added) if (!kept.has(key)) kept.set(key, { labels, points: new Points([]) });
    if (kept.size > count) kept = new Map([...kept].sort(byName));
    for (const [key, { points }] of kept) {
      points.slide(added.get(key)?.points ?? [], afterMs, settledMs);
      if (points.length === 0) kept.delete(key);
    }
    return { afterMs, throughMs, series: [...kept.values()] };
  };
}
