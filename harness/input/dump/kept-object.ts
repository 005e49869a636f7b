import type { KubeObject } from '../../../platform/cluster.ts';
import { isObject, type JsonObject } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import {
  isRouteKind,
  PICKER_GROUP,
  PICKER_KIND,
  POOL_GROUPS,
  POOL_KIND,
  ROUTE_GROUPS,
} from '../../../platform/routes.ts';
import { KSERVE_GROUP, PRESET_KINDS } from '../cluster/kserve.ts';
import type { DumpPlace } from '../cluster/versions.ts';
import { WORKLOAD_KINDS } from '../cluster/workloads.ts';
import { withoutSecrets } from '../secrets/secrets.ts';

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
const TEXT_FIELDS = ['namespace', 'uid', 'resourceVersion', 'creationTimestamp', 'deletionTimestamp'];

/** What to count an object as when it has no bearing on weights, and undefined when it has. */
export function unrelatedKind(kind: string, apiVersion: string | undefined): string | undefined {
  const groups = KEPT_KINDS.get(kind);
  if (!groups) return kind;
  // An analyzer in the wrong group is a mistake to report, not a stranger.
  if (apiVersion === undefined || kind === 'F5BigAnalyzer') return undefined;
  const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
  return groups.includes(group) ? undefined : `${kind}.${group}`;
}

/** The object with no secrets, and with metadata that is true to its type. Throws `InputError` when it cannot be. */
export function keptObject(
  found: JsonObject,
  kind: string,
  apiVersion: string | undefined,
  place: DumpPlace,
): KubeObject {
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
  for (const field of ['name', ...TEXT_FIELDS].filter((name) => name in metadata)) {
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
  return withoutSecrets({
    ...found,
    apiVersion: version,
    kind,
    metadata: { ...metadata, name: String(metadata.name) },
  });
}

/** YAML written by hand may leave a label or the weights without quotes. */
const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
