import { clamp } from '../../../platform/numbers.ts';
import type { Timeline } from '../timeline.ts';

export interface TimeSpan {
  readonly fromSeconds: number;
  readonly untilSeconds: number;
}

const MIN_STEPS = 4;
/** A check's window is hard to see when it is a smaller part of the run than this. */
const LEAST_VISIBLE = 1 / 20;

const lengthOf = ({ fromSeconds, untilSeconds }: TimeSpan) => untilSeconds - fromSeconds;

export const fractionOf = (seconds: number, span: TimeSpan) => (seconds - span.fromSeconds) / lengthOf(span);

export const stepAt = (seconds: number, { fromSeconds, stepSeconds, steps }: Timeline) =>
  clamp(Math.floor((seconds - fromSeconds) / stepSeconds + 1e-9), 0, steps - 1);

export function inWholeSteps(wanted: TimeSpan, timeline: Timeline): TimeSpan {
  const { fromSeconds, untilSeconds, stepSeconds, steps } = timeline;
  const first = Math.min(stepAt(wanted.fromSeconds, timeline), Math.max(0, steps - MIN_STEPS));
  const last = Math.max(first + MIN_STEPS, Math.ceil((wanted.untilSeconds - fromSeconds) / stepSeconds));
  return {
    fromSeconds: fromSeconds + first * stepSeconds,
    untilSeconds: Math.min(untilSeconds, fromSeconds + last * stepSeconds),
  };
}

/** `factor` times as long, around a moment, as far as the whole allows. */
export function scaled(span: TimeSpan, factor: number, seconds: number, whole: TimeSpan): TimeSpan {
  const length = Math.min(lengthOf(span) * factor, lengthOf(whole));
  const fromSeconds = clamp(seconds - length / 2, whole.fromSeconds, whole.untilSeconds - length);
  return { fromSeconds, untilSeconds: fromSeconds + length };
}

export function spanToShow(window: TimeSpan, whole: TimeSpan): TimeSpan {
  const isTooShort = lengthOf(window) < lengthOf(whole) * LEAST_VISIBLE;
  return isTooShort ? scaled(window, 3, window.fromSeconds + lengthOf(window) / 2, whole) : whole;
}
