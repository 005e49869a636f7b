import { formatDuration } from '../../../platform/duration.ts';
import { groupBy, pairUp } from '../../../platform/grouping.ts';
import { listAt, sortedJson, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule, routeId, timeoutOfRule } from '../../../platform/routes.ts';
import { listOf, shown } from '../../../platform/wording.ts';
import type { ScenarioResult } from '../../../reports/run/result.ts';
import { covers } from '../../input/cluster/gateways.ts';
import { type Match, matchesOf, signatureOf } from '../../input/cluster/route-table.ts';
import { MEASURED_KEYS } from '../../input/scenario/backends/pod-hardware.ts';
import { backendOf } from '../../model/pods.ts';
import { type BackendPlan, type Scenario, servedNamesOf, sharesPrefixes, targetsOf } from '../../model/scenario.ts';
import { titleOf } from './changed-inputs.ts';
import type { ReadRun } from './readings.ts';
import { backendAsRun, bothOf, differ, routesOf, type Sides } from './simulated.ts';

/*
 * Changes to routes and backends that a run would show, but only under a load or an event which the scenario may lack.
 * For example, a rule that no request takes may be broken in the later version, and every figure stay the same.
 */

/** A change that figures can speak for only if a run did something in particular. */
export interface Doubt {
  /** The same in each scenario that has this change. */
  readonly subject: string;
  readonly message: string;
  /** The route or backend that it is about. */
  readonly about?: string | undefined;
  readonly isSimulated?: boolean | undefined;
}

export function doubt(about: string | undefined, subject: string, why: string, isSimulated = false): Doubt {
  return { about, subject, isSimulated, message: `${subject} ${why}` };
}

const PROFILED_KEYS: readonly string[] = ['model', 'gpu', 'gpusPerPod', ...MEASURED_KEYS];
/** Few servers take longer than this to load. */
const LONG_START_MS = 300_000;

export const titlesIn = (scenario: Scenario) => new Set(scenario.documents().map(({ value }) => titleOf(value)));

/** The workloads that both versions have, perhaps under other names. */
export function backendPairs([before, after]: Sides<Scenario>): Sides<BackendPlan>[] {
  const pairs = pairUp(
    before.backends,
    after.backends,
    ({ id }) => id,
    ({ life }) => life?.owner,
    ({ modelName }) => modelName,
  );
  return pairs.flatMap(([was, now]) => (was && now ? [[was, now] as const] : []));
}

function rulesOf(scenario: Scenario) {
  const targets = scenario.load.flatMap(targetsOf).map(({ target }) => target);
  const loaded = new Set(targets.map((target) => 'route' in target && `${routeId(target.route)} ${target.rule}`));
  return routesOf(scenario).flatMap(({ ref, object }) =>
    backendRefsByRule(object).map((refs, rule) => {
      const filters = listAt(object.spec, 'rules', rule, 'filters').filter(
        (each) => !/Header|CORS/.test(`${textAt(each, 'type')}`),
      );
      return {
        ...{ ref, rule, isLoaded: loaded.has(`${routeId(ref)} ${rule}`) },
        backends: refs.flatMap(({ name, weight }) => (weight > 0 ? name : [])),
        action: sortedJson([refs, timeoutOfRule(object, rule), filters]),
        matches: matchesOf({ object, listeners: [], createdMs: 0, fromMs: 0, untilMs: 0 }, rule),
        parents: listAt(object.spec, 'parentRefs').map((parent) => ({
          gateway: `Gateway ${textAt(parent, 'name')}`,
          namespace: textAt(parent, 'namespace') ?? ref.namespace,
          listener: ['sectionName', 'port'].map((key) => valueAt(parent, key)),
        })),
      };
    }),
  );
}

type Rule = ReturnType<typeof rulesOf>[number];

/** The names of the backends to which a route leads, and of those that some load reaches. */
export function reachIn(scenario: Scenario) {
  const rules = rulesOf(scenario);
  const direct = scenario.load.flatMap(({ target }) =>
    'pod' in target ? backendOf(target.pod) : 'backend' in target ? target.backend : [],
  );
  const among =
    (given: readonly string[], all = new Set(given)) =>
    ({ names, serves }: BackendPlan) =>
      [...names, serves?.frontend ?? ''].some((name) => all.has(name));
  return {
    isRouted: among(rules.flatMap(({ backends }) => backends)),
    isLoaded: among([...direct, ...rules.flatMap(({ backends, isLoaded }) => (isLoaded ? backends : []))]),
  };
}

/** Whether `match` takes every request for a model that `other` does. All of a server's API is under `/v1`. */
function takesAllOf(other: Match, match: Match): boolean {
  const path = other.type === 'PathPrefix' && other.path === '' ? '/v1' : other.path;
  const conditionsOf = ({ headers, queryParams }: Match) => [...headers, ...queryParams].map(sortedJson);
  return (
    covers(match.hostname, other.hostname) &&
    (match.type === 'PathPrefix'
      ? `${path}/`.startsWith(`${match.path}/`)
      : match.type === other.type && match.path === path) &&
    [undefined, other.method ?? 'POST'].includes(match.method) &&
    conditionsOf(match).every((each) => conditionsOf(other).includes(each))
  );
}

/** A load speaks for its own rule, and for no other way to that rule. */
export function* ofRoutes(sides: Sides<Scenario>): Generator<Doubt> {
  const [before, after] = bothOf(sides, (side) => rulesOf(side).filter(({ backends }) => backends.length > 0));
  const kept = new Set(after.map(({ action }) => action));
  const ways = after.flatMap(({ matches, parents }) => matches.map((match) => ({ match, parents })));
  const bySignature = groupBy(ways, ({ match }) => signatureOf(match));
  const known = titlesIn(sides[1]);
  const isServed = (match: Match, was?: Rule['parents'][number]) => {
    // Of a Gateway that the manifests have, the run itself says whether it takes a route.
    const isAttached = ({ parents }: Pick<Rule, 'parents'>) =>
      !was ||
      parents.some(
        ({ gateway, namespace, listener }) =>
          gateway === was.gateway &&
          (known.has(gateway) ||
            (namespace === was.namespace && listener.every((part, at) => !part || part === was.listener[at]))),
      );
    return (
      bySignature.get(signatureOf(match))?.some(isAttached) ||
      ways.some((way) => takesAllOf(match, way.match) && isAttached(way))
    );
  };
  for (const { ref, rule, isLoaded, action, parents, ...own } of before) {
    const subject = `rule ${rule} of ${routeId(ref)}`;
    if (!kept.has(action)) yield doubt(ref.name, subject, 'has changed or gone, and had no load', isLoaded);
    const lost = own.matches.find((match) => !isServed(match));
    const left = parents.find((parent) => !own.matches.every((match) => isServed(match, parent)));
    const way = lost ? lost.hostname + (lost.path || '/') : left?.gateway;
    if (way) yield doubt(ref.name, `some requests to ${way}`, `went to ${subject}, and now match no rule`);
  }
}

/** How long a server may take to load before a probe restarts it. */
export function startAllowedMs({ life }: BackendPlan): number {
  const probe = [life?.startup, life?.liveness].find((each) => each && each.needs !== 'nothing');
  return probe ? probe.delayMs + probe.periodMs * probe.failures : Infinity;
}

export const hasStartupTime = ({ startupMs, keys }: BackendPlan) => startupMs > 0 || 'startupTime' in keys;

/** What has changed in a backend, why that may not show, and whether it did. */
type Setting = readonly [name: string, why: string, isSimulated?: boolean];

function* overridden(pair: Sides<BackendPlan>): Generator<Setting> {
  const [{ manifestKeys: was }, { manifestKeys: now, keys }] = pair;
  if (!was || !now) return;
  for (const key of Object.keys({ ...was, ...now }).filter((each) => differ([was, now], (said) => said[each]))) {
    const isProfiled = 'profile' in keys && PROFILED_KEYS.includes(key);
    const asRun = (plan: BackendPlan) => (key === 'pods' ? plan.pods : plan.keys[key]);
    const effectOf = (plan: BackendPlan) =>
      isProfiled ? plan.profile.stepCost : [asRun(plan), key === 'model' && plan.model];
    const isAsWritten = !isProfiled && (now[key] === asRun(pair[1]) || (key === 'pods' && now.pods === undefined));
    const values = [was[key], now[key]].map((value) => shown(value ?? null)).join(' to ');
    const why = `went from ${values} in its manifest, but backends gives it ${isProfiled ? 'a profile' : 'its own'}`;
    yield [key, why, isAsWritten || differ(pair, effectOf)];
  }
}

/** Only a change that takes something away is in doubt. */
function* narrowed([was, now]: Sides<BackendPlan>, after: Scenario): Generator<Setting> {
  const lostNames = servedNamesOf(was).filter((name) => !servedNamesOf(now).includes(name));
  if (now.manifestKeys && lostNames.length > 0) yield ['served names', `no longer include ${listOf(lostNames)}`];
  if (now.profile.contextTokens < was.profile.contextTokens)
    yield ['context', `fell to ${now.profile.contextTokens} tokens, so any longer request now fails`];
  if (was.profile.prefixCaching && !now.profile.prefixCaching) {
    const { isLoaded } = reachIn({ ...after, load: after.load.filter(sharesPrefixes) });
    yield ['prefix cache', 'is off, and its prompts share no prefix', isLoaded(now)];
  }
  const shutdownMs = ({ life }: BackendPlan) =>
    Math.min(life?.graceMs ?? 30_000, (life?.preStopMs ?? 0) + (life?.drainMs ?? 0));
  if (shutdownMs(now) < shutdownMs(was))
    yield [
      'shutdown',
      'is shorter, but terminationGrace overrides it',
      (now.terminationGraceMs ?? after.world.terminationGrace) === undefined,
    ];
  if (startAllowedMs(now) < Math.min(LONG_START_MS, startAllowedMs(was)))
    yield [
      'probes',
      `allow ${formatDuration(startAllowedMs(now))} to load, and it has no startupTime`,
      hasStartupTime(now),
    ];
  if (now.strategy?.isHeld && !was.strategy?.isHeld) yield ['rollouts', 'are held, so they replace no pod'];
}

function* ofAutoscaler(
  [was, now]: Sides<BackendPlan>,
  { events }: Scenario,
  results: readonly ScenarioResult[],
): Generator<Setting> {
  const [from, to] = [was.autoscaler, now.autoscaler];
  if (!differ([from, to], (plan) => plan)) return;
  const changed = (partOf: (plan: typeof from) => unknown) => differ([from, to], partOf);
  const own = results.flatMap(({ readyPods = [] }) => readyPods.filter(({ backend }) => backend === now.name));
  const sizes = own.flatMap(({ changes }) => changes.map(({ pods }) => pods));
  const hasScaled = results.some(({ notices }) =>
    notices.some(({ code, message }) => code === 'autoscaled' && message.includes(` ${now.id} `)),
  );
  if (to?.idle && changed((plan) => plan?.idle))
    yield ['scaling to zero', 'has changed, and it was never idle', sizes.includes(0)];
  if (!from) return;
  if (changed((plan) => [plan?.metrics, plan?.behavior]) || (to && from.min > to.min))
    yield ['autoscaler', 'has changed, and never acted', hasScaled];
  if (to && from.max > to.max)
    yield ['most pods', 'are fewer, and it never needed more', sizes.some((size) => size > to.max)];
  if (changed((plan) => plan?.fallback))
    yield [
      'fallback',
      'has changed, and no event stops Prometheus',
      events.some(({ effects }) => effects.stopsPrometheus),
    ];
}

export function* ofBackends(sides: Sides<Scenario>, runs: readonly Sides<ReadRun>[]): Generator<Doubt> {
  const [, after] = sides;
  const { isRouted, isLoaded } = reachIn(after);
  const results = runs.flat().map(({ result }) => result);
  for (const pair of backendPairs(sides).filter(([, now]) => isRouted(now) || isLoaded(now))) {
    const [, now] = pair;
    const settings = [...overridden(pair), ...narrowed(pair, after), ...ofAutoscaler(pair, after, results)];
    if (differ(sides, (scenario, side) => backendAsRun(pair[side], scenario)))
      settings.unshift(['pods', 'have changed, and no load reaches them', isLoaded(now)]);
    const title = now.namespace === 'default' ? now.id : `${now.namespace}/${now.id}`;
    for (const [name, why, isSimulated] of settings) yield doubt(now.name, `the ${name} of ${title}`, why, isSimulated);
  }
}
