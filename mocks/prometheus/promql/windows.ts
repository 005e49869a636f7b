import type { Labels } from '../../../platform/metrics-query.ts';
import { byName, signature } from '../storage/label-set.ts';
import type { Store } from '../storage/store.ts';
import type { Point } from '../storage/stored-series.ts';
import type { Evaluation, RangeSeries, RangeWindow } from './evaluation.ts';
import { Points } from './points.ts';

/** A shorter range is read afresh each time. */
const MIN_KEPT_RANGE_MS = 10 * 60_000;

type Read = (afterMs: number, throughMs: number, evaluation: Evaluation) => RangeSeries[];
type WindowReader = (throughMs: number, evaluation: Evaluation) => RangeWindow;

export function freshWindows(read: Read, rangeMs: number): WindowReader {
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
export function slidingWindows(read: Read, rangeMs: number, store: Store): WindowReader {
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
