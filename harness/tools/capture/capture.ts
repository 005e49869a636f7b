import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { type KubeObject, kubeTimestamp } from '../../../platform/cluster.ts';
import { listAt, mergePatch, textAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { backendRefsByRule, isRouteKind } from '../../../platform/routes.ts';
import { CAPTURE_VERSION } from '../../input/dump/dump.ts';
import { withoutSecrets } from '../../input/secrets/secrets.ts';
import { shapeOf } from './allowed-fields.ts';
import type { PrometheusAccess } from './prometheus-access.ts';
import { Pseudonyms } from './pseudonyms.ts';
import { backendNamespaces, type Listing, readCluster } from './read-cluster.ts';
import { type ApiSeries, recentMetrics } from './recent-metrics.ts';

const API_VERSION = 'weighbridge/v1';

export interface CaptureOptions {
  /** All, when empty. */
  readonly namespaces: readonly string[];
  readonly metrics: { readonly access: PrometheusAccess; readonly spanMs: number } | undefined;
  readonly anonymized: boolean;
  readonly nowMs: number;
  /** The earlier versions of the routes, from a watch. */
  readonly history?: readonly KubeObject[];
}

export interface Capture {
  readonly items: readonly KubeObject[];
  /** What the dump lacks, and why. These have the real names. */
  readonly notes: readonly string[];
}

export async function capture(api: KubeApi, options: CaptureOptions): Promise<Capture> {
  return dumpOf(await readListings(api, options.namespaces), options);
}

export const readListings = (api: KubeApi, namespaces: readonly string[]) =>
  readCluster(api, namespaces).catch(failureOf('the cluster'));

export async function dumpOf(listings: readonly Listing[], options: CaptureOptions): Promise<Capture> {
  const { namespaces, metrics, anonymized, nowMs, history = [] } = options;
  const notes = notesOn(listings);
  checkAnyListed(listings, namespaces);
  const objects = listings.flatMap(({ items }) => items).map((object) => withoutSecrets(withoutBulk(object)));
  if (!objects.some(({ kind }) => isRouteKind(kind))) notes.push('no route was found');
  for (const namespace of namespaces.length > 0 ? backendNamespaces(objects) : []) {
    if (!namespaces.includes(namespace)) notes.push(`a route has backends elsewhere: add --namespace ${namespace}`);
  }

  const items = [recordOf(listings, options), ...history.map(withoutSecrets), ...objects];
  if (metrics) {
    const span = { spanMs: metrics.spanMs, nowMs };
    const series = await recentMetrics(metrics.access, objects, span).catch(failureOf('Prometheus'));
    if (series.length > 0) items.push(resultOf(series));
    else notes.push("Prometheus has no NIM, vLLM or DCGM metrics of the routes' pods");
  }
  return { items: anonymized ? anonymize(items) : items, notes };
}

/** Only on a route does `managedFields` matter: it tells who wrote the weights, and when. */
const withoutBulk = (object: KubeObject) =>
  isRouteKind(object.kind) ? object : (mergePatch(object, { metadata: { managedFields: null } }) as KubeObject);

const failureOf = (source: string) => (error: unknown) => {
  throw new EnvironmentError(`cannot read ${source}: ${messageOf(error)}`);
};

/** Lets a reader tell a kind that has no objects from one that was not asked for. */
function recordOf(listings: readonly Listing[], { anonymized, nowMs }: CaptureOptions): KubeObject {
  const metadata = { name: 'capture', creationTimestamp: kubeTimestamp(nowMs) };
  const lists = listings.map(({ items, ...listing }) => ({ ...listing, count: items.length }));
  return { apiVersion: API_VERSION, kind: 'Capture', metadata, version: CAPTURE_VERSION, anonymized, lists };
}

function resultOf(series: readonly ApiSeries[]): KubeObject {
  const item = { apiVersion: API_VERSION, kind: 'PrometheusResult', metadata: { name: 'recent' } };
  // The samples are many, and only numbers.
  const result = series.map(({ metric, values }) => ({ metric: withoutSecrets({ ...item, metric }).metric, values }));
  return { ...item, result: { status: 'success', data: { resultType: 'matrix', result } } };
}

function checkAnyListed(listings: readonly Listing[], namespaces: readonly string[]): void {
  const outcomes = new Set(listings.map(({ outcome }) => outcome));
  if (outcomes.has('listed')) return;
  const advice = namespaces.length > 0 ? '' : '; with rights in some namespaces only, name them with --namespace';
  const cause = outcomes.has('forbidden')
    ? `this context may list nothing${advice}`
    : 'its server has no Kubernetes API';
  throw new EnvironmentError(`cannot read the cluster: ${cause}`);
}

function notesOn(listings: readonly Listing[]): string[] {
  // L4Route has two groups, and a cluster needs only one.
  const isAbsent = (kind: string) => listings.every((each) => each.kind !== kind || each.outcome === 'not-installed');
  const notes = listings.flatMap(({ kind, namespace, outcome }) => {
    if (outcome === 'forbidden') return `this context may not read ${kind} in ${namespace ?? 'the whole cluster'}`;
    return isAbsent(kind) ? `${kind} is not installed` : [];
  });
  return [...new Set(notes)];
}

/** A name that objects of several kinds share is called after the first of them here. */
const ROLES = {
  Service: 'service',
  HTTPRoute: 'route',
  L4Route: 'route',
  Pod: 'pod',
  [ANALYZER_KIND]: 'analyzer',
  EndpointSlice: 'slice',
  ConfigMap: 'script',
  Node: 'node',
};

/** The same objects with stand-ins for every name and address, and only the fields on the allow-list. */
export function anonymize(objects: readonly KubeObject[]): KubeObject[] {
  const standIns = new Pseudonyms(JSON.stringify(objects, (key, value) => (key === 'values' ? undefined : value)));
  // Names come first, so that a key or a message which mentions one finds it known.
  for (const route of objects.filter(({ kind }) => isRouteKind(kind))) {
    for (const { name } of backendRefsByRule(route).flat()) standIns.name(name, ROLES.Service);
  }
  for (const [kind, role] of Object.entries(ROLES)) {
    for (const object of objects.filter((each) => each.kind === kind)) {
      standIns.name(object.metadata.name, role);
      standIns.name(object.metadata.namespace ?? '', 'namespace');
      for (const entry of listAt(object, 'status', 'podIPs')) standIns.name(textAt(entry, 'ip') ?? '');
    }
  }
  return objects.map((object) => shapeOf(object.kind)(object, standIns) as KubeObject);
}
