import { round, sum } from '../../../platform/numbers.ts';
import type { Course } from '../../../reports/tune/result.ts';
import type { Window } from '../../model/scenario.ts';
import { SLICE_MS, type Slice } from '../../model/tally.ts';

const SLICE_SECONDS = SLICE_MS / 1000;
const MAX_POINTS = 90;
/** A slice is troubled when less than this part of its admitted requests is good. */
const HEALTHY_PART = 0.9;
/** Trouble is over once it has stayed away for this many slices. */
const CALM_SLICES = 6;
/** So that one long prompt under light load does not pass for an overload. */
const MIN_LATE = 5;

/** One route's capacity reduction, each time that the ingress saw the route change. */
export type LadderHistory = readonly { readonly atMs: number; readonly percent: number }[];

/** Judged by the admitted requests alone, since a rejection is the throttle's doing and not the pods'. */
export function isOverloaded({ requests, rejected, crowdedOut }: Slice): boolean {
  const late = crowdedOut - rejected;
  return late >= MIN_LATE && late > (requests - rejected) / 2;
}

/** The longest spell of trouble. One that is still on in the last slice counts until the run ends. */
export function recoveryOf(slices: readonly Slice[], seconds: number) {
  let recoverySeconds = 0;
  let first = 0;
  let last = -Infinity;
  for (const [index, { requests, rejected, good }] of slices.entries()) {
    if (good >= (requests - rejected) * HEALTHY_PART) continue;
    if (index - last > CALM_SLICES) first = index;
    last = index;
    recoverySeconds = Math.max(recoverySeconds, Math.min(seconds, (last + 1) * SLICE_SECONDS) - first * SLICE_SECONDS);
  }
  return { recoverySeconds, hasRecovered: last < slices.length - 1 };
}

/** How often it changed direction. One climb and one descent make one turn. */
export function turnsOf(history: LadderHistory): number {
  const moves = history
    .map(({ percent }, index) => Math.sign(percent - (history[index - 1]?.percent ?? percent)))
    .filter((move) => move !== 0);
  return moves.filter((move, index) => index > 0 && move !== moves[index - 1]).length;
}

export function throttledSecondsOf(history: LadderHistory, { untilMs }: Window): number {
  const spansMs = history.map(({ atMs, percent }, index) =>
    percent > 0 ? (history[index + 1]?.atMs ?? untilMs) - atMs : 0,
  );
  return sum(spansMs) / 1000;
}

export function courseOf(slices: readonly Slice[], ladders: readonly LadderHistory[], { fromMs }: Window): Course {
  const width = Math.ceil(slices.length / MAX_POINTS);
  const steps = Array.from({ length: Math.ceil(slices.length / width) }, (_, step) =>
    slices.slice(step * width, (step + 1) * width),
  );
  return {
    fromSeconds: fromMs / 1000,
    stepSeconds: width * SLICE_SECONDS,
    goodputPercent: steps.map((step) => {
      const requests = sum(step.map((slice) => slice.requests));
      return requests === 0 ? null : round((100 * sum(step.map(({ good }) => good))) / requests, 1);
    }),
    reductionPercent: steps.map((_, step) => {
      const endMs = fromMs + (step + 1) * width * SLICE_MS;
      return Math.max(0, ...ladders.map((history) => history.findLast(({ atMs }) => atMs < endMs)?.percent ?? 0));
    }),
  };
}
