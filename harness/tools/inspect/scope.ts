import type { Scope } from '../../../platform/annotations/weights.ts';
import { clamp, sum } from '../../../platform/numbers.ts';
import { someOf } from '../../../platform/wording.ts';
import type { Entry, Weights } from './annotations.ts';
import { figure, quoted } from './wording.ts';

export interface ScopeVerdict {
  readonly scope: Scope | 'undetermined';
  readonly evidence: string;
}

/** Past this, rounding could explain nearly any total. */
const MAX_ROUNDING = 0.05;

const totalOf = (entries: readonly Entry[]) => sum(entries.map(({ weight }) => weight));

/** Whether they add up to 100, 1,000 or so on, when each may have been rounded: to a whole number, or to a tenth. */
function isRoundTotal(entries: readonly Entry[]): boolean {
  const total = totalOf(entries);
  const nearest = 10 ** Math.max(2, Math.round(Math.log10(total)));
  const errorEach = entries.every(({ weight }) => Number.isInteger(weight)) ? 0.5 : 0.05;
  return Math.abs(total - nearest) <= clamp(entries.length * errorEach, 0.5, nearest * MAX_ROUNDING);
}

const undetermined = (evidence: string): ScopeVerdict => ({ scope: 'undetermined', evidence });

/** What the totals of these keys say. */
export function scopeOf({ text, problems, byKey }: Weights, keys: readonly string[]): ScopeVerdict {
  if (text === null) return undetermined('there is no annotation');
  if (problems.length > 0) return undetermined('part of the annotation cannot be read, so its totals are unknown');
  const pools = keys.map((key) => byKey.get(key) ?? []);
  if (keys[0] === undefined) return undetermined('the annotation has no weights for these backends');
  const total = figure(totalOf(pools.flat()));
  if (keys.length === 1) {
    return undetermined(`${quoted(keys[0])} is the only key and totals ${total}; it takes two keys to tell`);
  }
  const totals = someOf(pools.map((pool) => figure(totalOf(pool))));
  const [isWholeRound, isEachRound] = [isRoundTotal(pools.flat()), pools.every(isRoundTotal)];
  const sums = `the keys total ${totals}, together ${total}`;
  if (isWholeRound && isEachRound) return undetermined(`${sums}, which fits both readings`);
  if (isWholeRound) return { scope: 'route', evidence: `${sums}, so they divide the whole route` };
  if (isEachRound) return { scope: 'backend', evidence: `the keys total ${totals}, so each divides its own backend` };
  return undetermined(`${sums}: neither each key nor the whole makes 100, 1,000 or the like`);
}
