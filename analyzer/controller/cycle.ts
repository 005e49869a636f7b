import {
  CAPACITY_ANNOTATION,
  readCapacityReduction,
  writeCapacityReduction,
} from '../../platform/annotations/capacity.ts';
import { readWeights, WEIGHTS_ANNOTATION, writeWeights } from '../../platform/annotations/weights.ts';
import { type Cluster, type KubeObject, qualifiedName } from '../../platform/cluster.ts';
import { concat, isSameList, memoize } from '../../platform/grouping.ts';
import { isObject } from '../../platform/json.ts';
import { rulesOf } from '../../platform/members.ts';
import { messageOf } from '../../platform/problems.ts';
import { isPicked, type RouteRef, routeId } from '../../platform/routes.ts';
import {
  type Capacity,
  type DecisionInput,
  type DecisionState,
  decide,
  decideCapacity,
  type RouteInput,
  type RouteOutcome,
} from '../decide/decide.ts';
import { LADDERS } from '../decide/ladder.ts';
import type { Decision, Ports } from '../ports/ports.ts';
import type { ScriptOutcome, Scripts } from '../script/scripts.ts';
import { type AnalyzerSpec, scheduleMsOf } from '../spec.ts';
import { findRoute, ownerOf } from './claims.ts';
import {
  ACCEPTED,
  capacityReduced,
  metricsAvailable,
  podsServing,
  type RouteFault,
  routesResolved,
  scriptSucceeded,
} from './conditions.ts';
import { observe } from './observe.ts';

type Route = RouteInput & { readonly ref: RouteRef; readonly object: KubeObject };
type Outcome = Capacity &
  Partial<ScriptOutcome> &
  Pick<RouteOutcome, 'weights' | 'faulty'> & { readonly total?: number };

/** One period of one resource: observe, decide, write. With `scripts`, the weights are a custom script's. */
export async function runCycle(
  resource: KubeObject,
  spec: AnalyzerSpec,
  before: DecisionState,
  ports: Ports,
  scripts?: Scripts,
) {
  const { cluster, settings } = ports;
  if (cluster.settled) await cluster.settled();
  const nowMs = ports.clock.nowMs();
  const { observationOf, failure } = await observe(spec, ports, nowMs);
  // A route may have gained a backend meanwhile, which must not pass for one with no pods.
  if (cluster.settled) await cluster.settled();
  const { routes, faults } = resolveRoutes(resource, spec, cluster);
  const { enabled, aggressiveness } = spec.script.dynamicCapacityReduction;
  const ladder = enabled ? (settings.assumptions.ladder ?? LADDERS[aggressiveness]) : undefined;
  const input = { routes, observe: observationOf, ladder, settings, scheduleMs: scheduleMsOf(spec), nowMs };
  const { outcomes, state }: { outcomes: Outcome[]; state: DecisionState } = scripts
    ? withCapacity(await scripts.run(spec, routes), input, before)
    : (ports.decide ?? decide)(input, before);

  const needsMetrics = !scripts || ladder !== undefined;
  const decided = routes.map(({ id, ref, object }, index) => ({
    id,
    ref,
    object,
    outcome: outcomes[index] as Outcome,
  }));
  for (const { id, ref, object, outcome } of decided) {
    const { weights, total, reduction, reductionReason, calls } = outcome;
    const decision: Decision = {
      type: 'decision',
      atMs: nowMs,
      analyzer: qualifiedName(resource),
      route: ref,
      weights,
      reduction,
      reductionReason,
      ...(calls && { scriptCalls: calls }),
      ...(needsMetrics && outcome.unknown.length > 0 && { lacksMetrics: true }),
    };
    ports.log(decision);
    scripts?.remember(decision);
    if (total !== undefined && total !== (settings.annotation.total ?? total)) {
      faults.push({ reason: 'TotalTooSmall', message: `${id} has too many members for the total, so it is ${total}` });
    }
    try {
      const text = outcome.failure
        ? object.metadata.annotations?.[WEIGHTS_ANNOTATION]
        : writeWeights(weights, settings.annotation.numbers);
      await annotate(cluster, object, text, reduction && writeCapacityReduction(reduction));
    } catch (error) {
      faults.push({ reason: 'WriteFailed', message: `${id} could not be annotated: ${messageOf(error)}` });
    }
  }
  const conditions = [
    ACCEPTED,
    routesResolved(faults),
    ...(scripts ? [scriptSucceeded(outcomes.flatMap((outcome) => outcome.failure ?? []))] : []),
    ...(needsMetrics ? [metricsAvailable(outcomes, failure)] : []),
    capacityReduced(decided),
    ...(scripts ? [] : [podsServing(outcomes)]),
  ];
  return { state, conditions, routes: routes.map(({ ref }) => ref) };
}

function withCapacity(scripted: readonly ScriptOutcome[], input: DecisionInput, before: DecisionState) {
  const { capacities, state } = decideCapacity(input, before);
  return { outcomes: scripted.map((outcome, index) => ({ ...outcome, ...(capacities[index] as Capacity) })), state };
}

/** Patches only our two annotations, and only those that differ. Undefined removes one. */
export async function annotate(cluster: Cluster, route: KubeObject, weights?: string, capacity?: string) {
  const { [WEIGHTS_ANNOTATION]: oldWeights, [CAPACITY_ANNOTATION]: oldCapacity } = route.metadata.annotations ?? {};
  if (weights === oldWeights && capacity === oldCapacity) return;
  const annotations = {
    ...(weights !== oldWeights && { [WEIGHTS_ANNOTATION]: weights ?? null }),
    ...(capacity !== oldCapacity && { [CAPACITY_ANNOTATION]: capacity ?? null }),
  };
  await cluster.patch(route, { metadata: { annotations } });
}

function resolveRoutes(resource: KubeObject, spec: AnalyzerSpec, cluster: Cluster) {
  const routes: Route[] = [];
  const faults: RouteFault[] = [];
  for (const application of spec.applications) {
    const { kind, namespace, name, group } = application;
    const id = routeId(application);
    const object = findRoute(cluster, application);
    const owner = ownerOf(cluster, application) ?? resource;
    if (!object) faults.push({ reason: 'RouteNotFound', message: `${id} was not found in the group ${group}` });
    else if (owner.metadata.uid !== resource.metadata.uid) {
      faults.push({ reason: 'RouteClaimed', message: `${id} belongs to the older analyzer ${qualifiedName(owner)}` });
    } else {
      const rules = weightedRulesOf(object, cluster);
      routes.push({ id, ref: { kind, namespace, name }, object, rules, found: foundOn(object) });
      for (const backend of concat(rules)) {
        if (cluster.get('Service', backend.namespace, backend.name)) continue;
        const message = `${id} names the Service ${backend.namespace}/${backend.name}, which was not found`;
        faults.push({ reason: 'ServiceNotFound', message });
      }
    }
  }
  return { routes, faults };
}

const knownRules = new WeakMap<object, { sources: (readonly unknown[])[]; rules: RouteInput['rules'] }>();

/** Read again only when an object that they come from has been replaced. A new annotation leaves the spec as it was. */
function weightedRulesOf(route: KubeObject, cluster: Cluster): RouteInput['rules'] {
  const key = isObject(route.spec) ? route.spec : route;
  const sources = [[route.metadata.namespace], cluster.list('Service'), cluster.list('EndpointSlice')];
  const known = knownRules.get(key);
  if (known?.sources.every((list, place) => isSameList(list, sources[place] ?? []))) return known.rules;
  const rules = rulesOf(route, cluster).map((rule) => (isPicked(rule) ? [] : rule));
  knownRules.set(key, { sources, rules });
  return rules;
}

const foundOn = memoize((route: KubeObject): RouteInput['found'] => {
  const { [WEIGHTS_ANNOTATION]: weights = '{}', [CAPACITY_ANNOTATION]: capacity } = route.metadata.annotations ?? {};
  const { entries, problems } = readWeights(weights);
  const reduction = capacity === undefined ? undefined : readCapacityReduction(capacity);
  return { entries: problems.length > 0 ? [] : entries, reduction };
});
