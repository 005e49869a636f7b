import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { groupBy, memoize, pairUp } from '../../../platform/grouping.ts';
import { type JsonObject, sortedJson, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule, isRouteKind, type RouteRef, routeId, timeoutOfRule } from '../../../platform/routes.ts';
import { type BackendPlan, everyObject, type LoadPlan, type Scenario, type Subject } from '../../model/scenario.ts';
import { SOME_POD, scrapesOf, targetOf } from '../../model/scrapes.ts';
import { limitsOf } from '../../model/tally.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';

/*
 * A scenario is a system, and a test of it. Each is put here in a form that only a change to the simulation changes.
 * What plays no part is left out by name, so that a field which is added to a plan counts until it is named.
 */

export type Sides<Item> = readonly [before: Item, after: Item];

export const bothOf = <From, To>([before, after]: Sides<From>, make: (side: From, at: 0 | 1) => To): Sides<To> => [
  make(before, 0),
  make(after, 1),
];
export const differ = <Item>([before, after]: Sides<Item>, partOf: (side: Item, at: 0 | 1) => unknown) =>
  sortedJson(partOf(before, 0)) !== sortedJson(partOf(after, 1));
export const writtenIn = (scenario: Scenario, ...path: PropertyKey[]) =>
  valueAt(scenario.documents()[0]?.value, ...path);

const inAnyOrder = (items: readonly unknown[]) => items.map(sortedJson).sort();
const entriesWhere = (map: object, isKept: (key: string) => boolean) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => isKept(key)));

export function backendAsRun(plan: BackendPlan, { supplies }: Scenario) {
  const { keys, manifestKeys, names, timing, life, needs, services, ...rest } = plan;
  return {
    ...rest,
    services: services.toSorted(),
    life: life && { ...life, owner: undefined },
    needs: entriesWhere(needs, (key) => supplies.some(({ resource }) => resource === key)),
    scrapes: scrapesOf(plan).map((scrape) => ({
      ...scrape,
      labels: entriesWhere(targetOf(scrape, SOME_POD) ?? {}, (name) => !name.startsWith('__')),
    })),
  };
}

/** A route's matches and filters have done their work when each load was given its target. */
function objectAsRun(object: KubeObject) {
  const { kind, metadata, spec, data } = object;
  return {
    id: [kind, metadata.namespace, metadata.name],
    annotations: entriesWhere(metadata.annotations ?? {}, (key) => /^(k8s\.f5\.com|weighbridge)\//.test(key)),
    content: isRouteKind(kind)
      ? backendRefsByRule(object).map((refs, rule) => [refs, timeoutOfRule(object, rule)])
      : (spec ?? data),
  };
}

export function systemOf(scenario: Scenario) {
  const { defaults, backends, supplies, objects, analyzerSettings, ingress, world } = scenario;
  const scripts = everyObject(scenario)
    .filter(({ kind }) => kind === ANALYZER_KIND)
    .map(({ spec }) => textAt(spec, 'script', 'custom', 'configMapRef', 'name'));
  const used = objects.filter(({ kind, metadata }) => kind !== 'ConfigMap' || scripts.includes(metadata.name));
  return {
    ...{ defaults, analyzerSettings, ingress, world },
    backends: inAnyOrder(backends.map((plan) => backendAsRun(plan, scenario))),
    supplies: inAnyOrder(supplies.map(({ resource, namespace, amount }) => [resource, namespace, amount])),
    objects: inAnyOrder(used.map(objectAsRun)),
  };
}

/** Each load, with its requests apart from where they go. A trace goes by its content, and how it is played. */
const loadsOf = memoize((scenario: Scenario) => {
  const written = writtenIn(scenario, 'load') as JsonObject[];
  return scenario.load.map((plan, index) => {
    const { route, rule, request, pod, backend, trace, ...playback } = written[index] ?? {};
    const { fromMs, untilMs, arrivals, client } = plan;
    const files = scenario.fileKeys.filter(({ key }) => key.join() === `load,${index},trace`).map(({ path }) => path);
    const played = fingerprintOf(files).map(({ sha256 }) => [sha256, playback]);
    const requests = { ...arrivals, fromMs, untilMs, client, played };
    return { plan, index, requests, address: sortedJson([route, rule, request, pod, backend]), ...placeOf(plan) };
  });
});

/** The route against which a load's requests count. */
function placeOf({ target }: LoadPlan): Pick<Subject, 'route' | 'rule'> {
  const { route, rule }: Subject = 'of' in target ? target.of : target;
  return target.inPlaceOf ? { route: target.inPlaceOf } : { route, rule };
}

export function testOf(scenario: Scenario) {
  const { durationMs, warmupMs, objective, events, expectations, recordedMetrics } = scenario;
  return {
    ...{ durationMs, warmupMs, objective, recordedMetrics },
    load: inAnyOrder(loadsOf(scenario).map(({ plan, requests }) => [plan, requests])),
    events: events
      .toSorted((a, b) => a.atMs - b.atMs)
      .map(({ line, fields: { to, file, ...fields }, effects: { templates, objects }, ...event }) => [
        { ...event, fields },
        templates?.map((plan) => backendAsRun(plan, scenario)),
        objects?.map(objectAsRun),
      ]),
    expectations: inAnyOrder(expectations.map(({ line, ...check }) => check)),
  };
}

export function routesOf(scenario: Scenario) {
  return everyObject(scenario).flatMap((object) => {
    const { kind, metadata } = object;
    const ref = isRouteKind(kind) && { kind, namespace: metadata.namespace ?? 'default', name: metadata.name };
    return ref ? { ref, object } : [];
  });
}

/** A route that only one version has may be another one renamed, so all those are alike. */
function identityAcross(sides: Sides<Scenario>) {
  const [before, after] = bothOf(sides, (side) => new Set(routesOf(side).map(({ ref }) => routeId(ref))));
  return (route?: RouteRef) => (route && before.has(routeId(route)) && after.has(routeId(route)) ? routeId(route) : '');
}

/** The loads of one rule, or those that pass no route, by their places in each version. */
export interface Traffic extends Pick<Subject, 'route' | 'rule'> {
  readonly loads: Sides<readonly number[]>;
}

/**
 * It follows the clients, so that a route is compared even when it is renamed, or another takes its requests.
 * In `order`, the loads that both versions have come first, and in the same places.
 */
export function trafficOf(sides: Sides<Scenario>) {
  const identityOf = identityAcross(sides);
  const pairs = pairUp(
    ...bothOf(sides, loadsOf),
    ({ address, requests }) => sortedJson([address, requests]),
    ({ route, requests }) => sortedJson([identityOf(route), requests]),
    ({ address }) => address,
    ({ route }) => identityOf(route),
  );
  const keyOf = ({ route, rule }: Subject = {}) => `${route && routeId(route)} ${rule}`;
  const earlierKeys = new Map(pairs.flatMap(([was, now]) => (was && now ? [[keyOf(now), keyOf(was)]] : [])));
  const groups = groupBy(pairs, ([was, now]) =>
    was ? keyOf(was) : (earlierKeys.get(keyOf(now)) ?? `new ${keyOf(now)}`),
  );
  const placesIn = (some: typeof pairs) => bothOf(sides, (_, side) => some.flatMap((pair) => pair[side]?.index ?? []));
  const traffic = [...groups.values()].map((group): Traffic => {
    const [[was, now]] = group;
    return { route: now?.route ?? was?.route, rule: now?.rule ?? was?.rule, loads: placesIn(group) };
  });
  const rankOf = ([was, now]: (typeof pairs)[number]) => (was && now ? was.index : pairs.length);
  return { traffic, order: placesIn(pairs.toSorted((a, b) => rankOf(a) - rankOf(b))) };
}

/** The parts of the earlier test that the later one lacks, or has in a form that could be easier to pass. */
export function easedTerms(sides: Sides<Scenario>): string[] {
  const identityOf = identityAcross(sides);
  // Each of `hardness` may rise. Names are left out, so that what they stand for may be renamed.
  const term = (name: string, { route, pod, backend, ...shape }: JsonObject, ...hardness: unknown[]) => ({
    name,
    shape: sortedJson([name.replace(/\d+/, ''), identityOf(route as RouteRef), shape]),
    hardness: hardness.map((value) => Number(value ?? 0)),
  });
  const termsOf = (scenario: Scenario) => [
    term('duration', {}, scenario.durationMs),
    term('warmup', {}, -scenario.warmupMs),
    term('objective', {}, ...Object.values(limitsOf(scenario)).map((limitMs) => -limitMs)),
    ...Object.values(writtenIn(scenario, 'prometheus') ?? {})
      .flat()
      .map((value) => term('prometheus', { value })),
    ...loadsOf(scenario).map(({ index, route, requests }) => {
      const { perSecond, clients, untilMs, ...rest }: JsonObject = requests;
      return term(`load[${index}]`, { ...rest, route }, perSecond, clients, untilMs);
    }),
    ...scenario.events.map(({ do: action, atMs, untilMs, fields: { to, file, ...fields } }, index) =>
      term(`events[${index}]`, { ...fields, action, atMs, untilMs }),
    ),
    ...scenario.expectations.map(({ check, fromMs, untilMs, fields }, index) => {
      const { min = -Infinity, max = Infinity, ...rest } = fields;
      return term(`expect[${index}]`, { ...rest, check }, min, -Number(max), -fromMs, untilMs);
    }),
  ];
  const pairs = pairUp(
    ...bothOf(sides, termsOf),
    ({ shape, hardness }) => shape + hardness,
    ({ shape }) => shape,
  );
  return pairs.flatMap(([was, now]) =>
    was && (!now || was.hardness.some((value, at) => (now.hardness[at] as number) < value)) ? was.name : [],
  );
}
