import { NUMBER_TYPES, type NumberType } from '../../../platform/annotations/weights.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { countOf, someOf } from '../../../platform/wording.ts';
import type { InspectedRoute } from '../../../reports/inspect/result.ts';
import type { Weights } from './annotations.ts';
import { type Attribution, backendId } from './attribution.ts';
import { quoted } from './wording.ts';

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
