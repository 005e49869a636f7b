import { specOf } from '../../../analyzer/controller/claims.ts';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { InputError } from '../../../platform/problems.ts';
import { backendRefsByRule, isPicked } from '../../../platform/routes.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { countOf } from '../../../platform/wording.ts';
import { type Front, type ServedWorkload, servedWorkloads } from '../../input/cluster/served-workloads.ts';
import { Findings } from '../../input/document/findings.ts';
import type { Vars } from '../../input/document/placeholders.ts';
import {
  joinManifests,
  type Manifests,
  readManifests,
  viewOf,
  withMadeObjects,
} from '../../input/scenario/manifests.ts';
import { type ManifestSource, pathOfSource } from '../../input/scenario/render.ts';
import { assumed, type Noted } from '../reproduce/draft.ts';
import { type Context, type Hardware, hardwareOf } from '../reproduce/hardware.ts';
import { silenceEvents, workerItems } from '../reproduce/sections.ts';
import { analyzerSection, type Setup } from './setup.ts';

const ASSUMED_PODS = 2;

interface Described {
  readonly hardware: Hardware;
  readonly items: readonly Noted[];
}

/** Only what a workload leaves open, so that a later edit to it changes the run. */
function describeWorkload({ callName, workload }: ServedWorkload, context: Context): Described {
  const hardware = hardwareOf(callName, callName, [workload.pod], context);
  const { guessed, notes } = hardware;
  return { hardware, items: Object.keys(guessed).length > 0 ? [{ value: { name: callName, ...guessed }, notes }] : [] };
}

/** A Service with no workload: its Pods, if the manifests have those, or else a guess. */
function describeService({ name, namespace }: Front, context: Context): Described {
  const pods = context.view.membersOf(namespace, name)?.members.length ?? 0;
  const hardware = hardwareOf(name, name, context.view.podsBehind(namespace, name), context);
  const guess = pods > 0 ? [] : [assumed(`${name} has ${countOf(ASSUMED_PODS, 'pod')}.`)];
  const own = { value: { name, pods: pods || ASSUMED_PODS, ...hardware.fields }, notes: [...guess, ...hardware.notes] };
  return { hardware, items: [own, ...workerItems(hardware)] };
}

function readsVllm(analyzer: KubeObject): boolean {
  const spec = specOf(analyzer);
  return typeof spec === 'object' && spec.script.builtin?.metricsSources.includes('vLLM') === true;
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
  const view = viewOf(withMadeObjects(joinManifests(sources.map((source) => readSource(source, vars, findings)))));
  findings.throwIfAnyProblem();
  const secrets = Secrets.of([findings]);
  const analyzers = view.list(ANALYZER_KIND);
  const isBuiltIn = (analyzer: KubeObject) => textAt(analyzer, 'spec', 'script', 'type') === 'builtin';
  const server = analyzers.some(isBuiltIn) && !analyzers.some(readsVllm) ? 'nim' : 'vllm';
  const context = { view, defaultServer: server, source: 'manifests', claim: (name: string) => name } as const;
  const fronts = [
    ...new Map(
      view.routes
        .flatMap(backendRefsByRule)
        .flat()
        .map((ref) => [ref.name, ref]),
    ).values(),
  ];
  if (fronts.length === 0) {
    const message = 'no HTTPRoute or L4Route names a Service or an InferencePool; add the file that holds your routes';
    throw new InputError([{ file: files.join(', '), message }]);
  }
  const served = servedWorkloads(fronts, view);
  const services = new Set(served.flatMap((each) => each.services));
  const described = [
    ...served.map((each) => describeWorkload(each, context)),
    ...fronts.filter(({ name }) => !services.has(name)).map((front) => describeService(front, context)),
  ];
  const backends = described.flatMap(({ items }) => items);
  const servers = described
    .flatMap(({ hardware }) => [hardware, ...hardware.workers.map((worker) => worker.hardware)])
    .map(({ fields }) => fields.server);
  const isWeighed = view.routes.flatMap(backendRefsByRule).some((rule) => rule.length > 0 && !isPicked(rule));
  const note =
    "Read as they are on every run, with their workloads' replicas and flags. The built-in formula is Weighbridge's, not F5's.";
  return {
    secrets,
    files: [...sources.flatMap((source) => listAt(source, 'values').map(String)), ...files, ...findings.namedFiles],
    sections: {
      manifests: { value: sources.map((source) => asListed(source, pathOf)), notes: [note] },
      ...(vars.size > 0 && { vars: { value: secrets.hideIn(Object.fromEntries(vars), 'vars') } }),
      backends,
      ...(analyzers.length === 0 &&
        isWeighed &&
        analyzerSection(servers, [assumed('an analyzer, as the manifests have none.')])),
    },
    faults: silenceEvents(described.map(({ hardware, items }) => [String(items[0]?.value.name), hardware])),
  };
}
