import { setTimeout as sleep } from 'node:timers/promises';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { CAPACITY_ANNOTATION } from '../../../platform/annotations/capacity.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { type KubeObject, kubeTimestamp, objectId } from '../../../platform/cluster.ts';
import { listAt, mergePatch, textAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { type KubeResource, WATCHABLE_RESOURCES } from '../../../platform/kube/kube-resource.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { wallNowMs } from '../../../platform/real-clock.ts';
import { backendRefsByRule, isRouteKind } from '../../../platform/routes.ts';
import { CAPTURE_VERSION, OBSERVED_AT } from '../../input/dump/dump.ts';
import { withoutSecrets } from '../../input/secrets/secrets.ts';
import { filterOf } from './allowed-fields.ts';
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

/** The same objects with pseudonyms for every name and address, and only the fields on the allow-list. */
export function anonymize(objects: readonly KubeObject[]): KubeObject[] {
  const pseudonyms = new Pseudonyms(JSON.stringify(objects, (key, value) => (key === 'values' ? undefined : value)));
  // Names come first, so that a key or a message which mentions one finds it known.
  for (const route of objects.filter(({ kind }) => isRouteKind(kind))) {
    for (const { name } of backendRefsByRule(route).flat()) pseudonyms.name(name, ROLES.Service);
  }
  for (const [kind, role] of Object.entries(ROLES)) {
    for (const object of objects.filter((each) => each.kind === kind)) {
      pseudonyms.name(object.metadata.name, role);
      pseudonyms.name(object.metadata.namespace ?? '', 'namespace');
      for (const entry of listAt(object, 'status', 'podIPs')) pseudonyms.name(textAt(entry, 'ip') ?? '');
    }
  }
  return objects.map((object) => filterOf(object.kind)(object, pseudonyms) as KubeObject);
}

/** An analyzer writes at most every 10s. A list needs no right beyond those of a plain capture. */
const POLL_MS = 1000;
const MAX_VERSIONS = 20_000;
/** Each save writes the whole file, so saves get rarer as it grows. */
const SAVE_EVERY_PART = 0.02;

export interface Watch {
  readonly durationMs: number;
  /** Ends it early. What it has is still given. */
  readonly signal: AbortSignal;
  /** Given the dump so far, without metrics, in case the process is killed. */
  save?(items: readonly KubeObject[]): void;
}

/** Each route, whenever its weights or its capacity reduction were seen to differ. */
class RouteHistory {
  readonly versions: KubeObject[] = [];
  private readonly last = new Map<string, string>();

  add(listings: readonly Pick<Listing, 'items'>[]): void {
    for (const route of listings.flatMap(({ items }) => items).filter(({ kind }) => isRouteKind(kind))) {
      const { annotations = {} } = route.metadata;
      const id = objectId(route);
      const state = JSON.stringify([annotations[WEIGHTS_ANNOTATION], annotations[CAPACITY_ANNOTATION]]);
      if (state === (this.last.get(id) ?? '[null,null]')) continue;
      this.last.set(id, state);
      const metadata = { managedFields: null, annotations: { [OBSERVED_AT]: new Date(wallNowMs()).toISOString() } };
      this.versions.push(mergePatch(route, { metadata, status: null }) as KubeObject);
    }
  }
}

/** A capture that also holds each change of the weights, and metrics for at least the time that it watched. */
export async function watchWeights(
  api: KubeApi,
  options: CaptureOptions,
  { durationMs, signal, save }: Watch,
): Promise<Capture> {
  const history = new RouteHistory();
  const notes = new Set<string>();
  const dump = (listings: readonly Listing[], metrics?: CaptureOptions['metrics']) =>
    dumpOf(listings, { ...options, metrics, nowMs: wallNowMs(), history: history.versions });
  const first = await readListings(api, options.namespaces);
  history.add(first);
  // With the metrics, so that a wrong address of Prometheus is found now, not after the watch.
  const opening = await dump(first, options.metrics);
  save?.(opening.items);

  const routeLists = first.filter(({ kind, outcome }) => isRouteKind(kind) && outcome === 'listed');
  const listAgain = ({ apiVersion, kind, namespace }: Listing) => {
    const resource = WATCHABLE_RESOURCES.find(
      (one) => one.apiVersion === apiVersion && one.kind === kind,
    ) as KubeResource;
    return api.snapshot(resource, { namespace, signal });
  };
  const endMs = options.nowMs + durationMs;
  for (let saved = history.versions.length; wallNowMs() < endMs && !signal.aborted; ) {
    try {
      await sleep(Math.min(POLL_MS, endMs - wallNowMs()), undefined, { signal });
      history.add(await Promise.all(routeLists.map(listAgain)));
    } catch (error) {
      if (!signal.aborted)
        notes.add(`changes may have been missed while the cluster could not be read: ${messageOf(error)}`);
    }
    if (history.versions.length >= MAX_VERSIONS) {
      notes.add(`the watch ended early, at the limit of ${MAX_VERSIONS} versions`);
      break;
    }
    if (!save || history.versions.length <= saved * (1 + SAVE_EVERY_PART)) continue;
    saved = history.versions.length;
    save((await dump(first)).items);
  }

  const last = await readListings(api, options.namespaces).catch((error) => {
    notes.add(`the pods are those from the start of the watch: ${messageOf(error)}`);
    return first;
  });
  if (last !== first) history.add(last);
  const metrics = options.metrics && {
    ...options.metrics,
    spanMs: options.metrics.spanMs + wallNowMs() - options.nowMs,
  };
  const whole = await dump(last, metrics).catch((error) => {
    notes.add(`the dump has no metrics: ${messageOf(error)}`);
    return dump(last);
  });
  return { items: whole.items, notes: [...whole.notes, ...notes] };
}
