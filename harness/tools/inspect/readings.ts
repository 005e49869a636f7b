import { splitOf } from '../../../platform/annotations/split.ts';
import { SCOPES, type Scope } from '../../../platform/annotations/weights.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { sum } from '../../../platform/numbers.ts';
import type { BackendRef } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import type { SplitReading } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { type ScopeVerdict, scopeOf } from './annotation-style.ts';
import type { Weights } from './annotations.ts';
import { type Attribution, backendId, membersAt, type SeenMember } from './attribution.ts';
import { percentOf, quoted } from './wording.ts';

/** One way that the cluster may be, where the dump leaves open which pods a backend has, or which key is whose. */
export interface Layout {
  readonly assumes: readonly string[];
  /** By backend. One that is absent is unknown. */
  readonly members: ReadonlyMap<string, readonly SeenMember[]>;
  /** The backends of each key. One that is absent may be any backend's. */
  readonly owners: ReadonlyMap<string, readonly BackendRef[]>;
}

/** Stands for the pods of a backend that has no key and no endpoints. */
const PRESUMED_MEMBER: SeenMember = { address: '', pod: undefined, ready: true };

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
  const layouts = withUnlistedPods(plain, attribution, weights, view);
  return isPairable && unseen.length <= MAX_PAIRED ? layouts.flatMap((one) => pair(one, looseKeys, unseen)) : layouts;
}

/** Endpoints list every member. A dump's Pods may be only some of them, and an earlier dump may be out of date. */
function withUnlistedPods(plain: Layout, { backends, ties, strays }: Attribution, weights: Weights, view: ClusterView) {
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
function withUnseen(layout: Layout, rule: readonly BackendRef[]): Layout[] {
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

/** A route, as far as all its rules share it. */
export interface ReadingInput {
  readonly rules: readonly BackendRef[][];
  readonly weights: Weights;
  readonly attribution: Attribution;
  readonly layouts: readonly Layout[];
}

/** Readings that differ by less than this many points give the same answer. */
const SAME_PERCENT = 0.001;

/** The backends of a rule, and of every rule that shares one with it: a pod has one weight for them all. */
function linkedBackends(rule: readonly BackendRef[], rules: readonly BackendRef[][]): Set<string> {
  const uses = rules.flatMap((refs) => refs.filter(({ weight }) => weight > 0).map((ref) => ({ ref, refs })));
  const usesById = groupBy(uses, ({ ref }) => backendId(ref));
  const linked = new Set([rule]);
  for (const refs of linked) {
    for (const ref of refs.filter(({ weight }) => weight > 0)) {
      for (const use of usesById.get(backendId(ref)) ?? []) linked.add(use.refs);
      usesById.delete(backendId(ref));
    }
  }
  return new Set([...linked].flat().map(backendId));
}

/** Separate rules may each have a total of their own, so only keys that compete can show `backend` scope. */
function scopeIn({ owners }: Layout, rule: readonly BackendRef[], { rules, weights }: ReadingInput): ScopeVerdict {
  const keys = [...weights.byKey.keys()];
  if (rules.length === 1) return scopeOf(weights, keys);
  const keysOf = (ids: Set<string>) => keys.filter((key) => owners.get(key)?.some((ref) => ids.has(backendId(ref))));
  const verdicts = [keysOf(linkedBackends(rule, rules)), keysOf(new Set(rule.map(backendId))), keys].map((some) =>
    scopeOf(weights, some),
  );
  const linked = verdicts[0] as ScopeVerdict;
  const verdict =
    linked.scope === 'undetermined' ? (verdicts.find(({ scope }) => scope === 'route') ?? linked) : linked;
  if (keys.every((key) => owners.has(key)) || verdict === verdicts[2] || weights.problems.length > 0) return verdict;
  return { scope: 'undetermined', evidence: 'some keys are tied to no rule, so the totals of this one are unknown' };
}

function splitIn(layout: Layout, scope: Scope, rule: readonly BackendRef[], subject: ReadingInput): SplitReading {
  const { weights, attribution } = subject;
  const backends = rule.map((ref) => {
    // With no weights to place, a backend of unknown members is taken to have some.
    const presumed = weights.entries.length === 0 ? [PRESUMED_MEMBER] : undefined;
    const seen = layout.members.get(backendId(ref)) ?? presumed;
    const ready = (seen ?? []).filter((member) => member.ready !== false);
    const members = ready.map(({ address, pod }) => ({ id: address, address, pod, namespace: ref.namespace }));
    return { ...ref, members, isKnown: seen !== undefined || ref.weight === 0 };
  });
  const isKnown = weights.problems.length === 0 && backends.every((backend) => backend.isKnown);
  const sharesByBackend = groupBy(isKnown ? splitOf(backends, weights.entries, scope) : [], ({ backend }) => backend);
  return {
    scope,
    assumes: layout.assumes,
    backends: backends.map((backend) => {
      const shares = new Map(sharesByBackend.get(backend)?.map(({ member, share }) => [member.address, share]));
      const percent = (share: number) => (isKnown || backend.weight === 0 ? percentOf(share) : null);
      const listed = attribution.backends.get(backendId(backend))?.members ?? [];
      return {
        percent: percent(sum([...shares.values()])),
        members: listed.map(({ address }) => percent(shares.get(address) ?? 0)),
      };
    }),
  };
}

/** A rule's split under every scope and layout that the dump allows. */
export function readingsOf(
  rule: readonly BackendRef[],
  subject: ReadingInput,
): ScopeVerdict & { readings: SplitReading[] } {
  const judged = subject.layouts.map((layout) => ({ layout, ...scopeIn(layout, rule, subject) }));
  const hasWeights = subject.weights.entries.length > 0 && subject.weights.problems.length === 0;
  const readings = judged.flatMap(({ layout, scope }) => {
    const scopes = scope !== 'undetermined' ? [scope] : hasWeights ? SCOPES : (['backend'] as const);
    const variants = hasWeights && subject.attribution.looseKeys.length === 0 ? withUnseen(layout, rule) : [layout];
    return variants.flatMap((variant) => scopes.map((each) => splitIn(variant, each, rule, subject)));
  });
  const [first] = judged;
  if (first && judged.every(({ scope }) => scope === first.scope)) {
    return { scope: first.scope, evidence: first.evidence, readings };
  }
  return { scope: 'undetermined', evidence: 'the totals depend on which key is whose', readings };
}

/** The value on which all readings agree, if they do. */
export function agreed(values: readonly (number | null | undefined)[]): number | null {
  const first = values[0] ?? null;
  if (first === null) return null;
  return values.every((value) => typeof value === 'number' && Math.abs(value - first) < SAME_PERCENT) ? first : null;
}
