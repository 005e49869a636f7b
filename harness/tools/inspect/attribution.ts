import { addTo, groupBy } from '../../../platform/grouping.ts';
import type { BackendRef } from '../../../platform/routes.ts';
import type { InspectedBackend } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import type { Entry, Weights } from './annotations.ts';

export const backendId = ({ namespace, name }: BackendRef) => `${namespace}/${name}`;

export interface SeenMember {
  readonly address: string;
  readonly pod: string | undefined;
  /** Undefined when only the annotation speaks of it. */
  readonly ready: boolean | undefined;
}

interface SeenBackend {
  readonly ref: BackendRef;
  readonly from: InspectedBackend['membersFrom'];
  readonly isDated: boolean;
  readonly members: readonly SeenMember[];
}

/** The backends that a key of the annotation stands for, and how we know. */
interface Tie {
  readonly backends: readonly BackendRef[];
  readonly by: 'address' | 'name' | 'elimination';
}

/** What a dump tells of a route's backends, and of which key of its annotation is whose. */
export interface Attribution {
  readonly backends: ReadonlyMap<string, SeenBackend>;
  readonly ties: ReadonlyMap<string, Tie>;
  /** The backends whose members nothing tells. */
  readonly unseen: readonly BackendRef[];
  /** The keys that may be theirs. */
  readonly looseKeys: readonly string[];
  /** Whether those keys can be no other backend's. */
  readonly isPairable: boolean;
  /** The keys that no backend is left for. */
  readonly surplusKeys: readonly string[];
  /** The weights whose address is no backend's. */
  readonly strays: readonly Entry[];
}

/** The members that a key's addresses would make. */
export function membersAt(entries: readonly Entry[], view: ClusterView): SeenMember[] {
  return entries.map(({ address }) => ({ address, pod: view.podAt(address)?.pod, ready: view.podAt(address)?.ready }));
}

function seenBackends(refs: readonly BackendRef[], weights: Weights, view: ClusterView) {
  const backends = new Map<string, SeenBackend>();
  const holders = new Map<string, BackendRef[]>();
  for (const ref of refs) {
    const { from = null, isDated = false, members: listed = [] } = view.membersOf(ref.namespace, ref.name) ?? {};
    const members = listed.map(({ address, otherAddresses, pod, ready }) => {
      const addresses = [address, ...otherAddresses];
      for (const each of addresses) addTo(holders, each, ref);
      return { address: addresses.find((each) => weights.byAddress.has(each)) ?? address, pod, ready };
    });
    backends.set(backendId(ref), { ref, from, isDated, members });
  }
  return { backends, holders };
}

/** By address first. A key's name counts only where its addresses tell nothing. */
export function attribute(rules: readonly BackendRef[][], weights: Weights, view: ClusterView): Attribution {
  const refs = [...groupBy(rules.flat(), backendId).values()].map((uses) =>
    uses.reduce((heaviest, use) => (use.weight > heaviest.weight ? use : heaviest)),
  );
  const { backends, holders } = seenBackends(refs, weights, view);
  const refsByName = groupBy(refs, ({ name }) => name);
  const isUnseen = (ref: BackendRef) => backends.get(backendId(ref))?.from === null;
  const ties = new Map<string, Tie>();
  const adopted = new Set<string>();
  const adopt = (key: string, ref: BackendRef, by: Tie['by']) => {
    const members = membersAt(weights.byKey.get(key) ?? [], view);
    backends.set(backendId(ref), { ref, from: 'annotation', isDated: false, members });
    for (const { address } of members) adopted.add(address);
    ties.set(key, { backends: [ref], by });
  };

  for (const [key, entries] of weights.byKey) {
    const holding = [...new Set(entries.flatMap(({ address }) => holders.get(address) ?? []))];
    const agreeing = holding.filter(({ name }) => name === key);
    const named = refsByName.get(key) ?? [];
    if (holding.length > 0) ties.set(key, { backends: agreeing.length > 0 ? agreeing : holding, by: 'address' });
    else if (named.length > 0 && !named.some(isUnseen)) ties.set(key, { backends: named, by: 'name' });
    else if (named[0] && named.length === 1) adopt(key, named[0], 'name');
  }

  const unseen = refs.filter(isUnseen);
  const untied = [...weights.byKey.keys()].filter((key) => !ties.has(key));
  // A writer that names Services would not call one of them something else.
  const namesServices = ties.size > 0 && [...ties.keys()].every((key) => refsByName.has(key));
  const tied = new Set([...ties.values()].flatMap((tie) => tie.backends));
  const rivals = refs.filter((ref) => ref.weight > 0 && !isUnseen(ref) && !tied.has(ref));
  const areTooMany = untied.length > (unseen.length + rivals.length) * rules.length;
  const isSurplus = (key: string) => !refsByName.has(key) && (unseen.length === 0 || namesServices || areTooMany);
  const surplusKeys = untied.filter(isSurplus);
  const looseKeys = untied.filter((key) => !isSurplus(key));
  const isPairable = rivals.length === 0 && looseKeys.length <= unseen.length && weights.problems.length === 0;
  if (isPairable && unseen.length === 1 && looseKeys.length === 1) {
    adopt(looseKeys.pop() as string, unseen.pop() as BackendRef, 'elimination');
  }
  const strays = weights.entries.filter(({ address }) => !holders.has(address) && !adopted.has(address));
  return { backends, ties, unseen, looseKeys, isPairable, surplusKeys, strays };
}
