import { mean } from '../../../platform/numbers.ts';
import type { WorstWindow } from '../../../reports/tune/result.ts';
import type { Window } from '../../model/scenario.ts';
import { SLICE_MS, type Slice } from '../../model/tally.ts';
import { estimate } from './statistics.ts';

export const DEFAULT_WINDOW_MS = 300_000;
/** Among fewer, a handful of long prompts in a quiet hour would decide the size of the pool. */
export const MIN_WINDOW_REQUESTS = 50;

type Counts = Pick<Slice, 'requests' | 'good' | 'rejected'>;

export const PERCENTS = {
  goodputPercent: ({ good, requests }: Counts) => (100 * good) / requests,
  attainmentPercent: ({ good, requests, rejected }: Counts) => (100 * good) / Math.max(1, requests - rejected),
  rejectedPercent: ({ rejected, requests }: Counts) => (100 * rejected) / requests,
};
export type WindowFigure = keyof typeof PERCENTS;

/** The requests that arrived in a part of a run. */
interface Stretch extends Counts {
  readonly fromSeconds: number;
  readonly untilSeconds: number;
}

/** Each figure may be at its worst in another window. One is absent where no window has enough requests. */
export type WorstWindows = Partial<Record<WindowFigure, Stretch>>;

interface Run extends Counts {
  readonly worstWindows?: WorstWindows;
}

const badnessOf = (figure: WindowFigure, counts: Counts) =>
  (figure === 'rejectedPercent' ? 1 : -1) * PERCENTS[figure](counts);

/** The window moves a slice at a time, so that no boundary splits a spike. A shorter run is one window. */
export function worstWindowsOf(slices: readonly Slice[], { fromMs, untilMs }: Window, windowMs: number): WorstWindows {
  const width = Math.min(slices.length, Math.ceil(windowMs / SLICE_MS));
  const worst: WorstWindows = {};
  const counts = { requests: 0, good: 0, rejected: 0 };
  for (const [index, slice] of slices.entries()) {
    for (const key of ['requests', 'good', 'rejected'] as const) {
      counts[key] += slice[key] - (slices[index - width]?.[key] ?? 0);
    }
    if (index + 1 < width) continue;
    const fromSeconds = (fromMs + (index + 1 - width) * SLICE_MS) / 1000;
    const untilSeconds = Math.min(untilMs, fromMs + (index + 1) * SLICE_MS) / 1000;
    for (const figure of Object.keys(PERCENTS) as WindowFigure[]) {
      const judged = counts.requests - (figure === 'attainmentPercent' ? counts.rejected : 0);
      const known = worst[figure];
      const isWorse = !known || badnessOf(figure, counts) > badnessOf(figure, known);
      if (judged >= MIN_WINDOW_REQUESTS && isWorse) worst[figure] = { ...counts, fromSeconds, untilSeconds };
    }
  }
  return worst;
}

/** The mean over seeds of a figure in each seed's worst window. A run that has none counts whole. */
export const inWorstWindow = (runs: readonly Run[], figure: WindowFigure) =>
  mean(runs.map((run) => PERCENTS[figure](run.worstWindows?.[figure] ?? run)));

/** Where `figure` is at its worst in one scenario's runs. */
export function worstWindowOf(runs: readonly Run[], figure: WindowFigure = 'goodputPercent'): WorstWindow | null {
  const windows = runs.flatMap((run) => run.worstWindows?.[figure] ?? []);
  const [worst] = windows.toSorted((a, b) => badnessOf(figure, b) - badnessOf(figure, a));
  if (!worst) return null;
  const counted = runs.map((run) => run.worstWindows?.[figure] ?? run);
  const over = (shown: WindowFigure) => estimate(counted.map(PERCENTS[shown]), 0, 100);
  return {
    fromSeconds: worst.fromSeconds,
    untilSeconds: worst.untilSeconds,
    goodputPercent: over('goodputPercent'),
    attainmentPercent: over('attainmentPercent'),
    rejectedPercent: over('rejectedPercent'),
  };
}

/** Of the scenario in which it has the least goodput. */
export function worstWindowAcross(scenarios: readonly (readonly Run[])[]): WorstWindow | null {
  const windows = scenarios.flatMap((runs) => worstWindowOf(runs) ?? []);
  return windows.toSorted((a, b) => (a.goodputPercent.mean ?? 0) - (b.goodputPercent.mean ?? 0))[0] ?? null;
}
