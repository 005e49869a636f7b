import { isDeepStrictEqual } from 'node:util';
import { flavourNamed, MODEL_SERVERS, type ServerName } from '../../../mocks/exporters/servers/flavours.ts';
import { GPUS } from '../../../mocks/server/gpus.ts';
import { MODELS } from '../../../mocks/server/models.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { isObject, type JsonObject, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { listOf, shown } from '../../../platform/wording.ts';
import type { Strategy } from '../../model/rolling-update.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { describePath, Field, type KeyPath, Overlay } from '../document/field.ts';
import { factsOf, type PodFacts } from '../workloads/pod-facts.ts';
import { type Objects, type Workload, workersBehind, workloadsBehind, workloadsIn } from '../workloads/workloads.ts';
import { AUTOSCALER_KINDS } from './autoscaler-manifests.ts';
import type { Manifests } from './manifests.ts';
import { MEASURED_KEYS } from './pod-hardware.ts';
import type { Mention } from './routes.ts';

/** A backend as its workloads describe it. */
interface Described {
  readonly workload: Workload;
  /** The workload, as the user wrote it. */
  readonly field: Field;
  readonly facts: PodFacts;
  readonly keys: JsonObject;
}

const titleOf = ({ owner, name }: Workload) => `${owner.kind} ${name}`;

const MISSPELT_REPLICAS = /^(num_?)?rep[lica]{3,5}s?(_?count)?$/i;

/** Slips that would otherwise leave a default in force, and that a cluster refuses. */
function checkSpec(workload: Workload, spec: Field): void {
  const components = [
    ...spec.at('components').items(),
    ...spec
      .at('services')
      .keys()
      .map((key) => spec.at('services', key)),
  ];
  for (const holder of [spec, ...components])
    for (const key of holder.keys().filter((key) => key !== 'replicas' && MISSPELT_REPLICAS.test(key)))
      holder
        .at(key)
        .warn(
          'not-modelled',
          `${key} of ${workload.owner.kind} ${workload.owner.metadata.name} is ignored; did you mean replicas?`,
        );
  const wanted = spec.at('selector', 'matchLabels');
  if (wanted.keys().some((label) => wanted.at(label).value !== workload.pod.metadata.labels?.[label]))
    wanted.warn(
      'not-modelled',
      `the selector of ${titleOf(workload)} does not match its pods, so a cluster would refuse it`,
    );
}

/** The workloads among a scenario's manifests. */
export class Workloads {
  readonly objects: Objects;
  private readonly fields = new Map<unknown, Field>();

  constructor({ kept, others = [] }: Manifests) {
    for (const field of others)
      if (field.at('metadata', 'name').text !== undefined) this.fields.set(field.value, field);
    const byKind = groupBy(
      [...kept.map(({ object }) => object), ...(this.fields.keys() as Iterable<KubeObject>)],
      ({ kind }) => kind,
    );
    this.objects = { list: (kind) => byKind.get(kind) ?? [] };
  }

  /** What an autoscaler would call the workloads of a backend. */
  namesBehind({ name, namespace }: BackendPlan): string[] {
    return workloadsBehind(namespace, name, this.objects).map((workload) => workload.name);
  }

  strategyOf(name: string, namespace: string): Strategy | undefined {
    return workloadsBehind(namespace, name, this.objects)[0]?.strategy;
  }

  /** For a backend whose pods come and go: what its workloads say of that, and a run does not follow. */
  warnOfTurnover({ name, namespace }: BackendPlan, graceMs: number | undefined): void {
    for (const workload of workloadsBehind(namespace, name, this.objects)) {
      const field = this.fields.get(workload.owner) as Field;
      for (const key of ['minReadySeconds', 'paused'].filter((key) => field.at('spec', key).value))
        field.at('spec', key).warn('not-modelled', `of ${titleOf(workload)}, a run does not model ${key}`);
      const seconds = valueAt(workload.pod, 'spec', 'terminationGracePeriodSeconds');
      if (typeof seconds === 'number' && 1000 * seconds !== graceMs)
        field.warn(
          'not-modelled',
          `${titleOf(workload)} has terminationGracePeriodSeconds: ${seconds}; to run it so, set assumptions.terminationGrace: ${seconds}s`,
        );
    }
  }

  /** The items of `backends`, and in version 2, laid over those that the routes' workloads give. */
  backendFields(list: Field, mentions: readonly Mention[], version: number): Field[] {
    const written = new Map(list.items().map((field) => [field.at('name').text, field]));
    const namespaces = new Map<string, string>();
    for (const [name, field] of written) if (name) namespaces.set(name, field.at('namespace').text ?? 'default');
    for (const { name, namespace } of mentions)
      if (!written.get(name)?.at('namespace').isGiven) namespaces.set(name, namespace);
    const described = new Map<string, Described>();
    // A frontend adds its workers to the map as it is walked.
    for (const [name, namespace] of namespaces) {
      const found = this.describe(name, namespace, version > 1);
      if (!found) continue;
      described.set(name, found);
      const workers = [found.keys.workers, found.keys.prefillWorkers]
        .flat()
        .filter((worker) => typeof worker === 'string');
      if (!written.get(name)?.at('workers').isGiven && version > 1)
        for (const worker of workers) namespaces.set(worker, namespace);
    }

    const combined = (own: Field) => {
      const found = described.get(own.at('name').text ?? '');
      if (!found || !isObject(own.value)) return own;
      if (version > 1) return new Overlay(baseOf(found, own), own);
      warnOfDisagreement(found, own);
      return own;
    };
    const unwritten = [...described].filter(([name]) => version > 1 && !written.has(name));
    return [...list.items().map(combined), ...unwritten.map(([name, found]) => baseOf(found, list.holding({ name })))];
  }

  private describe(name: string, namespace: string, isRead: boolean): Described | undefined {
    const all = workloadsBehind(namespace, name, this.objects).map((workload) => ({
      workload,
      field: this.fields.get(workload.owner) as Field,
      facts: factsOf(workload.pod, this.objects),
      pods: this.replicasOf(workload),
    }));
    const [most] = all.toSorted((a, b) => Number(b.pods) - Number(a.pods));
    if (!most) return undefined;
    const { workload, field, facts } = most;
    for (const other of isRead ? all : []) {
      checkSpec(other.workload, other.field.at('spec'));
      const [first, ...repeats] = workloadsIn(namespace, this.objects)
        .filter((each) => titleOf(each) === titleOf(other.workload))
        .map(({ owner }) => this.fields.get(owner) as Field);
      for (const repeat of repeats)
        repeat
          .at('metadata', 'name')
          .report(
            `${titleOf(other.workload)} is already defined at ${first?.place().file}:${first?.place().line}; for a kustomization, name the output of kustomize build`,
          );
    }
    const unlike = all.filter((other) => other.pods !== 0 && !isDeepStrictEqual(other.facts, facts));
    const unmodelled = [...facts.unmodelled, ...(workload.unmodelled ?? [])];
    if (isRead && unmodelled.length > 0)
      field.warn('not-modelled', `of ${titleOf(workload)}, a run does not model ${listOf(unmodelled, 'and')}`);
    for (const other of isRead ? unlike : [])
      other.field.warn(
        'not-modelled',
        `${titleOf(other.workload)} shares ${name} with ${titleOf(workload)}, and its pods are run as if they were the same; give it a Service of its own`,
      );

    const pods = all.length === 1 ? most.pods : sum(all.map((each) => Number(each.pods)));
    const { decode = [], prefill = [] } = facts.isDynamoFrontend ? workersBehind(workload.pod, this.objects) : {};
    const models = new Set(decode.flatMap(({ pod }) => factsOf(pod, this.objects).model ?? []));
    if (isRead && models.size > 1)
      field.warn(
        'not-modelled',
        `the workers of ${titleOf(workload)} serve ${listOf([...models], 'and')}, and a run sends any request to any of them`,
      );
    const namesOf = (workers: readonly Workload[]) =>
      workers.length > 0 ? workers.map((worker) => worker.name) : undefined;
    const keys = mergePatch(
      { name, pods, ...facts.keys },
      { workers: namesOf(decode), prefillWorkers: namesOf(prefill) },
    ) as JsonObject;
    return { workload, field, facts, keys };
  }

  private replicasOf({ name, replicas }: Workload): unknown {
    const scalers = AUTOSCALER_KINDS.flatMap((kind) => this.objects.list(kind));
    const spec = scalers.find((scaler) => textAt(scaler, 'spec', 'scaleTargetRef', 'name') === name)?.spec;
    const count = replicas ?? (valueAt(spec, 'minReplicas') || valueAt(spec, 'minReplicaCount') || 1);
    return typeof count === 'string' && /^\d+$/.test(count) ? Number(count) : count;
  }
}

/** The workload's keys, with their problems reported at it. What `own` must supply and does not is reported here. */
function baseOf({ workload, field, facts, keys }: Described, own: Field): Field {
  const title = titleOf(workload);
  const place = field.place();
  const locate = (path: KeyPath) => ({ ...place, field: [title, describePath(path)].filter(Boolean).join(', ') });
  const base = new Field({ ...keys }, { ...field.origin, locate });
  const hasProfile = own.at('profile').isGiven;
  const named = { server: facts.otherServer, model: facts.model, gpu: facts.gpuProduct };
  const supply = {
    server: `server: ${listOf(Object.keys(MODEL_SERVERS))}`,
    model: `model: {config: FILE} with its config.json, a profile from weighbridge calibrate, or model: ${listOf(Object.keys(MODELS))}`,
    gpu: `gpu: ${listOf(Object.keys(GPUS))}, a GPU's specifications, or a profile from weighbridge calibrate`,
  };
  for (const key of facts.isDynamoFrontend ? [] : (['server', 'model', 'gpu'] as const)) {
    const [found, given] = [named[key], own.at(key)];
    if (found && given.text !== undefined && given.text !== keys[key])
      given.warn('backend-overridden', `${title} has the ${key} ${found}, and is run with ${given.text} in its place`);
    if (key in keys || given.isGiven || (hasProfile && key !== 'server')) continue;
    const lack = found ? `${shown(found)} is not built in` : 'the manifests do not say which';
    base.at(key).report(`${lack}; under backends, give ${keys.name} ${supply[key]}`);
    field.origin.findings.close(base.at(key).place());
    field.origin.findings.close(own.at(key).place());
  }
  if (facts.isGpuShared && !hasProfile && !own.at('podsPerGpu').isGiven)
    field.warn(
      'not-modelled',
      `${title} shares its GPU, and is run with a whole one; under backends, give ${keys.name} podsPerGpu`,
    );
  for (const key of own
    .keys()
    .filter((key) => !(key in named) && key in keys && !isDeepStrictEqual(keys[key], own.at(key).value)))
    own.origin.findings.note(
      'info',
      'backend-overridden',
      `backends gives ${keys.name} ${key}: ${shown(own.at(key).value)}, in place of the ${shown(keys[key])} of ${title}`,
    );
  if (!hasProfile) return base;

  const measured = MEASURED_KEYS.filter((key) => key in keys);
  if (measured.length > 0)
    own.origin.findings.note(
      'info',
      'backend-overridden',
      `the profile of ${keys.name} stands in for the ${listOf(measured, 'and')} of ${title}`,
    );
  return base.holding(
    Object.fromEntries(Object.entries(keys).filter(([key]) => !measured.some((other) => other === key))),
  );
}

/** Version 1 runs `backends` as it is written. */
function warnOfDisagreement({ workload, facts, keys }: Described, own: Field): void {
  const said: JsonObject = { model: facts.model, gpu: facts.gpuProduct, ...keys };
  const isSame = (key: string, value: unknown) =>
    key === 'server'
      ? flavourNamed(value as ServerName) === flavourNamed(own.at(key).value as ServerName)
      : isDeepStrictEqual(value, own.at(key).value);
  const isOwn = (key: string) =>
    isObject(own.at(key).value) ||
    (own.at('profile').isGiven && (key === 'model' || key === 'gpu') && !own.at(key).isGiven);
  const differing = Object.entries(said).filter(
    ([key, value]) => value !== undefined && !isOwn(key) && !isSame(key, value),
  );
  if (differing.length === 0) return;
  const list = listOf(
    differing.map(([key, value]) => `${key}: ${value}`),
    'and',
  );
  own.warn(
    'manifest-disagrees',
    `${titleOf(workload)} has ${list}, which backend ${keys.name} does not; with version: 2, what backends leaves out comes from the manifests`,
  );
}
