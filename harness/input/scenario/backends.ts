import * as z from 'zod';
import { canonicalAddress } from '../../../platform/address.ts';
import { duration, labelName, listByHand, readByHand, withTraits } from '../../../platform/fields.ts';
import { countOf, shown, unknownWord } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import { DCGM_METRICS, podMetricsOf } from '../../model/metrics.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { type Field, Overlay } from '../document/field.ts';
import { anyOf, has, mapOf, unless } from '../document/json-schema.ts';
import { type ParsedMap, parse, parseMap, REQUIRED } from '../document/parse.ts';
import { describeObject, isAutoscaler, readAutoscalerManifest } from './autoscaler-manifests.ts';
import { AUTOSCALER, readAutoscaler } from './autoscalers.ts';
import { GRAPH, readGraph } from './graphs.ts';
import { POD_HARDWARE, readPodHardware } from './pod-hardware.ts';
import { MAX_SERIES, readOmittedMetrics, readSeries, SERIES } from './pod-series.ts';
import type { Mention } from './routes.ts';
import type { Workloads } from './workload-backends.ts';

/** The keys that say what each pod is. A rollout can change them. */
const TEMPLATE = {
  ...POD_HARDWARE,
  startupTime: duration
    .prefault('0s')
    .describe("From a new pod's creation until it is ready. The pods that a run begins with are ready."),
  dcgm: z.boolean().default(true).describe('Whether its GPUs have DCGM metrics.'),
  omitMetrics: listByHand(
    z.array(z.unknown()).optional(),
    'Metrics that its servers or DCGM leave out, such as `vllm:num_requests_waiting`. A histogram is named without `_bucket`.',
    () => z.string().min(1),
  ),
  series: listByHand(
    z.array(z.unknown()).max(MAX_SERIES).optional(),
    'Metrics of your own on its pods, for a custom script to read.',
    () => mapOf(SERIES),
  ),
};

const BACKEND = {
  name: labelName.describe("The Service's name. Its pods are `NAME-0`, `NAME-1` and so on."),
  namespace: labelName.optional().describe('By default, that of the routes that name it, or `default`.'),
  pods: z
    .int()
    .min(0)
    .max(LIMITS.pods)
    .optional()
    .describe('How many pods it starts with, which may be 0. By default, the number of `addresses`.'),
  ...TEMPLATE,
  ...GRAPH,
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

interface KnownBackend {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly field: Field;
  /** The most that it ever has. Undefined when a mistake hides that. */
  maxPods: number | undefined;
}

/** The scenario's backends, and the names of all the pods that they ever have. */
export class Backends {
  readonly plans: BackendPlan[] = [];
  private readonly known = new Map<string, KnownBackend>();
  private readonly addressOwners = new Map<string, string>();
  private readonly rollouts = new Map<string, number>();
  private isComplete: boolean;
  totalPods = 0;

  constructor(
    list: Field,
    mentions: readonly Mention[],
    private readonly version: number,
    private readonly workloads: Workloads,
  ) {
    const fields = workloads.backendFields(list, mentions, version);
    this.isComplete = fields.length > 0 || (!list.isGiven && mentions.length > 0);
    if (!this.isComplete && !list.isGiven) list.report(REQUIRED);
    // A frontend is made from its workers, so it is read after them.
    const isFrontend = (field: Field) => Number(field.at('server').value === 'dynamo');
    for (const field of fields.toSorted((a, b) => isFrontend(a) - isFrontend(b))) this.read(field, mentions);
    const order = new Map(fields.map((field, at) => [field.at('name').text, at]));
    this.plans.sort((a, b) => (order.get(a.name) as number) - (order.get(b.name) as number));
    this.placeWorkers();
    for (const { name, namespace, field } of mentions) {
      const home = this.find(field)?.namespace ?? namespace;
      if (home !== namespace)
        field.report(`backend ${name} is in the namespace ${home}, but this looks in ${namespace}`);
    }
  }

  has(name: string): boolean {
    return this.known.has(name);
  }

  find(field: Field): KnownBackend | undefined {
    if (field.text === undefined) return undefined;
    const backend = this.known.get(field.text);
    const advice =
      field.path.includes('spec') && this.version > 1
        ? '; add its Service and a workload that the Service selects to the manifests, or describe it under backends'
        : '';
    if (!backend && this.isComplete)
      field.report(
        unknownWord('backend', field.text, [...this.known.keys()]).replace(/; there are none$/, advice ? '' : '$&') +
          advice,
      );
    return backend;
  }

  /** The backend of the pod that a field names. */
  findByPod(field: Field): KnownBackend | undefined {
    const { text } = field;
    if (text === undefined) return undefined;
    const [, name = '', index] = /^(.*)-(0|[1-9]\d*)$/.exec(text) ?? [];
    const backend = this.known.get(name);
    if (backend) {
      const maxPods = (backend.maxPods ?? Infinity) * (1 + (this.rollouts.get(name) ?? 0));
      if (Number(index) < maxPods) return backend;
      const last = maxPods > 0 ? `; did you mean ${shown(`${name}-${maxPods - 1}`)}?` : '';
      return field.report(`unknown pod ${shown(text)}: ${name} has ${countOf(maxPods, 'pod')}${last}`);
    }
    if (this.known.has(text))
      return field.report(`${text} is a backend; did you mean "${text}-0", or backend: ${text}?`);
    if (!this.isComplete) return undefined;
    const pods = [...this.known.values()].flatMap(({ name, maxPods = 1 }) =>
      Array.from({ length: maxPods }, (_, index) => `${name}-${index}`),
    );
    return field.report(unknownWord('pod', text, pods));
  }

  /** Makes room for the pods that an event adds. */
  resize(name: string, pods: number | undefined, field: Field): void {
    const backend = this.known.get(name);
    if (backend?.maxPods === undefined) return;
    if (pods !== undefined) this.countPods(Math.max(0, pods - backend.maxPods), field);
    backend.maxPods = pods === undefined || pods > LIMITS.pods ? undefined : Math.max(pods, backend.maxPods);
  }

  /** Gives each backend the autoscaler that the manifests have for it. */
  attachAutoscalers(objects: readonly Field[]): void {
    const served = [...this.plans.flatMap(podMetricsOf), ...DCGM_METRICS];
    for (const object of objects.filter(isAutoscaler)) {
      const target = object.at('spec', 'scaleTargetRef', 'name');
      const at = this.plans.findIndex((plan) =>
        [...this.workloads.namesBehind(plan), plan.name].includes(target.text ?? ''),
      );
      const plan = this.plans[at];
      if (!plan) {
        if (this.plans.length === this.known.size)
          target.warn(
            'not-modelled',
            `${describeObject(object)} scales ${target.text}, which is behind no backend of the scenario`,
          );
      } else if (!plan.autoscaler) {
        const autoscaler = readAutoscalerManifest(object, served);
        this.plans[at] = { ...plan, autoscaler };
        this.resize(plan.name, autoscaler?.max ?? 0, object.at('spec'));
      } else if (!this.known.get(plan.name)?.field.at('autoscaler').isGiven) {
        target.report(`${plan.name} already has an autoscaler, and two would undo each other's work`);
      }
    }
  }

  /** The backend with each of `changes` made in turn. Its pods take new names, for which this makes room. */
  revise(name: string, changes: readonly Field[]): BackendPlan | undefined {
    const [known, plan, last] = [this.known.get(name), this.plans.find((each) => each.name === name), changes.at(-1)];
    if (!known || !plan || !last) return undefined;
    const fixed = last.keys().filter((key) => Object.hasOwn(BACKEND, key) && !Object.hasOwn(TEMPLATE, key));
    for (const key of fixed)
      last.at(key).report('belongs to the backend, not to its pods, so a rollout cannot change it', 'key');
    this.countPods(known.maxPods ?? 0, last);
    this.rollouts.set(name, (this.rollouts.get(name) ?? 0) + 1);
    const field = changes.reduce((base, change) => new Overlay(base, change), known.field);
    const template = this.readTemplate(field, parseMap(field, BACKEND));
    return template && { ...plan, ...template };
  }

  /** A graph lives in one namespace, which is that of its frontend. */
  private placeWorkers(): void {
    for (const [at, plan] of this.plans.entries()) {
      const namespace = this.plans.find(({ name }) => name === plan.serves?.frontend)?.namespace ?? plan.namespace;
      const written = this.known.get(plan.name)?.field.at('namespace');
      if (written?.isGiven && namespace !== plan.namespace) written.report(`must be ${namespace}, like its frontend's`);
      this.plans[at] = { ...plan, namespace };
    }
  }

  private countPods(added: number, field: Field): void {
    const wasWithinLimit = this.totalPods <= LIMITS.pods;
    this.totalPods += added;
    if (wasWithinLimit && this.totalPods > LIMITS.pods) {
      field.report(`makes ${this.totalPods} pods in all; the limit is ${LIMITS.pods}`);
    }
  }

  private read(field: Field, mentions: readonly Mention[]): void {
    const parsed = parseMap(field, BACKEND);
    const name = field.at('name').text;
    const pods = parsed.failed('pods') ? undefined : (parsed.valid.pods ?? parsed.valid.addresses?.length);
    if (pods === undefined && !parsed.failed('pods') && !parsed.failed('addresses')) field.at('pods').report(REQUIRED);
    this.countPods(pods ?? 0, field.at('pods'));
    const addresses = this.readAddresses(field.at('addresses'), name ?? 'another backend', pods);
    const template = this.readTemplate(field, parsed);
    const autoscaler = field.at('autoscaler').isGiven ? readAutoscaler(field.at('autoscaler')) : undefined;
    if (name === undefined || parsed.failed('name')) this.isComplete = false;
    if (name === undefined) return;
    if (this.known.has(name)) {
      field.at('name').report(`another backend is already named ${shown(name)}`);
      return;
    }
    const namespace =
      parsed.valid.namespace ?? mentions.find((mention) => mention.name === name)?.namespace ?? 'default';
    this.known.set(name, { name, field, namespace: parsed.failed('namespace') ? undefined : namespace, maxPods: pods });
    if (autoscaler) this.resize(name, autoscaler.max, field.at('autoscaler', 'max'));
    if (template && pods !== undefined)
      this.plans.push({
        name,
        namespace,
        pods,
        ...template,
        autoscaler,
        addresses,
        strategy: this.workloads.strategyOf(name, namespace),
      });
  }

  private readTemplate(field: Field, parsed: ParsedMap<z.output<z.ZodObject<typeof BACKEND>>>) {
    const isFrontend = parsed.valid.server === 'dynamo';
    for (const key of isFrontend || parsed.failed('server') ? [] : Object.keys(GRAPH))
      if (field.at(key).isGiven) field.at(key).report('goes with server: dynamo', 'key');
    const hardware = isFrontend
      ? readGraph(field, parsed.valid, this.plans, (name) => name.text === field.at('name').text || this.find(name))
      : readPodHardware(field, parsed, this.version);
    const omitMetrics = readOmittedMetrics(field.at('omitMetrics'), parsed.valid.server);
    const series = readSeries(field.at('series'), parsed.valid.server);
    if (!parsed.whole || !hardware) return undefined;
    const { server, dcgm, startupTime } = parsed.whole;
    return { server, dcgm, ...hardware, startupMs: startupTime, omitMetrics, series };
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
    for (const series of backend.at('series').items()) {
      const owner = backends.findByPod(series.at('pod'));
      if (owner && owner.name !== name) series.at('pod').report(`is a pod of ${owner.name}, not of ${name}`);
    }
  }
}
