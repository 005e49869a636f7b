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
/** In squared standard deviations. The best of many places for a change often reaches 3.5 by chance alone. */
const BEYOND_CHANCE = 16;
/** The median of the square of a standard normal variable. */
const MEDIAN_SQUARE = 0.455;

export const meanLevel = (levels: readonly Pick<Level<unknown>, 'level' | 'weight'>[]) =>
  sum(levels.map(({ level, weight }) => level * weight)) / sum(levels.map(({ weight }) => weight));

const contrast = (a: Level<unknown>, b: Level<unknown>) => (a.level - b.level) ** 2 / (1 / a.weight + 1 / b.weight);

/** How many times the variance that their weights imply the intervals have, from one to the next. At least 1. */
export function noiseOf(pods: readonly (readonly Level<unknown>[])[]): number {
  const contrasts = pods.flatMap((own) => own.slice(1).map((next, at) => contrast(own[at] as Level<unknown>, next)));
  return Math.max(1, median(contrasts) / MEDIAN_SQUARE);
}

/** Joins the most alike neighbours until few are left, and each change is more than chance and than `alike`. */
export function fewLevels<Item>(intervals: readonly Level<Item>[], alike: number): Level<Item>[] {
  const levels = [...intervals];
  const noise = noiseOf([intervals]);
  while (levels.length > 1) {
    const costs = levels.slice(1).map((next, index) => {
      const last = levels[index] as Level<Item>;
      return Math.min(
        contrast(last, next) / noise,
        Math.abs(last.level - next.level) < alike ? BEYOND_CHANCE : Infinity,
      );
    });
    const least = Math.min(...costs);
    if (levels.length <= MAX_STRETCHES && least > BEYOND_CHANCE) break;
    const index = Math.max(0, costs.indexOf(least));
    const [a, b] = levels.slice(index, index + 2) as [Level<Item>, Level<Item>];
    const joined = { level: meanLevel([a, b]), weight: a.weight + b.weight, items: [...a.items, ...b.items] };
    levels.splice(index, 2, { ...joined, fromMs: a.fromMs, untilMs: b.untilMs });
  }
  return levels;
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
