import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { groupBy, pairUp } from '../../../platform/grouping.ts';
import { listAt, sortedJson, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule, routeId, timeoutOfRule } from '../../../platform/routes.ts';
import { listOf, shown } from '../../../platform/wording.ts';
import type { Notice, ScenarioResult } from '../../../reports/run/result.ts';
import { covers } from '../../input/cluster/gateways.ts';
import { GPU_LABELS } from '../../input/cluster/pod-facts.ts';
import { type Match, matchesOf, signatureOf } from '../../input/cluster/route-table.ts';
import { AUTOSCALER_KINDS } from '../../input/cluster/served-workloads.ts';
import { WORKLOAD_KINDS } from '../../input/cluster/workloads.ts';
import { MEASURED_KEYS } from '../../input/scenario/backends/pod-hardware.ts';
import { BLOCKING_CODES } from '../../model/accept.ts';
import { backendOf } from '../../model/pods.ts';
import { type BackendPlan, type Scenario, servedNamesOf, sharesPrefixes, targetsOf } from '../../model/scenario.ts';
import { type Change, mayMatter, titleOf } from './changed-inputs.ts';
import { objectIn, type ReadRun } from './readings.ts';
import { backendAsRun, bothOf, differ, routesOf, type Sides, writtenIn } from './simulated.ts';

/** A change that figures can speak for only if a run did something in particular. */
export interface Doubt {
  /** The same in each scenario that has this change. */
  readonly subject: string;
  readonly message: string;
  /** The route or backend that it is about. */
  readonly about?: string | undefined;
  readonly isSimulated?: boolean | undefined;
}

const doubt = (about: string | undefined, subject: string, why: string, isSimulated = false): Doubt => ({
  ...{ about, subject, isSimulated },
  message: `${subject} ${why}`,
});

/** The warnings that say that a run leaves something out. */
const DOUBTING_CODES = [
  ...BLOCKING_CODES,
  ...['may-not-start', 'no-readiness-probe', 'autoscaler-no-data', 'mixed-models', 'empty-backend', 'unreachable-rule'],
  ...['kind-misspelt', 'manifest-disagrees', 'backend-not-a-service', 'missing-pool', 'IntelligentLBOff'],
];
const PROFILED_KEYS: readonly string[] = ['model', 'gpu', 'gpusPerPod', ...MEASURED_KEYS];
/** Few servers take longer than this to load. */
const LONG_START_MS = 300_000;

const titlesIn = (scenario: Scenario) => new Set(scenario.documents().map(({ value }) => titleOf(value)));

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
function* ofRoutes(sides: Sides<Scenario>): Generator<Doubt> {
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

function* ofBackends(sides: Sides<Scenario>, runs: readonly Sides<ReadRun>[]): Generator<Doubt> {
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

/** The keys of analyzers and autoscalers that a run replaces, or needs only when overloaded. */
function* ofKeys(
  sides: Sides<Scenario>,
  changes: readonly Change[],
  runs: readonly Sides<ReadRun>[],
): Generator<Doubt> {
  const isOverridden = listAt(writtenIn(sides[1]), 'backends').some((item) => valueAt(item, 'autoscaler'));
  const isScalerSeen = !isOverridden || differ(sides, ({ backends }) => backends.map(({ autoscaler }) => autoscaler));
  const isAnalyzerSeen = differ(sides, ({ objects }) => objects.filter(({ kind }) => kind === ANALYZER_KIND));
  const hasVllm = sides[1].backends.some(({ server }) => server.startsWith('vllm'));
  const hasThrottled = runs.flat().some((run) => run.hasThrottled);
  for (const { about, kind = '', key, values } of changes) {
    const subject = kind ? `${key} of ${kind} ${about}` : key;
    if (/dataSources\[\d+\]\.endpoint$|\.serverAddress$/.test(key)) {
      const [from, to] = bothOf(values, (url) => typeof url === 'string' && url.replace(/(?<=\/\/).*@|\/$/g, ''));
      const isChecked = writtenIn(sides[0], 'prometheus', 'endpoint') !== undefined;
      if (from && to && from !== to)
        yield doubt(about, subject, 'has changed, and a run asks its own Prometheus', isChecked);
    } else if (key.includes('metricsSources') && values.join() === 'vLLM,NIM' && hasVllm)
      yield doubt(about, subject, "is now NIM, under which our analyzer reads a plain vLLM too, and F5's may not");
    else if (key.includes('dynamicCapacityReduction'))
      yield doubt(about, subject, 'has changed, and no run reduced capacity', hasThrottled);
    else if (key.startsWith('spec.') && [ANALYZER_KIND, ...AUTOSCALER_KINDS].includes(kind))
      yield doubt(
        about,
        subject,
        'has changed, but the scenario overrides it',
        kind === ANALYZER_KIND ? isAnalyzerSeen : isScalerSeen,
      );
  }
}

/** Whether it asks more of a node than its GPU, which is all that a run knows of one. */
function narrowsNodes({ key, values: [from, to] }: Change): boolean {
  if (/\.tolerations\[\d+\]\.(key|value|effect)$/.test(key))
    return from !== undefined && (to !== undefined || key.endsWith('.key'));
  const label = /\.nodeSelectorTerms.*\.key$/.test(key) ? to : to && /\.nodeSelector\W+([^"]+)/.exec(key)?.[1];
  return typeof label === 'string' && !GPU_LABELS.includes(label) && to !== 'linux' && to !== 'amd64';
}

/** Another registry or tag is taken to hold the same program. */
const swapsImage = ({ key, values }: Change) =>
  /\.(image|repository)$/.test(key) &&
  values.every(Boolean) &&
  differ(values, (image) => String(image).replace(/.*\/|[:@][^/]*$/g, ''));

/** A run has no nodes or images, and does not follow a request through a router to the servers behind it. */
function* ofWorkloads([before, after]: Sides<Scenario>, changes: readonly Change[]): Generator<Doubt> {
  const routed = after.backends.filter(reachIn(after).isRouted);
  const [earlier, later] = bothOf([before.backends, routed], (all) => new Set(all.flatMap(({ names }) => names)));
  const workloadsWith = (pattern: RegExp) =>
    new Set(
      before
        .documents()
        .filter(({ value }) => `${textAt(value, 'kind')}` in WORKLOAD_KINDS && pattern.test(sortedJson(value)))
        .map(({ value }) => textAt(value, 'metadata', 'name')),
    );
  const servers = workloadsWith(/\/(gpu|mig-)/);
  // These have other servers read their prompts.
  const decoders = workloadsWith(/--(kv-transfer-config|disaggregation-mode)/);
  const router = routed.find(
    ({ manifestKeys, names }) =>
      names.some((name) => decoders.has(name)) ||
      (manifestKeys && !manifestKeys.server && !names.some((name) => servers.has(name))),
  );
  const hidden = new Set<string>();
  for (const change of changes) {
    const { about = '', kind, key } = change;
    if (later.has(about) && narrowsNodes(change))
      yield doubt(about, `${key} of ${kind} ${about}`, 'may leave its pods with no node, and a run has no nodes');
    if (later.has(about) && swapsImage(change))
      yield doubt(about, `${key} of ${kind} ${about}`, 'names another program, and a run pulls no image');
    if (servers.has(about) && !earlier.has(about) && !later.has(about) && mayMatter(change)) hidden.add(about);
  }
  for (const name of router ? hidden : [])
    yield doubt(
      router?.name,
      `the server ${name}`,
      `has changed, and ${router?.name} may pass requests on to it; to test it, give it a route and a load`,
    );
}

/** What takes no time in a run, and yet fails requests in a cluster. Each is found in a key and its value. */
const UNTIMED: readonly (readonly [subject: string, when: 'added' | 'removed', found: RegExp, why: string])[] = [
  ['API key', 'added', /\.--api-key=|\.name=VLLM_API_KEY$/, 'is new, so any client that lacks it is now refused'],
  ['tool calling', 'removed', /\.--(enable-auto-tool-choice|tool-call-parser)=/, 'is off, so requests with tools fail'],
  [
    'readiness probe',
    'added',
    /readinessProbe\..*=.*\/live\b/,
    'now asks for liveness, which may pass before it can serve',
  ],
];

/** A setting that only moves, as from a flag to a variable, is in both versions. */
function* ofUntimed(changes: readonly Change[]): Generator<Doubt> {
  for (const [about, own] of groupBy(changes, (change) => change.about))
    for (const [subject, when, found, why] of UNTIMED) {
      const [had, has] = bothOf([0, 1] as const, (side) =>
        own.some(({ key, values }) => values[side] !== undefined && found.test(`${key}=${values[side]}`)),
      );
      if (had !== has && has === (when === 'added')) yield doubt(about, `the ${subject} of ${about}`, why);
    }
}

/** A new blocking warning that fails the later version is a check that got worse, and no doubt. */
function* ofWarnings(sides: Sides<Scenario>, runs: Sides<ReadRun>): Generator<Doubt> {
  const keyOf = ({ code, subject = '', message }: Notice) =>
    `${code} ${code === 'manifest-disagrees' ? message.replace(/^.*?:\d+: /, '') : subject}`.trim();
  const objectOf = ({ subject }: Notice) => objectIn(subject) ?? '';
  const objects = bothOf(sides, titlesIn);
  // An object that only one version has may be another one renamed.
  const renamed = (notice: Notice) =>
    objects.every((own) => own.has(`${notice.subject?.split(' ')[0]} ${objectOf(notice)}`))
      ? undefined
      : keyOf(notice).split(' ').toSpliced(2, 1).join();
  const isNamedIn = (side: 0 | 1, { code, subject }: Notice) =>
    sides[side].accept.some((entry) => entry.code === code && entry.subject === subject);
  const failing = runs[1].result.expectations.map(({ description }) => description);
  const notices = bothOf(runs, ({ result }) => {
    const own = result.notices.filter(({ code }) => DOUBTING_CODES.includes(code));
    return [...new Map(own.map((notice) => [keyOf(notice), notice])).values()];
  });
  for (const [was, now] of pairUp(...notices, keyOf, renamed)) {
    if (now && !was && !failing.includes(keyOf(now)) && !isNamedIn(0, now)) {
      const advice = '; to let it pass, first merge an entry of accept with just that subject';
      yield doubt(objectOf(now), keyOf(now), now.accepted === undefined ? `is new: ${now.message}` : `is new${advice}`);
    }
    // To take a thing out together with its own entry is to fix it.
    if (was?.code === 'not-modelled' && !now && was.accepted !== undefined && (isNamedIn(1, was) || !isNamedIn(0, was)))
      yield doubt(objectOf(was), keyOf(was), 'is gone, and no run can say what it did');
  }
}

export function doubtsOn(sides: Sides<Scenario>, changes: readonly Change[], runs: readonly Sides<ReadRun>[]): Doubt[] {
  const [first] = runs as [Sides<ReadRun>];
  return [
    ...ofWarnings(sides, first),
    ...ofBackends(sides, runs),
    ...ofRoutes(sides),
    ...ofKeys(sides, changes, runs),
    ...ofWorkloads(sides, changes),
    ...ofUntimed(changes),
  ];
}
