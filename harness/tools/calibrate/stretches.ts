import { median, sum } from '../../../platform/numbers.ts';
import type { Window } from '../../model/scenario.ts';

/** A time in which a pod kept one pace. */
export interface Level<Item> extends Window {
  /** The logarithm of the time that its steps took, over the model's. */
  readonly level: number;
  /** One over the variance of that. */
  readonly weight: number;
  readonly items: readonly Item[];
}

const MAX_STRETCHES = 6;
export const MAX_STEPS = 12;
/** Rates that differ by a smaller part are alike. */
const WORTH_A_STEP = 0.05;
/** In squared standard deviations. The best of many places for a change often reaches 3.5 by chance alone. */
const BEYOND_CHANCE = 16;
/** The median of the square of a standard normal variable. */
const MEDIAN_SQUARE = 0.455;

/** Joins the two neighbours that cost least to join, until at most `most` are left and each change is more than chance. */
function joinAlike<One>(
  all: readonly One[],
  most: number,
  costOf: (a: One, b: One) => number,
  join: (a: One, b: One) => One,
) {
  const left = [...all];
  while (left.length > 1) {
    const costs = left.slice(1).map((next, index) => costOf(left[index] as One, next));
    const least = Math.min(...costs);
    if (left.length <= most && least > BEYOND_CHANCE) break;
    const index = Math.max(0, costs.indexOf(least));
    left.splice(index, 2, join(left[index] as One, left[index + 1] as One));
  }
  return left;
}

export const meanLevel = (levels: readonly Pick<Level<unknown>, 'level' | 'weight'>[]) =>
  sum(levels.map(({ level, weight }) => level * weight)) / sum(levels.map(({ weight }) => weight));

const contrast = (a: Level<unknown>, b: Level<unknown>) => (a.level - b.level) ** 2 / (1 / a.weight + 1 / b.weight);

/** How many times the variance that their weights imply the intervals have, from one to the next. At least 1. */
export function noiseOf(pods: readonly (readonly Level<unknown>[])[]): number {
  const contrasts = pods.flatMap((own) => own.slice(1).map((next, at) => contrast(own[at] as Level<unknown>, next)));
  return Math.max(1, median(contrasts) / MEDIAN_SQUARE);
}

/** A pod's time as a few paces, each more than `alike` from the last. */
export function fewLevels<Item>(intervals: readonly Level<Item>[], alike: number): Level<Item>[] {
  const noise = noiseOf([intervals]);
  const costOf = (a: Level<Item>, b: Level<Item>) =>
    Math.min(contrast(a, b) / noise, Math.abs(a.level - b.level) < alike ? BEYOND_CHANCE : Infinity);
  return joinAlike(intervals, MAX_STRETCHES, costOf, (a, b) => ({
    level: meanLevel([a, b]),
    weight: a.weight + b.weight,
    items: [...a.items, ...b.items],
    fromMs: a.fromMs,
    untilMs: b.untilMs,
  }));
}

/** A pod's steps took `factor` times as long as the profile says. 1 is the healthy pace. */
export interface SlowStretch extends Window {
  readonly factor: number;
}

/** End to end. A lone interval whose pace lies between its neighbours' held the change, and its pace tells when. */
export function stretchesOf(levels: readonly Level<unknown>[]): SlowStretch[] {
  const stretches: { fromMs: number; untilMs: number; factor: number }[] = [];
  const factorOf = ({ level }: Level<unknown>) => Number(Math.exp(level).toPrecision(3));
  for (const [index, one] of levels.entries()) {
    const [last, next, factor] = [stretches.at(-1), levels[index + 1], factorOf(one)];
    const early = last && next ? (1 / factor - 1 / factorOf(next)) / (1 / last.factor - 1 / factorOf(next)) : 0;
    if (last?.factor === factor) last.untilMs = one.untilMs;
    else if (last && one.items.length === 1 && early > 0 && early < 1) {
      last.untilMs = Math.round(one.fromMs + early * (one.untilMs - one.fromMs));
    } else stretches.push({ fromMs: last?.untilMs ?? one.fromMs, untilMs: one.untilMs, factor });
  }
  return stretches;
}

/** A stretch of time and the requests counted in it. */
interface RateStep extends Window {
  readonly requests: number;
}

export const ratePerSecondOf = ({ fromMs, untilMs, requests }: RateStep) => (1000 * requests) / (untilMs - fromMs);

const joined = (a: RateStep, b: RateStep) => ({
  fromMs: a.fromMs,
  untilMs: b.untilMs,
  requests: a.requests + b.requests,
});

/** How much worse one Poisson rate explains both than a rate for each: the deviance. 0 for rates that are alike. */
function costOfJoining(a: RateStep, b: RateStep): number {
  const rate = ratePerSecondOf(joined(a, b));
  if (Math.abs(ratePerSecondOf(a) - ratePerSecondOf(b)) <= WORTH_A_STEP * rate) return 0;
  const part = (one: RateStep) => (one.requests > 0 ? one.requests * Math.log(ratePerSecondOf(one) / rate) : 0);
  return 2 * (part(a) + part(b));
}

/** Counts of requests as a few rates. No request is lost. */
export const fewSteps = (counts: readonly RateStep[]) => joinAlike(counts, MAX_STEPS, costOfJoining, joined);
