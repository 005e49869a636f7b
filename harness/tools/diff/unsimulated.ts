import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { groupBy, pairUp } from '../../../platform/grouping.ts';
import { listAt, sortedJson, textAt, valueAt } from '../../../platform/json.ts';
import type { Notice } from '../../../reports/run/result.ts';
import { GPU_LABELS } from '../../input/cluster/pod-facts.ts';
import { AUTOSCALER_KINDS } from '../../input/cluster/served-workloads.ts';
import { WORKLOAD_KINDS } from '../../input/cluster/workloads.ts';
import { BLOCKING_CODES } from '../../model/accept.ts';
import type { Scenario } from '../../model/scenario.ts';
import { type Change, mayMatter } from './changed-inputs.ts';
import { objectIn, type ReadRun } from './readings.ts';
import { bothOf, differ, type Sides, writtenIn } from './simulated.ts';
import { type Doubt, doubt, ofBackends, ofRoutes, reachIn, titlesIn } from './unexercised.ts';

/*
 * Changes that no run shows, whatever its load: another image, a node selector, an API key. They are found in the keys
 * that changed, and in the warnings of the reader of manifests.
 */

/** The warnings that say that a run leaves something out. */
const DOUBTING_CODES = [
  ...BLOCKING_CODES,
  ...['may-not-start', 'no-readiness-probe', 'autoscaler-no-data', 'mixed-models', 'empty-backend', 'unreachable-rule'],
  ...['kind-misspelt', 'manifest-disagrees', 'backend-not-a-service', 'missing-pool', 'IntelligentLBOff'],
];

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

/** The keys of analyzers and autoscalers that a run replaces, or needs only when overloaded. */
function* ofKeys(
  sides: Sides<Scenario>,
  changes: readonly Change[],
  runs: readonly Sides<ReadRun>[],
): Generator<Doubt> {
  const isOverridden = listAt(writtenIn(sides[1]), 'backends').some((item) => valueAt(item, 'autoscaler'));
  const isScalerSeen = !isOverridden || differ(sides, ({ backends }) => backends.map(({ autoscaler }) => autoscaler));
  const isAnalyzerSeen = differ(sides, ({ objects }) => objects.filter(({ kind }) => kind === ANALYZER_KIND));
  const isSeen = (kind: string) => (kind === ANALYZER_KIND ? isAnalyzerSeen : isScalerSeen);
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
      yield doubt(about, subject, 'has changed, but the scenario overrides it', isSeen(kind));
  }
}

/** Whether it asks more of a node than its GPU, which is all that a run knows of one. */
function narrowsNodes({ key, values: [from, to] }: Change): boolean {
  if (/\.tolerations\[\d+\]\.(key|value|effect)$/.test(key))
    return from !== undefined && (to !== undefined || key.endsWith('.key'));
  const label = /\.nodeSelectorTerms.*\.key$/.test(key) ? to : /\.nodeSelector\W+([^"]+)/.exec(key)?.[1];
  return Boolean(to) && typeof label === 'string' && !GPU_LABELS.includes(label) && to !== 'linux' && to !== 'amd64';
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
