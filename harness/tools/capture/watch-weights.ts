import { setTimeout as sleep } from 'node:timers/promises';
import { CAPACITY_ANNOTATION } from '../../../platform/annotations/capacity.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { type KubeObject, qualifiedName } from '../../../platform/cluster.ts';
import { mergePatch } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { type KubeResource, WATCHABLE_RESOURCES } from '../../../platform/kube/kube-resource.ts';
import { messageOf } from '../../../platform/problems.ts';
import { wallNowMs } from '../../../platform/real-clock.ts';
import { isRouteKind } from '../../../platform/routes.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';
import { type Capture, type CaptureOptions, dumpOf, readListings } from './capture.ts';
import type { Listing } from './read-cluster.ts';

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
      const id = `${route.kind} ${qualifiedName(route)}`;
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
