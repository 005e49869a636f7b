import * as z from 'zod';
import { canonicalAddress } from '../../../../platform/address.ts';
import { labelName, listByHand, readByHand, withTraits } from '../../../../platform/fields.ts';
import { addTo } from '../../../../platform/grouping.ts';
import { sum } from '../../../../platform/numbers.ts';
import { countOf, shown, unknownWord } from '../../../../platform/wording.ts';
import { LIMITS } from '../../../model/limits.ts';
import { type BackendPlan, resized } from '../../../model/scenario.ts';
import type { Declared } from '../../cluster/pod-life.ts';
import type { ClusterView } from '../../cluster/view.ts';
import { type Field, Overlay } from '../../document/field.ts';
import { anyOf, has, mapOf, unless } from '../../document/json-schema.ts';
import { type ParsedMap, parse, parseMap, REQUIRED } from '../../document/parse.ts';
import type { Routes } from '../manifests/routes.ts';
import { AUTOSCALER, readAutoscaler, replicaCount } from './autoscalers.ts';
import { GRAPH, readPodTemplate, TEMPLATE, type TemplateRules } from './pod-template.ts';
import { type BackendSource, type backendSources, STANDS_FOR } from './workload-backends.ts';

const BACKEND = {
  name: labelName.describe("The Service's name. Its pods are `NAME-0`, `NAME-1` and so on."),
  namespace: labelName.optional().describe('By default, that of the routes that name it, or `default`.'),
  pods: replicaCount
    .optional()
    .describe('How many pods it starts with, which may be 0. By default, the number of `addresses`.'),
  ...TEMPLATE,
  ...GRAPH,
  standsFor: STANDS_FOR.optional().describe(
    'What its workload said when a `profile`, `model` or `gpu` was written for it. A change gives `stale-override`.',
  ),
  autoscaler: readByHand('Scales its pods by a query, in place of any autoscaler in the manifests.', () => AUTOSCALER),
  addresses: withTraits(
    listByHand(
      z.array(z.unknown()).max(LIMITS.pods).optional(),
      'Addresses for the first pods, all IPv4 or all IPv6. Nothing connects to them.',
      () => z.string().min(1),
    ),
    {
      simOnly: (addresses) =>
        (addresses ?? []).some((address) => String(address).includes(':')) && 'kind has no IPv6 pods',
    },
  ),
};

/** With no manifests to take them from, a backend needs these. */
export const SELF_CONTAINED = {
  allOf: [
    has('server'),
    unless(has('addresses'), has('pods')),
    unless(anyOf(has('profile'), has('workers')), has('model', 'gpu')),
  ],
};

export const backendShape = () =>
  mapOf({ ...BACKEND, server: BACKEND.server.optional().describe(BACKEND.server.description ?? '') });

const POD_NAME = /^(.*)-(0|[1-9]\d*)$/;

export interface KnownBackend extends BackendSource {
  readonly name: string;
  readonly namespace: string;
  readonly services: readonly string[];
  /** Undefined while a mistake hides it. */
  plan: BackendPlan | undefined;
  /** The most that it ever has. Undefined when a mistake hides that. */
  maxPods: number | undefined;
  rollouts: number;
  /** Whether its `namespace` is wrong, and has been reported. */
  readonly isMisplaced: boolean;
}

export interface BackendRules extends TemplateRules {
  readonly sourcesOf: typeof backendSources;
}

/** The scenario's workloads, by each name that stands for them, and the names of all the pods that they ever have. */
export class Backends {
  readonly all: KnownBackend[] = [];

  private readonly byName = new Map<string, KnownBackend[]>();
  private readonly addressOwners = new Map<string, string>();
  /** False when a mistake may hide a name. */
  isComplete: boolean;
  totalPods = 0;

  /** `unserved` are the names that stand for no pods, for a cause that has been reported. */
  constructor(
    list: Field,
    { mentions, isComplete: areRoutesComplete }: Routes,
    private readonly view: ClusterView,
    private readonly unserved: (backend: string) => boolean,
    readonly rules: BackendRules,
  ) {
    const sources = rules.sourcesOf(list, mentions, view);
    this.isComplete = sources.length > 0 || (!list.isGiven && mentions.length > 0);
    if (!this.isComplete && !list.isGiven && areRoutesComplete) list.report(REQUIRED);
    const homes = new Map(mentions.toReversed().map(({ name, namespace }) => [name, namespace]));
    const isLost = ({ workload, field }: BackendSource) =>
      !workload && !field.has('server') && unserved(field.at('name').text ?? '');
    // A frontend is made from its workers, so it is read after them.
    const isFrontend = ({ field }: BackendSource) => Number(field.at('server').value === 'dynamo');
    const readable = sources.filter((source) => !isLost(source));
    const known = new Map(
      readable.toSorted((a, b) => isFrontend(a) - isFrontend(b)).map((each) => [each, this.read(each, homes)]),
    );
    this.all.push(...readable.flatMap((source) => known.get(source) ?? []));
    this.placeWorkers();
    for (const { name, namespace, field } of mentions) {
      const [home] = this.find(field) ?? [];
      if (home && home.namespace !== namespace && !home.isMisplaced)
        field.report(`backend ${name} is in the namespace ${home.namespace}, but this looks in ${namespace}`);
    }
  }

  get plans(): BackendPlan[] {
    return this.all.flatMap(({ plan }) => plan ?? []);
  }

  named(name: string): readonly KnownBackend[] {
    return this.byName.get(name) ?? [];
  }

  plansNamed(name: string): BackendPlan[] {
    return this.named(name).flatMap(({ plan }) => plan ?? []);
  }

  /** The workloads that a field names. */
  find(field: Field): readonly KnownBackend[] | undefined {
    if (field.text === undefined) return undefined;
    const backends = this.byName.get(field.text);
    if (backends || !this.isComplete || this.unserved(field.text)) return backends;
    const unknown = unknownWord('backend', field.text, [...this.byName.keys()]);
    if (!field.path.includes('spec') || !this.rules.followsWorkloads) return field.report(unknown);
    const advice =
      'add its Service and a workload that the Service selects to the manifests, or describe it under backends';
    return field.report(`${unknown.replace(/; there are none$/, '')}; ${advice}`);
  }

  /** Where the Services `chat` and `llama` select the same pods, `chat-0` is another name for `llama-0`, as a run has it. */
  podNamed(text: string): string {
    const [, name = '', index] = POD_NAME.exec(text) ?? [];
    const backends = this.named(name);
    const own = backends[0]?.name ?? name;
    const isAlias = backends.every((each) => each.name === own) && backends.length === this.withPodsNamed(own).length;
    return index !== undefined && isAlias ? `${own}-${index}` : text;
  }

  /** The workloads that may make the pod that a field names. */
  findByPod(field: Field): readonly KnownBackend[] | undefined {
    const { text } = field;
    if (text === undefined) return undefined;
    const [, name = '', index] = POD_NAME.exec(this.podNamed(text)) ?? [];
    const backends = this.withPodsNamed(name);
    if (backends.length > 0) {
      const maxPods = sum(backends.map((each) => (each.maxPods ?? Infinity) * (1 + each.rollouts)));
      if (Number(index) < maxPods) return backends;
      const last = maxPods > 0 ? `; did you mean ${shown(`${name}-${maxPods - 1}`)}?` : '';
      return field.report(`unknown pod ${shown(text)}: ${name} has ${countOf(maxPods, 'pod')}${last}`);
    }
    if (this.byName.has(text))
      return field.report(`${text} is a backend; did you mean "${text}-0", or backend: ${text}?`);
    if (!this.isComplete || this.unserved(name)) return undefined;
    const pods = this.all.flatMap(({ name, maxPods = 1 }) =>
      Array.from({ length: maxPods }, (_, index) => `${name}-${index}`),
    );
    return field.report(unknownWord('pod', text, pods));
  }

  /** Makes room for the pods that an event adds. */
  resize(name: string, pods: number | undefined, field: Field): void {
    const backends = this.named(name);
    const present = backends.map(({ plan }) => plan?.pods ?? 0);
    const sizes = pods === undefined ? [] : resized(present, pods);
    for (const [at, backend] of backends.entries()) this.makeRoom(backend, sizes[at], field);
  }

  /** The workload with the keys of `change`, and of those before it. Its pods take new names, for which this makes room. */
  revise(backend: KnownBackend, change: Field): BackendPlan | undefined {
    if (!backend.plan) return undefined;
    const fixed = change.keys().filter((key) => Object.hasOwn(BACKEND, key) && !Object.hasOwn(TEMPLATE, key));
    for (const key of fixed)
      change.at(key).report('belongs to the backend, not to its pods, so a rollout cannot change it', 'key');
    this.countPods(backend.maxPods ?? 0, change);
    backend.rollouts++;
    const field = new Overlay(backend.field, change);
    const template = this.readTemplate(field, parseMap(field, BACKEND), backend.declared);
    return template && { ...backend.plan, ...template };
  }

  /** Raises the most pods that it ever has. `pods` is undefined where a mistake hides them. */
  makeRoom(backend: KnownBackend, pods: number | undefined, field: Field): void {
    if (backend.maxPods === undefined) return;
    if (pods !== undefined) this.countPods(Math.max(0, pods - backend.maxPods), field);
    backend.maxPods = pods === undefined || pods > LIMITS.pods ? undefined : Math.max(pods, backend.maxPods);
  }

  private withPodsNamed(name: string): KnownBackend[] {
    return this.named(name).filter((each) => each.name === name);
  }

  /** A graph lives in one namespace, which is that of its frontend. */
  private placeWorkers(): void {
    for (const backend of this.all) {
      const { plan, field } = backend;
      const [frontend] = this.named(plan?.serves?.frontend ?? '');
      if (!plan || !frontend || frontend.namespace === plan.namespace) continue;
      if (field.has('namespace')) field.at('namespace').report(`must be ${frontend.namespace}, like its frontend's`);
      backend.plan = { ...plan, namespace: frontend.namespace };
    }
  }

  private countPods(added: number, field: Field): void {
    const wasWithinLimit = this.totalPods <= LIMITS.pods;
    this.totalPods += added;
    if (wasWithinLimit && this.totalPods > LIMITS.pods) {
      field.report(`makes ${this.totalPods} pods in all; the limit is ${LIMITS.pods}`);
    }
  }

  private read(source: BackendSource, homes: ReadonlyMap<string, string>): KnownBackend | undefined {
    const { field } = source;
    const parsed = parseMap(field, BACKEND);
    const name = field.at('name').text;
    const pods = parsed.failed('pods') ? undefined : (parsed.valid.pods ?? parsed.valid.addresses?.length);
    if (pods === undefined && !parsed.failed('pods') && !parsed.failed('addresses')) field.at('pods').report(REQUIRED);
    this.countPods(pods ?? 0, field.at('pods'));
    const addresses = this.readAddresses(field.at('addresses'), name ?? 'another backend', pods);
    const template = this.readTemplate(field, parsed, source.declared);
    const autoscaler = field.has('autoscaler') ? readAutoscaler(field.at('autoscaler')) : undefined;
    if (name === undefined || parsed.failed('name')) this.isComplete = false;
    if (name === undefined) return undefined;
    if (!source.workload && this.byName.has(name))
      return field.at('name').report(`another backend is already named ${shown(name)}`);

    const { id = name, services = [name], names = services, workload } = source;
    const namespace = parsed.valid.namespace ?? source.namespace ?? homes.get(name) ?? 'default';
    // A backend that does not follow its workload still rolls out as that says.
    const { strategy } = workload ?? this.view.workloadsBehind(namespace, name)[0] ?? {};
    const { model, gpuProduct: gpu, keys } = source.declared?.facts ?? {};
    const manifestKeys = workload && { model, gpu, pods: workload.replicas, ...keys };
    const identity = { name, id, namespace, services, names, manifestKeys };
    const plan =
      template && pods !== undefined ? { ...identity, pods, ...template, autoscaler, addresses, strategy } : undefined;
    const isMisplaced = parsed.failed('namespace');
    const backend = { ...source, ...identity, plan, maxPods: pods, rollouts: 0, isMisplaced };
    for (const each of names) addTo(this.byName, each, backend);
    if (autoscaler) this.makeRoom(backend, autoscaler.max, field.at('autoscaler', 'max'));
    return backend;
  }

  private readTemplate(field: Field, parsed: ParsedMap<typeof BACKEND>, declared?: Declared) {
    const findWorkers = (name: Field) => (name.text === field.at('name').text ? [] : this.find(name));
    return readPodTemplate(field, parsed, { ...this.rules, declared, findWorkers });
  }

  private readAddresses(list: Field, backend: string, pods = Infinity): string[] {
    const items = list.items();
    if (items.length > pods) list.report(`lists ${items.length}, but the backend has ${countOf(pods, 'pod')}`);
    const addresses: string[] = [];
    for (const [index, field] of items.entries()) {
      const text = parse(field, z.string());
      if (text === undefined) continue;
      const address = canonicalAddress(text);
      if (address === undefined) field.report(`expected an IPv4 or IPv6 address, got ${shown(text)}`);
      else if (this.addressOwners.has(address))
        field.report(`${address} already belongs to ${this.addressOwners.get(address)}`);
      else if (address.includes(':') !== (addresses[0] ?? address).includes(':')) {
        field.report("a backend's addresses must be all IPv4 or all IPv6");
      } else {
        this.addressOwners.set(address, `${backend}-${index}`);
        addresses.push(address);
      }
    }
    return addresses;
  }
}

/** Once every backend and every pod is known: checks the `pod` of each series. */
export function checkSeriesPods(list: Field, backends: Backends): void {
  for (const backend of list.items()) {
    const name = backend.at('name').text;
    for (const series of backend.items('series')) {
      const [owner] = backends.findByPod(series.at('pod')) ?? [];
      if (owner && owner.name !== name) series.at('pod').report(`is a pod of ${owner.name}, not of ${name}`);
    }
  }
}
