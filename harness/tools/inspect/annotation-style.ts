import { NUMBER_TYPES, type NumberType, type Scope } from '../../../platform/annotations/weights.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { clamp, sum } from '../../../platform/numbers.ts';
import { countOf, someOf } from '../../../platform/wording.ts';
import type { InspectedRoute } from '../../../reports/inspect/result.ts';
import type { Entry, Weights } from './annotations.ts';
import { type Attribution, backendId } from './attribution.ts';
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

const MAX_CLAUSES = 6;
const NOUNS: Record<NumberType, string> = { integer: 'integer', float: 'float', string: 'numeric string' };

export function numberTypesOf({ entries }: Weights): { types: NumberType[]; evidence: string } {
  const byType = groupBy(entries, ({ numberType }) => numberType);
  const types = NUMBER_TYPES.filter((type) => byType.has(type));
  const counts = types.map((type) => countOf(byType.get(type)?.length ?? 0, NOUNS[type]));
  return { types, evidence: someOf(counts) || 'there is no weight to go by' };
}

/** Whether the annotation's keys are the names of the route's Services. */
export function keyStyleOf(
  { byKey }: Weights,
  { backends, ties }: Attribution,
): { keys: InspectedRoute['keys']; evidence: string } {
  const keys = [...byKey.keys()];
  if (keys.length === 0) return { keys: 'undetermined', evidence: 'there is no key to go by' };
  const names = new Set([...backends.values()].map(({ ref }) => ref.name));
  const named = keys.filter((key) => names.has(key)).length;
  const describe = (key: string) => {
    const tie = ties.get(key);
    if (!tie) return 'tied to no backend';
    const owners = tie.backends.map((ref) => (tie.backends.length > 1 ? backendId(ref) : ref.name));
    return `${owners.length === 1 && owners[0] === key ? 'a Service' : someOf(owners)} (by ${tie.by})`;
  };
  const clauses = [...groupBy(keys, describe)].map(
    ([what, alike]) => `${someOf(alike.map(quoted))} ${alike.length > 1 ? 'are each' : 'is'} ${what}`,
  );
  const rest = clauses.length > MAX_CLAUSES ? [`and ${clauses.length - MAX_CLAUSES} more`] : [];
  const evidence = [...clauses.slice(0, MAX_CLAUSES), ...rest].join('; ');
  return { keys: named === keys.length ? 'service' : named === 0 ? 'other' : 'mixed', evidence };
}
