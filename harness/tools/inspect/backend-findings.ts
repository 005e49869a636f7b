import { listedAddresses } from '../../../platform/annotations/weights.ts';
import { clamp, round, sum } from '../../../platform/numbers.ts';
import type { BackendRef } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import {
  type Finding,
  finding,
  type InspectedBackend,
  type InspectedMember,
  type InspectedRoute,
} from '../../../reports/inspect/result.ts';
import type { Entry, Weights } from './annotations.ts';
import { backendId } from './attribution.ts';
import type { ReadingInput } from './readings.ts';
import { figure, quoted } from './wording.ts';

const FAR_POINTS = 10;
/** A canary that gets twice or half its share is far off too, from this many points. */
const FAR_POINTS_WHEN_DOUBLED = 3;

export const nameOf = ({ pod, address }: InspectedMember) => (pod === null ? address : `${pod} (${address})`);

/** The percents between which a backend is near its declared one. Each end is itself far from it. */
export function nearRange(declared: number): { above: number; below: number } {
  const points = (doubling: number) => clamp(doubling, FAR_POINTS_WHEN_DOUBLED, FAR_POINTS);
  return { above: declared - points(declared / 2), below: declared + points(declared) };
}

export function isFar(declared: number, effective: number): boolean {
  const { above, below } = nearRange(declared);
  return effective <= above || effective >= below;
}

/** Whether the annotation surely omits an address. One with an unreadable weight is there, and reported already. */
function omissionTest({ text, problems }: Weights): (address: string) => boolean {
  if (text === null || problems.some(({ code }) => code === 'bad-annotation')) return () => false;
  const listed = listedAddresses(text);
  return (address) => !listed.has(address);
}

/** `served` holds the backends that some rule of the route gives traffic, as `namespace/name`. */
export function backendFindings(
  backends: readonly InspectedBackend[],
  weights: Weights,
  served: ReadonlySet<string>,
  isPartlyKnown: boolean,
): Finding[] {
  const isOmitted = omissionTest(weights);
  const findings: Finding[] = [];
  const servingAddresses = new Set(
    backends.flatMap(({ declaredWeight, members }) => (declaredWeight ? members.map(({ address }) => address) : [])),
  );
  for (const { name, namespace, declaredWeight, declaredPercent, effectivePercent, members } of backends) {
    for (const member of members) {
      if (member.ready && member.weight === null && declaredWeight !== 0 && isOmitted(member.address)) {
        const message = `${nameOf(member)} is a ready pod of ${name}, but the annotation leaves it out`;
        findings.push(finding('missing-member', `${message}; the split here assumes that it gets the mean weight`));
      }
      if (member.ready === false && member.weight) {
        const message = `${nameOf(member)} of ${name} is not ready, but has weight ${figure(member.weight)}`;
        findings.push(finding('weight-on-unready-pod', message));
      }
    }
    const total = sum(members.map(({ address, weight }) => (servingAddresses.has(address) ? 0 : (weight ?? 0))));
    if (total > 0 && !served.has(`${namespace}/${name}`)) {
      const message = `${name} is drained (declared weight 0), but the annotation gives its pods ${figure(total)}`;
      findings.push(finding('weight-on-drained-backend', `${message}; the split here assumes that they get nothing`));
    }
    if (declaredPercent !== null && effectivePercent !== null && isFar(declaredPercent, effectivePercent)) {
      const message = `${name} gets ${round(effectivePercent, 1)}%, where the route declares ${round(declaredPercent, 1)}%`;
      findings.push(finding('differs-from-declared', message));
    }
  }
  const isEmpty = ({ membersFrom, members }: InspectedBackend) =>
    membersFrom !== null && members.every(({ ready }) => ready === false);
  const cannotServe = (backend: InspectedBackend) =>
    backend.effectivePercent === 0 || backend.declaredWeight === 0 || isEmpty(backend);
  if (backends.length > 0 && backends.every(cannotServe) && !isPartlyKnown) {
    return [...findings, finding('no-usable-member', 'no ready pod has any weight, so every request fails')];
  }
  for (const { name, membersFrom } of backends.filter((backend) => backend.declaredWeight !== 0 && isEmpty(backend))) {
    const message = `${name} has no ready pod: Gateway API would fail its share, where the split here gives that to the rest`;
    if (membersFrom !== 'Service') findings.push(finding('empty-backend', message));
  }
  return findings;
}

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
