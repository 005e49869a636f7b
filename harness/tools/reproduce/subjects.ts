import { splitOf } from '../../../platform/annotations/split.ts';
import { readWeights, SCOPES, type Scope } from '../../../platform/annotations/weights.ts';
import { sum } from '../../../platform/numbers.ts';
import type { Finding } from '../../../reports/inspect/result.ts';
import type { Window } from '../../model/scenario.ts';
import { isFar } from '../inspect/backend-findings.ts';
import type { PodLoads } from '../inspect/overload.ts';
import type { Step } from '../inspect/recording.ts';
import {
  assumed,
  type Draft,
  type DraftBackend,
  type DraftPod,
  type DraftRoute,
  type DraftRule,
  podsIn,
} from './draft.ts';

/** One rule, as load and checks see it. */
export interface CheckedRule {
  readonly route: DraftRoute;
  readonly rule: DraftRule;
  /** The keys that name it in a load or a check. */
  readonly target: { readonly route: string; readonly rule?: number };
  readonly scope: Scope;
  readonly observed: Split;
  readonly declared: Split;
  readonly isByGraphs?: true;
  /** The overloaded pods that the weights favour. */
  readonly favourites: readonly DraftPod[];
  readonly recorded: { readonly steps: readonly Step[]; readonly incidents: readonly Incident[] };
}

export function subjectsOf(
  routes: readonly DraftRoute[],
  scopeOf: (route: DraftRoute) => Scope,
  loads: PodLoads,
): CheckedRule[] {
  return routes.flatMap((route) => {
    const scope = scopeOf(route);
    return route.rules.map((rule, index) => ({
      route,
      rule,
      scope,
      target: { route: route.label, ...(route.rules.length > 1 && { rule: index }) },
      observed: splitUnder(rule.refs.some(({ isPool }) => isPool) ? undefined : route.annotation, rule, scope),
      declared: splitUnder(undefined, rule, scope),
      recorded: recordedOf(rule, loads),
      favourites: loads.favouritesOf(rule.inspected).flatMap(({ favourite }) => {
        const { pods = [] } = rule.refs[rule.inspected.backends.indexOf(favourite.backend)]?.backend ?? {};
        return pods.filter(({ dumpedAddress }) => dumpedAddress === favourite.member.address);
      }),
    }));
  });
}

/** What `inspect` found in the recorded metrics of some pods. By the cluster's clock, and endless if it still holds. */
export interface Incident extends Window {
  readonly finding: Finding;
  readonly pods: readonly DraftPod[];
  /** Of those pods in that time, and of the rule's other pods. */
  readonly steps: readonly Step[];
  readonly peerSteps: readonly Step[];
}

/** A rule's recorded metrics, as `inspect` read them. */
function recordedOf({ inspected, refs }: DraftRule, loads: PodLoads) {
  const members = inspected.backends.flatMap(({ namespace, members }, index) =>
    members.flatMap((member) => {
      const pod = refs[index]?.backend.pods.find(({ dumpedAddress }) => dumpedAddress === member.address);
      return pod ? { pod, called: member.pod ?? member.address, ...loads.recordingOf(namespace, member) } : [];
    }),
  );
  const incidents = inspected.findings.flatMap((finding) => {
    if (!finding.since || finding.severity === 'info') return [];
    const [fromMs, untilMs] = [Date.parse(finding.since), finding.until ? Date.parse(finding.until) : Infinity];
    const named = members.filter(({ called }) => finding.pods?.includes(called));
    const stepsOf = (some: typeof members) =>
      some.flatMap(({ steps }) => steps.filter((step) => step.fromMs >= fromMs && step.fromMs < untilMs));
    const peerSteps = stepsOf(members.filter((member) => !named.includes(member)));
    return { finding, fromMs, untilMs, pods: named.map(({ pod }) => pod), steps: stepsOf(named), peerSteps };
  });
  return { steps: members.flatMap(({ steps }) => steps), incidents };
}

/** Behind Dynamo frontends, the traffic that is due follows the graphs' sizes, whatever the route declares. */
export function dueToGraphs(subject: CheckedRule, sizeOf: (backend: DraftBackend) => number): CheckedRule {
  const refs = subject.rule.refs.map((ref) => ({ ...ref, weight: ref.weight > 0 ? sizeOf(ref.backend) : 0 }));
  const areGraphs =
    subject.scope === 'route' && subject.rule.refs.every(({ backend, weight }) => weight === 0 || sizeOf(backend) > 0);
  return areGraphs
    ? { ...subject, isByGraphs: true, declared: splitUnder(undefined, { ...subject.rule, refs }, 'route') }
    : subject;
}

export const isPickedRule = ({ rule }: CheckedRule) => rule.refs.some(({ isPool }) => isPool);

/** Of the backends that divide a rule. A bare annotation declares nothing. */
export function declaredShares({ route, declared }: CheckedRule): [string, number][] {
  const serving = [...declared.backends].filter(([, percent]) => percent > 0);
  return route.dumped && serving.length > 1 ? serving : [];
}

export const isFarFromDeclared = (subject: CheckedRule) =>
  declaredShares(subject).some(([name, percent]) => isFar(percent, subject.observed.backends.get(name) ?? 0));

/** With route scope our analyzer gives equal pods equal weights, whatever the route declares. */
export function overridesDeclared(subject: CheckedRule): boolean {
  const shares = declaredShares(subject);
  const podsOf = (name: string) =>
    subject.rule.refs.flatMap(({ backend }) => (backend.name === name ? backend.pods.filter((pod) => pod.isReady) : []))
      .length;
  const pods = sum(shares.map(([name]) => podsOf(name)));
  return shares.some(([name, percent]) => isFar(percent, (100 * podsOf(name)) / pods));
}

export const hasUnreadyPod = ({ rule }: CheckedRule) => podsIn([rule]).some(({ isReady }) => !isReady);

/** In percent of a rule's traffic, by name. Only ready pods are listed. */
export interface Split {
  readonly pods: ReadonlyMap<string, number>;
  readonly backends: ReadonlyMap<string, number>;
}

/** What the ingress makes of an annotation. With none, or one that it refuses, the declared weights hold. */
export function splitUnder(annotation: string | undefined, { refs }: DraftRule, scope: Scope): Split {
  const { entries, problems } = readWeights(annotation ?? '{}');
  const rule = refs.map(({ backend: { name, namespace, pods }, weight }) => ({
    name,
    namespace,
    weight,
    members: pods.flatMap(({ name, address, isReady }) => (isReady ? { id: name, pod: name, address, namespace } : [])),
  }));
  const shares = splitOf(rule, problems.length > 0 ? [] : entries, scope);
  const percentOf = (name: string) =>
    sum(shares.map(({ backend, share }) => (backend.name === name ? 100 * share : 0)));
  return {
    pods: new Map(shares.map(({ member, share }) => [member.id, 100 * share])),
    backends: new Map(rule.map(({ name }) => [name, percentOf(name)])),
  };
}

function dependsOnScope({ annotation, rules }: DraftRoute): boolean {
  return rules.some((rule) => {
    const one = splitUnder(annotation, rule, 'route').pods;
    const other = splitUnder(annotation, rule, 'backend').pods;
    return [...one].some(([pod, percent]) => Math.abs(percent - (other.get(pod) ?? 0)) > 1e-6);
  });
}

/** The scenario's scope, and the routes that show the other one. */
export function chooseScope({ routes }: Draft, chosen: Scope | undefined) {
  if (chosen)
    return { scope: chosen, exceptions: [] as DraftRoute[], notes: [`The scope was chosen with --scope ${chosen}.`] };
  const shows = (scope: string) => (route: DraftRoute) =>
    route.rules.some(({ inspected }) => inspected.scope === scope);
  const sensitive = routes.filter(dependsOnScope);
  const [byRoute, byBackend] = SCOPES.map((scope) => sensitive.find(shows(scope)));
  const scope: Scope = !byRoute && (byBackend || routes.some(shows('backend'))) ? 'backend' : 'route';
  const exceptions =
    byRoute && byBackend ? routes.filter((route) => shows('backend')(route) && !shows('route')(route)) : [];
  const open = sensitive
    .filter((route) => !shows(scope)(route) && !exceptions.includes(route))
    .map(({ label }) => label);
  const other = scope === 'route' ? 'backend' : 'route';
  const guess = `${scope} scope. The dump leaves it undetermined for ${open.join(', ')}, where --scope ${other} gives another split.`;
  return { scope, exceptions, notes: open.length > 0 ? [assumed(guess)] : [] };
}
