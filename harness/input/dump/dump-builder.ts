import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { KubeObject, ObjectMeta } from '../../../platform/cluster.ts';
import { isObject, type JsonObject, listAt, textAt, valueAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import {
  isRouteKind,
  PICKER_GROUP,
  PICKER_KIND,
  POOL_GROUPS,
  POOL_KIND,
  ROUTE_GROUPS,
} from '../../../platform/routes.ts';
import { HIDDEN, isSecret, textWithoutSecrets } from '../../../platform/secret-text.ts';
import { otherVersion } from '../../../platform/wording.ts';
import { KSERVE_GROUP, PRESET_KINDS } from '../cluster/kserve.ts';
import { OPERATORS, operate } from '../cluster/operators.ts';
import type { DumpedObject, DumpPlace, ListedKind } from '../cluster/versions.ts';
import { WORKLOAD_KINDS } from '../cluster/workloads.ts';
import { Field } from '../document/field.ts';
import { Findings } from '../document/findings.ts';
import { withoutSecrets } from '../secrets/secrets.ts';
import { type BareAnnotation, CAPTURE_VERSION, type Dump, type RecordedSeries } from './dump.ts';
import { readQueryResult } from './read-metrics.ts';
import { originalName } from './renamed-metrics.ts';
import type { Parsed, Source } from './source.ts';

const KIND = /^[A-Z]\w{0,62}$/;

interface ListType {
  readonly kind?: string;
  readonly apiVersion?: string;
}

/** Sorts what the files hold into a `Dump`. */
export class DumpBuilder {
  private readonly objects: DumpedObject[] = [];
  private readonly bareAnnotations: BareAnnotation[] = [];
  private readonly series: RecordedSeries[] = [];
  private readonly listed: ListedKind[] = [];
  private readonly passedOver = new Map<string, number>();
  private readonly notes: string[] = [];
  private readonly capturedAtMs = new Map<string, number | undefined>();
  private readonly renamedPrefixes = new Set<string>();

  /** False when the value is nothing that a cluster gives. */
  addValue(source: Source, { value: root, start, offsets }: Parsed): boolean {
    const add = (value: unknown, outerOffset: number, listed: ListType): boolean => {
      const offset = offsets?.get(value) ?? outerOffset;
      const strangersIn = (items: readonly unknown[], type: ListType) =>
        items.filter((item) => !add(item, offset, type));
      if (Array.isArray(value)) return strangersIn(value, listed).length < value.length;
      if (!isObject(value)) return false;

      const kind = textAt(value, 'kind') || listed.kind;
      const apiVersion = textAt(value, 'apiVersion') || listed.apiVersion;
      if (!('items' in value) || (kind !== undefined && !kind.endsWith('List'))) {
        return this.addSingle(value, { kind, apiVersion }, source.placeAt(offset));
      }
      const items = value.items ?? [];
      if (!Array.isArray(items)) throw source.refuse(offset, 'the items of this list must be a list');
      // The items of a PodList, as the API server sends it, do not repeat their kind.
      const itemKind = kind?.slice(0, -'List'.length);
      const strangers = strangersIn(items, itemKind ? { kind: itemKind, apiVersion } : {});
      if (kind !== undefined && strangers.length > 0) {
        throw source.refuse(offsets?.get(strangers[0]) ?? offset, 'an item of this list has no valid kind');
      }
      if (textAt(value, 'metadata', 'continue')) this.note(source.placeAt(offset), 'this list is one page of several');
      return kind !== undefined || strangers.length < items.length;
    };
    return add(root, start, {});
  }

  addAnnotation(text: string, place: DumpPlace): void {
    this.bareAnnotations.push({ text: textWithoutSecrets(text), place });
  }

  addSeries(series: readonly RecordedSeries[]): void {
    const clean = (name: string, value: string) => (isSecret(name, value) ? HIDDEN : textWithoutSecrets(value));
    for (const one of series) {
      const labels = Object.fromEntries(Object.entries(one.labels).map(([name, value]) => [name, clean(name, value)]));
      const name = labels.__name__ ?? '';
      const original = originalName(name);
      if (original) this.noteRenaming(name, original, one.place);
      this.series.push({ ...one, labels: original ? { ...labels, __name__: original } : labels });
    }
  }

  note({ file, line }: DumpPlace, text: string): void {
    this.notes.push(`${file}${line === undefined ? '' : `:${line}`}: ${text}`);
  }

  finish(): Dump {
    const { objects, bareAnnotations, series, listed, passedOver, notes } = this;
    return { objects: [...objects, ...madeFor(objects)], bareAnnotations, series, listed, passedOver, notes };
  }

  private noteRenaming(name: string, original: string, { file }: DumpPlace): void {
    const prefix = name.slice(0, name.length - original.replace(/.*:/, '').length);
    if (this.renamedPrefixes.has(prefix)) return;
    this.renamedPrefixes.add(prefix);
    const renaming = `read the metrics named ${prefix}* as ${original.replace(/:.*/, ':')}*`;
    this.note({ file }, `${renaming}; an analyzer that asks for the usual names will not find them`);
  }

  private addSingle(value: JsonObject, { kind, apiVersion }: ListType, place: DumpPlace): boolean {
    if (kind === undefined || kind === 'PrometheusResult') {
      const series = readQueryResult(kind === undefined ? value : value.result, place);
      const text = annotationWithin(value);
      if (series) this.addSeries(series);
      else if (kind !== undefined) throw refusal(place, 'this PrometheusResult holds no answer from Prometheus');
      else if (text !== undefined) this.addAnnotation(text, place);
      else if ('apiVersion' in value || 'spec' in value) {
        throw refusal(place, 'this object has no kind; is the dump truncated?');
      }
      return series !== undefined || text !== undefined;
    }
    if (!KIND.test(kind)) return false;
    if (kind === 'Capture' && apiVersion === 'weighbridge/v1') {
      this.capturedAtMs.set(place.file, Date.parse(textAt(value, 'metadata', 'creationTimestamp') ?? '') || undefined);
      for (const entry of listedKinds(value, place)) this.listed.push(entry);
      return true;
    }
    if (kind === 'Status' && value.status === 'Failure') this.note(place, 'the API server refused this request');
    const unrelated = unrelatedKind(kind, apiVersion);
    const capturedAtMs = this.capturedAtMs.get(place.file);
    if (!unrelated) this.objects.push({ object: keptObject(value, kind, apiVersion, place), place, capturedAtMs });
    // These two only say whether a route is accepted.
    const counted = unrelated ?? ['Gateway', 'Namespace'].find((each) => each === kind);
    if (counted) this.passedOver.set(counted, (this.passedOver.get(counted) ?? 0) + 1);
    return true;
  }
}

/** The annotation in a piece of an object, such as `-o jsonpath={.metadata.annotations}` prints. */
export function annotationWithin(value: unknown): string | undefined {
  const found = [[], ['annotations'], ['metadata', 'annotations']]
    .map((path) => valueAt(value, ...path, WEIGHTS_ANNOTATION))
    .find((annotation) => annotation !== undefined);
  return found === undefined || typeof found === 'string' ? found : JSON.stringify(found);
}

/** What operators would make. A dump of a live cluster's routes says itself what is there, and only gains workloads. */
function madeFor(objects: readonly DumpedObject[]): DumpedObject[] {
  if (!objects.some(({ object }) => OPERATORS.has(object.kind))) return [];
  const hasRoutes = objects.some(({ object }) => isRouteKind(object.kind));
  const findings = new Findings('');
  const fields = objects.map(
    ({ object, place }) => new Field(object, { file: place.file, findings, locate: () => place }),
  );
  return [...operate(fields).values()].flatMap(({ resource, made }) =>
    made
      .filter((each) => each.at('kind').text === 'Deployment' || !hasRoutes || !resource.at('metadata', 'uid').isGiven)
      .map(({ value }) => ({ object: value as KubeObject, place: resource.place() })),
  );
}

/** What the `Capture` item of a dump says was read in full. */
function listedKinds(record: unknown, place: DumpPlace): ListedKind[] {
  const version = valueAt(record, 'version') ?? CAPTURE_VERSION;
  if (version !== CAPTURE_VERSION) {
    const cause = typeof version === 'number' ? otherVersion(CAPTURE_VERSION, version) : 'its version is not a number';
    throw refusal(place, `this Capture cannot be read: ${cause}`);
  }
  const lists = listAt(record, 'lists').map((entry) => {
    const [kind = '', namespace, outcome] = ['kind', 'namespace', 'outcome'].map((field) => textAt(entry, field));
    return { kind, namespace, isWhole: outcome === 'listed' || outcome === 'not-installed' };
  });
  // A kind may have several groups, and each must have answered.
  const partial = new Set(lists.filter(({ isWhole }) => !isWhole).map(({ kind, namespace }) => `${kind} ${namespace}`));
  return lists.flatMap(({ kind, namespace }) => (partial.has(`${kind} ${namespace}`) ? [] : { kind, namespace }));
}

/** The kinds that affect weights, each with its API groups. Knative, for one, has a Service of its own. */
const KEPT_KINDS = new Map<string, readonly string[]>([
  ...Object.entries(ROUTE_GROUPS),
  ...['Service', 'Pod', 'Endpoints', 'ConfigMap', 'Node', 'Namespace'].map((kind) => [kind, ['']] as const),
  ['EndpointSlice', ['discovery.k8s.io']],
  [POOL_KIND, POOL_GROUPS],
  [PICKER_KIND, [PICKER_GROUP]],
  ...Object.entries(WORKLOAD_KINDS).map(([kind, { group }]) => [kind, [group]] as const),
  ['Gateway', ROUTE_GROUPS.HTTPRoute],
  ['NIMCache', ['apps.nvidia.com']],
  ...['LLMInferenceService', 'InferenceService', ...PRESET_KINDS].map((kind) => [kind, [KSERVE_GROUP]] as const),
  ['F5BigAnalyzer', ['k8s.f5net.com']],
  ['CNEInstance', ['k8s.f5.com']],
]);
const TEXT_FIELDS = ['name', 'namespace', 'uid', 'resourceVersion', 'creationTimestamp', 'deletionTimestamp'];

/** What to count an object as when it has no bearing on weights, and undefined when it has. */
function unrelatedKind(kind: string, apiVersion: string | undefined): string | undefined {
  const groups = KEPT_KINDS.get(kind);
  if (!groups) return kind;
  // An analyzer in the wrong group is a mistake to report, not a stranger.
  if (apiVersion === undefined || kind === 'F5BigAnalyzer') return undefined;
  const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
  return groups.includes(group) ? undefined : `${kind}.${group}`;
}

/** The object with no secrets, and with metadata that is true to its type. Throws `InputError` when it cannot be. */
function keptObject(found: JsonObject, kind: string, apiVersion: string | undefined, place: DumpPlace): KubeObject {
  const malformed = (field: string, expected: string) => refusal(place, `${field} of this ${kind} must be ${expected}`);
  if (!isObject(found.metadata)) throw refusal(place, `this ${kind} has no metadata; is the dump truncated?`);
  const metadata: JsonObject = {};
  for (const field in found.metadata) {
    const value = found.metadata[field] ?? '';
    // On a route, managedFields tell who wrote the weights and when. Elsewhere they are only bulk.
    const isBulk = field === 'managedFields' && !isRouteKind(kind);
    if (value !== '' && !isBulk && field !== '__proto__') metadata[field] = value;
  }

  metadata.name ??= metadata.generateName;
  if (metadata.name === undefined) throw refusal(place, `this ${kind} has no name; is the dump truncated?`);
  for (const field of TEXT_FIELDS.filter((name) => name in metadata)) {
    if (typeof metadata[field] === 'object') throw malformed(`metadata.${field}`, 'text');
    metadata[field] = String(metadata[field]);
  }
  for (const field of ['labels', 'annotations'].filter((name) => name in metadata)) {
    const entries = metadata[field];
    if (!isObject(entries)) throw malformed(`metadata.${field}`, 'a mapping');
    if (Object.values(entries).every((value) => typeof value === 'string')) continue;
    metadata[field] = Object.fromEntries(Object.entries(entries).map(([key, value]) => [key, asText(value)]));
  }
  const { finalizers = [] } = metadata;
  if (!Array.isArray(finalizers) || finalizers.some((name) => typeof name !== 'string')) {
    throw malformed('metadata.finalizers', 'a list of names');
  }
  if ('generation' in metadata) {
    metadata.generation = Number(asText(metadata.generation));
    if (Number.isNaN(metadata.generation)) throw malformed('metadata.generation', 'a number');
  }

  if (isRouteKind(kind) && !isObject(found.spec) && 'uid' in metadata) {
    throw refusal(place, `this ${kind} has no spec; is the dump truncated?`);
  }
  const version = apiVersion ?? [KEPT_KINDS.get(kind)?.[0], 'v1'].filter(Boolean).join('/');
  return withoutSecrets({ ...found, apiVersion: version, kind, metadata: metadata as JsonObject & ObjectMeta });
}

/** YAML written by hand may leave a label or the weights without quotes. */
const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
