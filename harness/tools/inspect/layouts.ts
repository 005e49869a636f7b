import { groupBy } from '../../../platform/grouping.ts';
import type { BackendRef } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import type { Weights } from './annotations.ts';
import { type Attribution, backendId, membersAt, type SeenMember } from './attribution.ts';
import { quoted } from './wording.ts';

/** One way that the cluster may be, given the dump. */
export interface Layout {
  readonly assumes: readonly string[];
  /** By backend. One that is absent is unknown. */
  readonly members: ReadonlyMap<string, readonly SeenMember[]>;
  /** The backends of each key. One that is absent may be any backend's. */
  readonly owners: ReadonlyMap<string, readonly BackendRef[]>;
}

/** Stands for the pods of a backend that has no key and no endpoints. */
export const PRESUMED_MEMBER: SeenMember = { address: '', pod: undefined, ready: true };

/** Three give six pairings, and four would give 24. */
const MAX_PAIRED = 3;

export function layoutsOf(attribution: Attribution, weights: Weights, view: ClusterView): Layout[] {
  const { backends, ties, unseen, looseKeys, isPairable } = attribution;
  const plain: Layout = {
    assumes: [],
    members: new Map([...backends].flatMap(([id, { from, members }]) => (from === null ? [] : [[id, members]]))),
    owners: new Map([...ties].map(([key, tie]) => [key, tie.backends])),
  };
  const pair = (layout: Layout, [key, ...otherKeys]: readonly string[], free: readonly BackendRef[]): Layout[] => {
    if (key === undefined) return [layout];
    return free.flatMap((ref) => {
      const paired = {
        assumes: [...layout.assumes, `${quoted(key)} is ${ref.name}`],
        members: new Map(layout.members).set(backendId(ref), membersAt(weights.byKey.get(key) ?? [], view)),
        owners: new Map(layout.owners).set(key, [ref]),
      };
      return pair(paired, otherKeys, free.toSpliced(free.indexOf(ref), 1));
    });
  };
  const layouts = withDoubts(plain, attribution, weights, view);
  return isPairable && unseen.length <= MAX_PAIRED ? layouts.flatMap((one) => pair(one, looseKeys, unseen)) : layouts;
}

/** Endpoints list every member. A dump's Pods may be only some of them, and an earlier dump may be out of date. */
function withDoubts(plain: Layout, { backends, ties, strays }: Attribution, weights: Weights, view: ClusterView) {
  const claims = strays.flatMap((entry) => ties.get(entry.key)?.backends.map((ref) => ({ entry, ref })) ?? []);
  const members = new Map(plain.members);
  const doubted: string[] = [];
  for (const [id, claimed] of groupBy(claims, ({ ref }) => backendId(ref))) {
    const backend = backends.get(id);
    if (!backend || !(backend.isDated || backend.from === 'Pod')) continue;
    const absent = claimed.map(({ entry }) => entry).filter(({ address }) => backend.isDated || !view.podAt(address));
    if (absent.length === 0) continue;
    const kept = backend.members.filter(({ address }) => !backend.isDated || weights.byAddress.has(address));
    members.set(id, [...kept, ...membersAt(absent, view)]);
    doubted.push(backend.ref.name);
  }
  if (doubted.length === 0) return [plain];
  return [
    { ...plain, assumes: [`the dump has all the pods of ${someOf(doubted)}`] },
    { ...plain, members, assumes: [`the annotation names pods of ${someOf(doubted)} that the dump lacks`] },
  ];
}

/** A backend that neither the dump nor the annotation tells of has no pods, or has some that were left out. */
export function withUnseen(layout: Layout, rule: readonly BackendRef[]): Layout[] {
  const unseen = rule.filter((ref) => ref.weight > 0 && !layout.members.has(backendId(ref)));
  if (unseen.length === 0) return [layout];
  const names = `${someOf(unseen.map(({ name }) => name))} ${unseen.length > 1 ? 'each have' : 'has'}`;
  const having = (what: string, members: readonly SeenMember[]) => ({
    ...layout,
    assumes: [...layout.assumes, `${names} ${what}`],
    members: new Map([...layout.members, ...unseen.map((ref) => [backendId(ref), members] as const)]),
  });
  return [having('no ready pod', []), having('one ready pod, which the annotation leaves out', [PRESUMED_MEMBER])];
}
