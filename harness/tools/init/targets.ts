import { specOf } from '../../../analyzer/controller/claims.ts';
import { ANALYZER_KIND, type AnalyzerSpec } from '../../../analyzer/spec.ts';
import { type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { backendRefsByRule, isPicked, isRouteKind, routeId, timeoutOfRule } from '../../../platform/routes.ts';
import type { Request } from '../../input/scenario/manifests/requests.ts';
import { amountsOf, DEFAULT_STRATEGY } from '../../model/rolling-update.ts';
import { type BackendPlan, type Scenario, servedNamesOf, workloadsOfRule } from '../../model/scenario.ts';
import type { Setup } from './setup.ts';

export interface Member {
  readonly backend: BackendPlan;
  readonly weight: number;
  /** The workloads that make its tokens: itself, or a Dynamo frontend's workers. */
  readonly engines: readonly BackendPlan[];
  /** Those that only read its prompts. */
  readonly readers: readonly BackendPlan[];
}

/** A rule that can take requests for a model. */
export interface Target {
  readonly route: string;
  readonly number: number;
  /** A word that no other target has. */
  readonly label: string;
  /** How a load reaches it: once for each of its matches, its hosts and its model's names. */
  readonly addresses: readonly JsonObject[];
  /** How a check names it. A rule's number would change when another is added. */
  readonly subject: { readonly route: string; readonly backend?: string };
  /** The one with the most traffic is first. */
  readonly members: readonly Member[];
  /** That of the first member. No other is ever named, so that a canary may come and go. */
  readonly main: BackendPlan;
  readonly engines: readonly BackendPlan[];
  readonly slowPod: string;
  readonly timeoutMs: number;
  readonly analyzer: AnalyzerSpec | undefined;
  /** Whether an earlier rule of the route has the same main member. */
  readonly isRepeat: boolean;
  readonly isPicked: boolean;
  /** Whether the analyzer overrides a declared split. */
  readonly isLevelled: boolean;
  readonly isScaled: boolean;
}

/** Those that its autoscaler leaves it when it is quiet. */
export const fewestPodsOf = ({ pods, autoscaler }: BackendPlan) => autoscaler?.min ?? pods;

/** The fewest that are ready in a rollout. */
export function leastReadyOf(backend: BackendPlan): number {
  const { strategy = DEFAULT_STRATEGY, autoscaler } = backend;
  const pods = Math.min(backend.pods, fewestPodsOf(backend));
  return strategy.recreates || autoscaler?.idle ? 0 : pods - amountsOf(strategy, pods).unavailable;
}

/** The model is one that the manifests name for every member. */
function addressesOf(where: JsonObject, requests: readonly Request[] = [{}], members: readonly Member[]): JsonObject[] {
  const [first = [], ...others] = members.map(({ backend, engines }) =>
    engines.every(({ keys }) => 'servedNames' in keys) ? servedNamesOf(backend) : [],
  );
  const [model, ...aliases] = first.filter((name) => others.every((names) => names.includes(name)));
  return [
    ...requests.map((request) => ({ ...request, ...(model && { model }) })),
    ...aliases.map((alias) => ({ ...requests[0], model: alias })),
  ].map((request) => ({ ...where, ...(Object.keys(request).length > 0 && { request }) }));
}

export function targetsOf(scenario: Scenario, { requestsTo, servesModel }: Setup): Target[] {
  const read = scenario.objects.filter(({ kind }) => kind === ANALYZER_KIND).map(specOf);
  const specs = read.filter((spec) => typeof spec === 'object');
  const analyzers = new Map(specs.flatMap((spec) => spec.applications.map((each) => [routeId(each), spec])));
  const routes = scenario.objects.filter(({ kind }) => isRouteKind(kind));
  const namesakes = groupBy(routes, ({ metadata }) => metadata.name);
  const named = new Map<string, BackendPlan[]>();
  for (const backend of scenario.backends) for (const name of backend.names) addTo(named, name, backend);
  const workloadsNamed = (name: string) =>
    (named.get(name) ?? []).filter((backend) => backend.pods > 0 && servesModel(backend));

  const memberOf = ({ backend, weight }: Pick<Member, 'backend' | 'weight'>): Member => {
    const { decode, prefill = [] } = backend.graph?.workers ?? {};
    const engines = decode?.flatMap(workloadsNamed) ?? [backend];
    return { backend, weight, engines, readers: prefill.flatMap(workloadsNamed) };
  };
  /** The workloads behind one Service number their pods together. */
  const firstPodOf = (engine: BackendPlan) => {
    const all = workloadsNamed(engine.name).filter(({ name }) => name === engine.name);
    return `${engine.name}-${sum(all.slice(0, all.indexOf(engine)).map(({ pods }) => pods))}`;
  };

  const targetsIn = (object: KubeObject): Target[] => {
    const { kind, metadata } = object;
    if (!isRouteKind(kind)) return [];
    const ref = { kind, namespace: namespaceOf(object), name: metadata.name };
    const route = namesakes.get(ref.name)?.length === 1 ? ref.name : qualifiedName(object);
    const rules = backendRefsByRule(object).flatMap((refs, number, { length }) => {
      const members = workloadsOfRule(refs, workloadsNamed)
        .map(memberOf)
        .sort((a, b) => b.weight - a.weight);
      const engines = members.flatMap((member) => member.engines);
      const [main, engine, requests] = [members[0]?.backend, engines[0], requestsTo(ref, number)];
      if (!main || !engine || requests?.length === 0) return [];
      const analyzer = isPicked(refs) ? undefined : analyzers.get(routeId(ref));
      return {
        route,
        number,
        label: `${route.replace(/[./]/g, '_')}${number > 0 ? `_${number}` : ''}`,
        addresses: addressesOf({ route, ...(!requests && length > 1 && { rule: number }) }, requests, members),
        members,
        main,
        engines,
        slowPod: firstPodOf(engine),
        timeoutMs: timeoutOfRule(object, number) ?? Infinity,
        analyzer,
        isPicked: isPicked(refs),
        isLevelled: analyzer?.script.type === 'builtin' && scenario.ingress.scope === 'route' && members.length > 1,
        isScaled: engines.some(({ autoscaler }) => autoscaler && autoscaler.max > autoscaler.min),
      };
    });
    const byMain = groupBy(rules, ({ main }) => main.name);
    return rules.map((rule) => {
      const backend = rule.main.name;
      const subject = { route, ...(byMain.size > 1 && { backend }) };
      return { ...rule, subject, isRepeat: byMain.get(backend)?.[0] !== rule };
    });
  };
  return routes.flatMap(targetsIn);
}

/**
 * For each target that differs only in its names from an earlier one, that one. It need not be tried, and nor need its
 * pods be run, since nothing else reaches them.
 */
export function twinsAmong(targets: readonly Target[], { supplies }: Scenario): Map<Target, Target> {
  const byRoute = groupBy(targets, ({ route }) => route);
  const everyMember = targets.flatMap(({ members }) => members);
  const uses = groupBy(everyMember, ({ backend }) => backend);
  const isApart = ({ route, members, main }: Target) =>
    [byRoute.get(route), uses.get(main), members].every((each) => each?.length === 1) &&
    !(main.autoscaler || main.graph || main.id !== main.name || supplies.length > 0);
  const kindOf = ({ main: { keys, pods, strategy, life, scrapes }, analyzer, isPicked, timeoutMs }: Target) =>
    JSON.stringify([
      [{ ...keys, servedNames: [] }, pods, strategy, { ...life, owner: '' }, scrapes?.map((each) => each.intervalMs)],
      [analyzer?.schedule, analyzer?.script, isPicked, timeoutMs],
    ]);
  const kinds = [...groupBy(targets.filter(isApart), kindOf).values()];
  return new Map(kinds.flatMap(([first, ...others]) => others.map((twin) => [twin, first])));
}
