import { specOf } from '../../../analyzer/controller/claims.ts';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { flavourNamed, metricsSourceFor, type ServerName } from '../../../mocks/exporters/servers/flavours.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { InputError, refusal } from '../../../platform/problems.ts';
import { backendRefsByRule, isPicked, type RouteRef } from '../../../platform/routes.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { countOf } from '../../../platform/wording.ts';
import { serverLineOf } from '../../input/cluster/pod-facts.ts';
import { lifeOf } from '../../input/cluster/pod-life.ts';
import { type Front, type ServedWorkload, servedWorkloads } from '../../input/cluster/served-workloads.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { unlocated } from '../../input/document/field.ts';
import { Findings } from '../../input/document/findings.ts';
import type { Vars } from '../../input/document/placeholders.ts';
import { isAnalyzer, readAnalyzer } from '../../input/scenario/analyzers.ts';
import { isAutoscaler } from '../../input/scenario/backends/autoscaler-manifests.ts';
import { hasMonitors } from '../../input/scenario/backends/scrapes.ts';
import { standingOf } from '../../input/scenario/backends/workload-backends.ts';
import { endpointsAsked } from '../../input/scenario/data-sources.ts';
import {
  joinManifests,
  type Manifests,
  readManifests,
  viewOf,
  withMadeObjects,
} from '../../input/scenario/manifests/manifests.ts';
import { type ManifestSource, pathOfSource } from '../../input/scenario/manifests/render.ts';
import { type Request, Routing } from '../../input/scenario/manifests/requests.ts';
import { impatientProbeOf } from '../../model/container.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { assumed, type Noted, type Sections } from '../reproduce/draft.ts';
import { type Context, type Hardware, hardwareOf } from '../reproduce/hardware.ts';
import { silenceEvents, workerItems } from '../reproduce/sections.ts';

export const WEAKNESS = 'Weakness: ';
export const weakness = (text: string) => `${WEAKNESS}${text}`;

/** What a starter scenario has before its load and checks are chosen. */
export interface Setup {
  readonly sections: Sections & { readonly backends: readonly Noted[] };
  readonly secrets: Secrets;
  /** All that was read for it. */
  readonly files: readonly string[];
  /** The events that make the pods what they are from the start. */
  readonly faults: readonly Noted[];
  /** Empty where none can reach the rule, and undefined where a load must name it by its number. */
  requestsTo(route: RouteRef, rule: number): readonly Request[] | undefined;
  servesModel(backend: BackendPlan): boolean;
}

function analyzerSection(servers: readonly ServerName[], notes: readonly string[]): Sections {
  const builtin = { name: 'LLMLoadMonitor', metricsSources: [metricsSourceFor(servers)] };
  return { analyzer: { value: { schedule: '10s', script: { type: 'builtin', builtin } }, notes } };
}

/** For someone with no manifests yet. */
export const EXAMPLE: Sections = {
  duration: { value: '6m' },
  backends: [
    {
      value: { name: 'llama', pods: 4, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100' },
      notes: ['A Service and its pods, which are named llama-0 to llama-3.'],
    },
  ],
  routes: [{ value: { name: 'chat', backendRefs: [{ name: 'llama' }] } }],
  ...analyzerSection(['vllm'], ["The spec of an F5BigAnalyzer. The formula behind it is Weighbridge's, not F5's."]),
  load: [
    {
      value: { route: 'chat', rate: 32, promptTokens: 512, outputTokens: { min: 128, max: 384 } },
      notes: [assumed('these request sizes, and a rate per second that leaves the pods spare capacity.')],
    },
  ],
  events: [
    {
      value: { at: '1m', do: 'slow-down', pod: 'llama-0', factor: 4 },
      notes: ['A fault: this pod takes 4 times as long.'],
    },
  ],
  expect: [
    {
      value: { check: 'weight', route: 'chat', pod: 'llama-0', from: '4m', max: 15 },
      notes: ['The analyzer moves traffic off the slow pod. With --policy round-robin, this check fails.'],
    },
    {
      value: { check: 'ttft', route: 'chat', percentile: 95, from: '4m', max: '210ms' },
      notes: ['3 times the time to first token in a trial run. Put your own limit here.'],
    },
    { value: { check: 'valid-weights', route: 'chat', from: '4m' } },
    { value: { check: 'failed', max: 0 } },
  ],
};

const ASSUMED_PODS = 2;
const [ASSUMED_START_MS, START_STEP_MS] = [60_000, 5000];

interface Described {
  readonly hardware: Hardware;
  readonly items: readonly Noted[];
}

/** Such as a web page behind the same Gateway. */
const isModelless = ({ facts }: ServedWorkload) =>
  facts.gpus === 0 && !(facts.server || facts.otherServer || facts.model || facts.isDynamoFrontend || facts.gpuProduct);

/** Where its probes would kill a server that takes as long to load as is assumed of the rest. */
function shorterStartOf({ workload, facts }: ServedWorkload, server: ServerName, view: ClusterView): Noted | undefined {
  const life = lifeOf({ workload, facts, line: serverLineOf(workload.pod, view) }, flavourNamed(server));
  if (facts.isDynamoFrontend || !impatientProbeOf(life, ASSUMED_START_MS)) return undefined;
  let startMs = ASSUMED_START_MS;
  while (startMs > 0 && impatientProbeOf(life, startMs)) startMs -= START_STEP_MS;
  const startupTime = formatDuration(startMs);
  const note = `the probes of ${life.owner} kill a server that takes much over ${startupTime} to load. Add a longer startupProbe.`;
  return { value: { startupTime }, notes: [weakness(note)] };
}

/** Only what a workload leaves open, so that a later edit to it changes the run. */
function describeWorkload(served: ServedWorkload, context: Context, isIdle: boolean): Described {
  const { callName: name, workload } = served;
  const hardware = hardwareOf(name, name, [workload.pod], context);
  const { guessed, notes } = hardware;
  if (isIdle) {
    const value = { name, ...guessed, startupTime: '0s' };
    return { hardware, items: [{ value, notes: [assumed(`${name} serves no model, so it gets no load.`)] }] };
  }
  const start = shorterStartOf(served, hardware.fields.server, context.view);
  const { model, gpu, gpusPerPod } = standingOf(served);
  const isGuessed = Object.keys(guessed).length > 0;
  const value = { name, ...guessed, ...start?.value, ...(isGuessed && { standsFor: { model, gpu, gpusPerPod } }) };
  // A router loads no model, so its probes are no weakness.
  const isRouter = served.facts.gpus === 0 && /router|litellm/.test(served.facts.otherServer ?? '');
  const unseen = `${name} is a router, and the servers behind it are not simulated. To test them, add a route to their Service.`;
  const remarks = [...(isGuessed ? notes : []), ...(isRouter ? [weakness(unseen)] : (start?.notes ?? []))];
  return { hardware, items: isGuessed || start ? [{ value, notes: remarks }] : [] };
}

/** A Service with no workload: its Pods, if the manifests have those, or else a guess. */
function describeService({ name, namespace }: Front, context: Context): Described {
  const pods = context.view.membersOf(namespace, name)?.members.length ?? 0;
  const hardware = hardwareOf(name, name, context.view.podsBehind(namespace, name), context);
  const guess = pods > 0 ? [] : [assumed(`${name} has ${countOf(ASSUMED_PODS, 'pod')}.`)];
  // Nothing says how its pods end, so a rollout is not to blame them.
  const value = { name, pods: pods || ASSUMED_PODS, ...hardware.fields, terminationGrace: '90s' };
  const own = { value, notes: [...guess, ...hardware.notes] };
  return { hardware, items: [own, ...workerItems(hardware)] };
}

function readsVllm(analyzer: KubeObject): boolean {
  const spec = specOf(analyzer);
  return typeof spec === 'object' && spec.script.builtin?.metricsSources.includes('vLLM') === true;
}

/** So that a change to either is noticed. */
function prometheusSection({ kept, others = [] }: Manifests, view: ClusterView): Sections {
  const asked = endpointsAsked(kept.filter(isAnalyzer).map(readAnalyzer), others.filter(isAutoscaler));
  const [endpoint, ...more] = new Set(asked.map((each) => each.endpoint));
  const value = {
    ...(hasMonitors(view) && { discovery: 'monitors' }),
    ...(endpoint && { endpoint: more.length > 0 ? [endpoint, ...more] : endpoint }),
  };
  const notes = ['How the metrics are gathered today. A change that leaves a reader without them fails.'];
  return Object.keys(value).length > 0 ? { prometheus: { value, notes } } : {};
}

function asListed(source: ManifestSource, pathOf: (file: string) => string): ManifestSource {
  if (typeof source === 'string') return pathOf(source);
  if ('kustomize' in source) return { kustomize: pathOf(source.kustomize) };
  return { ...source, helm: pathOf(source.helm), ...(source.values && { values: source.values.map(pathOf) }) };
}

/** A failure is thrown with no secret in it, since a program may quote what it was given. */
function readSource(source: ManifestSource, vars: Vars, findings: Findings): Manifests {
  try {
    return readManifests(source, vars, findings);
  } catch (error) {
    throw error instanceof InputError ? new InputError(Secrets.of([findings]).hideIn(error.problems)) : error;
  }
}

/** `pathOf` gives a file's path as the scenario is to name it. */
export function setupFromManifests(
  sources: readonly ManifestSource[],
  vars: Vars,
  pathOf: (file: string) => string,
): Setup {
  const files = sources.map(pathOfSource);
  const findings = new Findings(files[0] ?? '');
  const manifests = withMadeObjects(joinManifests(sources.map((source) => readSource(source, vars, findings))));
  const view = viewOf(manifests);
  findings.throwIfAnyProblem();
  const secrets = Secrets.of([findings]);
  const analyzers = view.list(ANALYZER_KIND);
  const isBuiltIn = (analyzer: KubeObject) => textAt(analyzer, 'spec', 'script', 'type') === 'builtin';
  const server = analyzers.some(isBuiltIn) && !analyzers.some(readsVllm) ? 'nim' : 'vllm';
  const context = { view, defaultServer: server, source: 'manifests', claim: (name: string) => name } as const;
  const rules = view.routes.flatMap(backendRefsByRule);
  const fronts = [...new Map(rules.flat().map((ref) => [ref.name, ref])).values()];
  if (fronts.length === 0) {
    const message = 'no HTTPRoute or L4Route names a Service or an InferencePool; add the file that holds your routes';
    throw refusal(files.join(', '), message);
  }
  const served = servedWorkloads(fronts, view);
  const services = new Set(served.flatMap((each) => each.services));
  const idle = new Set(served.every(isModelless) ? [] : served.filter(isModelless).map(({ id }) => id));
  const described = [
    ...served.map((each) => describeWorkload(each, context, idle.has(each.id))),
    ...fronts.filter(({ name }) => !services.has(name)).map((front) => describeService(front, context)),
  ];
  const backends = described.flatMap(({ items }) => items);
  const servers = described
    .flatMap(({ hardware }) => [hardware, ...hardware.workers.map((worker) => worker.hardware)])
    .map(({ fields }) => fields.server);
  const weighed = rules.filter((rule) => rule.length > 0 && !isPicked(rule));
  const keepsSplit = { value: { scope: 'backend' } };
  const assumedAnalyzer = {
    ...analyzerSection(servers, [assumed('an analyzer, as the manifests have none.')]),
    ...(weighed.some(({ length }) => length > 1) && { annotation: keepsSplit, ingress: keepsSplit }),
  };
  const routing = new Routing([{ manifests: manifests.kept, fromMs: 0, untilMs: Infinity }], view);
  const nowhere = unlocated({}, findings);
  const note =
    "Read as they are on every run, with their workloads' replicas and flags. The built-in formula is Weighbridge's, not F5's.";
  return {
    secrets,
    files: [...sources.flatMap((source) => listAt(source, 'values').map(String)), ...files, ...findings.namedFiles],
    sections: {
      manifests: { value: sources.map((source) => asListed(source, pathOf)), notes: [note] },
      ...(vars.size > 0 && { vars: { value: secrets.hideIn(Object.fromEntries(vars), 'vars') } }),
      ...prometheusSection(manifests, view),
      assumptions: {
        value: { startupTime: formatDuration(ASSUMED_START_MS) },
        notes: [assumed('how long a new server takes to load its model.')],
      },
      backends,
      ...(analyzers.length === 0 && weighed.length > 0 && assumedAnalyzer),
    },
    faults: silenceEvents(described.map(({ hardware, items }) => [String(items[0]?.value.name), hardware])),
    requestsTo: (route, rule) => routing.requestsTo(nowhere, route, rule),
    servesModel: ({ id }) => !idle.has(id),
  };
}
