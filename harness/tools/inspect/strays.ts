import type { BackendRef } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import { type Finding, finding, type InspectedRoute } from '../../../reports/inspect/result.ts';
import type { Entry } from './annotations.ts';
import { backendId } from './attribution.ts';
import type { ReadingInput } from './readings.ts';
import { figure, quoted } from './wording.ts';

const LISTED_IN = {
  EndpointSlice: 'its EndpointSlices',
  Endpoints: 'its Endpoints',
  Pod: "the dump's Pods",
  Service: "the dump's Services",
};

/** The weights of a rule that reach no member, and the keys that are not what they seem. */
export function straysOf(rule: readonly BackendRef[], { weights, attribution }: ReadingInput) {
  const { backends, ties, strays, unseen, surplusKeys } = attribution;
  const ids = new Set(rule.map(backendId));
  const bearsOnRule = (key: string) => ties.get(key)?.backends.some((ref) => ids.has(backendId(ref))) ?? true;
  const findings: Finding[] = [];

  const staleness = ({ key, address, weight }: Entry): Finding | undefined => {
    const owners = ties.get(key)?.backends.flatMap((ref) => backends.get(backendId(ref)) ?? []) ?? [];
    const from = owners[0]?.from;
    if (!from || from === 'annotation' || owners.some(({ isDated }) => isDated)) return undefined;
    // A pool may span backends, and so hold pods of one that the dump does not show.
    if (unseen.some(({ name }) => name === key || !owners.some(({ ref }) => ref.name === key))) return undefined;
    const names = someOf(owners.map(({ ref }) => ref.name));
    const written = `${address} has weight ${figure(weight)} under ${quoted(key)}`;
    return finding('stale-address', `${written}, but is not a pod of ${names}, according to ${LISTED_IN[from]}`);
  };
  const unplaced: InspectedRoute['unplaced'] = strays
    .filter(({ key }) => bearsOnRule(key))
    .map((entry) => {
      const stale = staleness(entry);
      if (stale) findings.push(stale);
      return { key: entry.key, address: entry.address, weight: entry.weight, status: stale ? 'stale' : 'unattributed' };
    });

  for (const key of surplusKeys) {
    const written = weights.byKey.get(key)?.map(({ address, weight }) => `${address} at ${figure(weight)}`) ?? [];
    const message = `the key ${quoted(key)} matches no backend, by name or by any address in the dump`;
    findings.push(finding('unattributed-key', `${message}; it holds ${someOf(written)}`));
  }
  const names = new Set(rule.map(({ name }) => name));
  for (const [key, tie] of ties) {
    if (!names.has(key) || tie.backends.some(({ name }) => name === key)) continue;
    const owners = someOf(tie.backends.map(({ name }) => name));
    findings.push(finding('misleading-key', `the key ${quoted(key)} names one backend, but holds pods of ${owners}`));
  }
  return { unplaced, findings };
}
