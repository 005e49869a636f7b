import { type KubeObject, kubeTimestamp } from '../../platform/cluster.ts';
import { mergePatch } from '../../platform/json.ts';
import type { KubeApi } from '../../platform/kube/kube-api.ts';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { isRouteKind } from '../../platform/routes.ts';
import { withoutSecrets } from '../dump/secrets.ts';
import { anonymize } from './anonymize.ts';
import type { PrometheusAccess } from './prometheus-access.ts';
import { backendNamespaces, type Listing, readCluster } from './read-cluster.ts';
import { recentMetrics } from './recent-metrics.ts';

const API_VERSION = 'weighbridge/v1';

export interface CaptureOptions {
  /** All, when empty. */
  readonly namespaces: readonly string[];
  readonly metrics: { readonly access: PrometheusAccess; readonly spanMs: number } | undefined;
  readonly anonymized: boolean;
  readonly nowMs: number;
}

export interface Capture {
  readonly items: readonly KubeObject[];
  /** What the dump lacks, and why. These have the real names. */
  readonly notes: readonly string[];
}

export async function capture(api: KubeApi, options: CaptureOptions): Promise<Capture> {
  const { namespaces, metrics, anonymized, nowMs } = options;
  const listings = await readCluster(api, namespaces).catch(failureOf('the cluster'));
  const notes = notesOn(listings);
  if (
    listings.some(({ outcome }) => outcome === 'forbidden') &&
    !listings.some(({ outcome }) => outcome === 'listed')
  ) {
    const advice = namespaces.length > 0 ? '' : '; with rights in some namespaces only, name them with --namespace';
    throw new EnvironmentError(`cannot read the cluster: this context may list nothing${advice}`);
  }
  const objects = listings.flatMap(({ items }) => items).map((object) => withoutSecrets(withoutBulk(object)));
  if (!objects.some(({ kind }) => isRouteKind(kind))) notes.push('no route was found');
  for (const namespace of namespaces.length > 0 ? backendNamespaces(objects) : []) {
    if (!namespaces.includes(namespace)) notes.push(`a route has backends elsewhere: add --namespace ${namespace}`);
  }

  const items = [recordOf(listings, options), ...objects];
  if (metrics) {
    const span = { spanMs: metrics.spanMs, nowMs };
    const result = await recentMetrics(metrics.access, objects, span).catch(failureOf('Prometheus'));
    const answer = { status: 'success', data: { resultType: 'matrix', result } };
    if (result.length === 0) notes.push("Prometheus has no NIM, vLLM or DCGM metrics of the routes' pods");
    else
      items.push({ apiVersion: API_VERSION, kind: 'PrometheusResult', metadata: { name: 'recent' }, result: answer });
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
  return { apiVersion: API_VERSION, kind: 'Capture', metadata, version: 1, anonymized, lists };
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
