import * as z from 'zod';
import { canonicalAddress } from '../../../platform/address.ts';
import { labelName, listByHand, withTraits } from '../../../platform/fields.ts';
import { countOf, shown, unknownWord } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { has, mapOf, unless } from '../document/json-schema.ts';
import { parse, parseMap, REQUIRED } from '../document/parse.ts';
import { POD_HARDWARE, readPodHardware } from './pod-hardware.ts';
import { MAX_SERIES, readOmittedMetrics, readSeries, SERIES } from './pod-series.ts';
import type { Mention } from './routes.ts';

const BACKEND = {
  name: labelName.describe("The Service's name. Its pods are `NAME-0`, `NAME-1` and so on."),
  namespace: labelName.optional().describe('By default, that of the routes that name it, or `default`.'),
  pods: z
    .int()
    .min(0)
    .max(LIMITS.pods)
    .optional()
    .describe('How many pods it starts with, which may be 0. By default, the number of `addresses`.'),
  ...POD_HARDWARE,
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

export const backendShape = () =>
  mapOf(BACKEND, { allOf: [unless(has('addresses'), has('pods')), unless(has('profile'), has('model', 'gpu'))] });

interface KnownBackend {
  readonly name: string;
  readonly namespace: string | undefined;
  /** The most that it ever has. Undefined when a mistake hides that. */
  maxPods: number | undefined;
}

/** The scenario's backends, and the names of all the pods that they ever have. */
export class Backends {
  readonly plans: BackendPlan[] = [];
  private readonly known = new Map<string, KnownBackend>();
  private readonly addressOwners = new Map<string, string>();
  private isComplete: boolean;
  totalPods = 0;

  constructor(
    list: Field,
    mentions: readonly Mention[],
    private readonly version: number,
  ) {
    this.isComplete = list.items().length > 0;
    for (const field of list.items()) this.read(field, mentions);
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
    if (!backend && this.isComplete) field.report(unknownWord('backend', field.text, [...this.known.keys()]));
    return backend;
  }

  /** The backend of the pod that a field names. */
  findByPod(field: Field): KnownBackend | undefined {
    const { text } = field;
    if (text === undefined) return undefined;
    const [, name = '', index] = /^(.*)-(0|[1-9]\d*)$/.exec(text) ?? [];
    const backend = this.known.get(name);
    if (backend) {
      const { maxPods = Infinity } = backend;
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
    const hardware = readPodHardware(field, parsed, this.version);
    const omitMetrics = readOmittedMetrics(field.at('omitMetrics'), parsed.valid.server);
    const series = readSeries(field.at('series'), parsed.valid.server);
    if (name === undefined || parsed.failed('name')) this.isComplete = false;
    if (name === undefined) return;
    if (this.known.has(name)) {
      field.at('name').report(`another backend is already named ${shown(name)}`);
      return;
    }
    const namespace =
      parsed.valid.namespace ?? mentions.find((mention) => mention.name === name)?.namespace ?? 'default';
    this.known.set(name, { name, namespace: parsed.failed('namespace') ? undefined : namespace, maxPods: pods });
    if (!parsed.whole || !hardware || pods === undefined) return;
    const { server, dcgm } = parsed.whole;
    this.plans.push({ name, namespace, pods, server, ...hardware, dcgm, omitMetrics, series, addresses });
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
