import { specOf } from '../../../analyzer/controller/claims.ts';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { textAt } from '../../../platform/json.ts';
import { InputError } from '../../../platform/problems.ts';
import { backendRefsByRule, isPicked } from '../../../platform/routes.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { countOf } from '../../../platform/wording.ts';
import { Findings } from '../../input/document/findings.ts';
import { fillPlaceholders, readTemplate, type Vars } from '../../input/document/placeholders.ts';
import { ClusterView } from '../../input/dump/cluster-view.ts';
import type { DumpedObject } from '../../input/dump/dump.ts';
import { objectsIn, readManifestFile } from '../../input/scenario/manifests.ts';
import { workloadsBehind } from '../../input/workloads/workloads.ts';
import { LIMITS } from '../../model/limits.ts';
import { assumed, type DraftBackend, type Noted } from '../reproduce/draft.ts';
import { type Hardware, hardwareOf } from '../reproduce/hardware.ts';
import { faultSections, workerItems } from '../reproduce/sections.ts';
import { analyzerSection, type Setup } from './setup.ts';

const ASSUMED_PODS = 2;

/** Of every kind: the Deployments that a scenario ignores are what tell of the pods. */
function readObjects(files: readonly string[], vars: Vars, findings: Findings): DumpedObject[] {
  for (const file of files) readManifestFile(file, vars, findings);
  findings.throwIfAnyProblem();
  return files.flatMap((file) =>
    readTemplate(readTextFile(file, LIMITS.fileBytes), file, findings)
      .flatMap((document) => objectsIn(fillPlaceholders(document, vars)))
      .filter((field) => field.at('metadata', 'name').text !== undefined)
      .map(({ value }) => ({ object: value as KubeObject, place: { file } })),
  );
}

function backendsOf(view: ClusterView): DraftBackend[] {
  const refs = view.routes.flatMap(backendRefsByRule).flat();
  return [...new Map(refs.map((ref) => [ref.name, ref])).values()].map(({ name, namespace }) => {
    const pods = (view.membersOf(namespace, name)?.members ?? []).map(({ address, pod }, index) => ({
      name: `${name}-${index}`,
      address,
      dumpedAddress: address,
      dumpedName: pod,
      isReady: true,
      object: view.get('Pod', namespace, pod ?? ''),
    }));
    return { name, dumpedName: name, namespace, pods, notes: [] };
  });
}

/** Only what the workloads leave open, so that a later edit to them changes the run. */
function itemsOf(backend: DraftBackend, hardware: Hardware, view: ClusterView): Noted[] {
  const { name, namespace, pods } = backend;
  if (workloadsBehind(namespace, name, view).length > 0) {
    return [{ name, hardware }, ...hardware.workers].flatMap(({ name, hardware: { guessed, notes } }) =>
      Object.keys(guessed).length > 0 ? { value: { name, ...guessed }, notes } : [],
    );
  }
  const guess = pods.length > 0 ? [] : [assumed(`${name} has ${countOf(ASSUMED_PODS, 'pod')}.`)];
  const own = {
    value: { name, pods: pods.length || ASSUMED_PODS, ...hardware.fields },
    notes: [...guess, ...hardware.notes],
  };
  return [own, ...workerItems(hardware)];
}

function readsVllm(analyzer: KubeObject): boolean {
  const spec = specOf(analyzer);
  return typeof spec === 'object' && spec.script.builtin?.metricsSources.includes('vLLM') === true;
}

/** `pathOf` gives a file's path as the scenario is to name it. */
export function setupFromManifests(files: readonly string[], vars: Vars, pathOf: (file: string) => string): Setup {
  const findings = new Findings(files[0] ?? '');
  const view = new ClusterView({ objects: readObjects(files, vars, findings) });
  const secrets = Secrets.of([findings]);
  const analyzers = view.list(ANALYZER_KIND);
  const isBuiltIn = (analyzer: KubeObject) => textAt(analyzer, 'spec', 'script', 'type') === 'builtin';
  const server = analyzers.some(isBuiltIn) && !analyzers.some(readsVllm) ? 'nim' : 'vllm';
  const context = { view, defaultServer: server, source: 'manifests', claim: (name: string) => name } as const;
  const hardware = new Map(backendsOf(view).map((each) => [each, hardwareOf(each, context)]));
  if (hardware.size === 0) {
    const message = 'no HTTPRoute or L4Route names a Service or an InferencePool; add the file that holds your routes';
    throw new InputError([{ file: files.join(', '), message }]);
  }
  const backends = [...hardware].flatMap(([backend, own]) => itemsOf(backend, own, view));
  const servers = [...hardware.values()]
    .flatMap((own) => [own, ...own.workers.map((worker) => worker.hardware)])
    .map(({ fields }) => fields.server);
  const isWeighed = view.routes.flatMap(backendRefsByRule).some((rule) => rule.length > 0 && !isPicked(rule));
  const note =
    "Read as they are on every run, with their workloads' replicas and flags. The built-in formula is Weighbridge's, not F5's.";
  return {
    secrets,
    sections: {
      manifests: { value: files.map(pathOf), notes: [note] },
      ...(vars.size > 0 && { vars: { value: secrets.hideIn(Object.fromEntries(vars), 'vars') } }),
      backends,
      ...(analyzers.length === 0 &&
        isWeighed &&
        analyzerSection(servers, [assumed('an analyzer, as the manifests have none.')])),
    },
    faults: faultSections(hardware).events as readonly Noted[],
  };
}
