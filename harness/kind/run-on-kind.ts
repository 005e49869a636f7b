import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import { CONTROL, type Vitals } from '../../mocks/http/protocol.ts';
import type { Policy } from '../../mocks/ingress/settings.ts';
import type { Clock } from '../../platform/clock.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { watchCluster } from '../../platform/kube/kube-cluster.ts';
import { InputError, messageOf } from '../../platform/problems.ts';
import { realClock, steadyNowMs } from '../../platform/real-clock.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';
import { VirtualTime } from '../../platform/virtual-time.ts';
import { Outage } from '../run/outage.ts';
import type { Recording } from '../run/recording.ts';
import { scheduleEvents, scheduleQueries } from '../run/script.ts';
import type { KindCluster } from './cluster/kind-cluster.ts';
import { Deployment } from './deployment.ts';
import { gatherEvidence, scenarioObjects } from './evidence.ts';
import { checkKeptUp } from './keeping-up.ts';
import { LiveTraffic } from './live-traffic.ts';
import { Names } from './names.ts';
import { Site } from './site.ts';

export interface KindOptions {
  readonly cluster: KindCluster;
  /** Someone else's analyzer, in place of ours. */
  readonly analyzerManifests?: readonly KubeObject[];
  readonly signal: AbortSignal;
  phase(text: string): void;
  /** Awaited once the pods are ready, before anything is measured. */
  beforeLoad?(): Promise<void>;
}

export interface KindOutcome {
  /** Why the environment failed, if it did. */
  readonly error: string | undefined;
  readonly evidence: ReadonlyMap<string, string>;
  /** Those that were kept. */
  readonly namespaces: readonly string[];
}

interface Settings extends KindOptions {
  readonly policy: Policy;
  readonly seed: number;
  /** Judges the filled recording, while the evidence of a failure can still be had. */
  hasPassed(): boolean;
}

const WATCHED_KINDS = [...ROUTE_KINDS, ANALYZER_KIND, 'CNEInstance', 'ConfigMap', 'Pod'];
const TICK_MS = 50;
/** Prometheus batches what it discovers, twice over, every 5 s. */
const DISCOVERY_MS = 15_000;

/** Closes the loop on a real cluster, in namespaces of its own, and fills the recording. */
export async function runOnKind(recording: Recording, settings: Settings): Promise<KindOutcome> {
  const { cluster, phase } = settings;
  phase('deploying');
  recording.discoveryMs = DISCOVERY_MS;
  const names = new Names(recording.scenario);
  const failure = new AbortController();
  const signal = AbortSignal.any([settings.signal, failure.signal]);
  setMaxListeners(0, signal);
  let startMs = Infinity;
  const nowMs = () => steadyNowMs() - startMs;
  const warn = (code: string) => (message: string) => recording.warn('scenario', code, message, Math.max(0, nowMs()));

  const watching = { kinds: WATCHED_KINDS, namespaces: names.allNamespaces, onError: warn('watch-failed') };
  const site = new Site(cluster, names, await watchCluster(cluster.config, watching), signal);
  const deployment = new Deployment(site, recording, settings.policy, settings.analyzerManifests, warn('no-target'));
  let error: string | undefined;
  let evidence = new Map<string, string>();
  try {
    try {
      await deployment.start();
      await settings.beforeLoad?.();
      const { skewMs } = await readVitals(site, deployment);
      startMs = steadyNowMs();
      const lateMs = await play(
        recording,
        deployment,
        site,
        realClock(nowMs, (cause) => failure.abort(cause)),
        settings,
      );
      phase('collecting');
      recording.objects = await scenarioObjects(site);
      const { lags } = await readVitals(site, deployment);
      await Promise.all([
        deployment.ingress.record(recording, startMs + skewMs),
        deployment.analyzer?.record(startMs + skewMs),
      ]);
      recording.endAnalyzerLog();
      checkKeptUp([{ process: 'the load generator', p99Ms: lateMs }, ...lags], recording);
      // It takes the weights off the routes, where a failure needs them as evidence.
      if (settings.hasPassed()) await deployment.analyzer?.cleanUpScripts(startMs + skewMs);
    } catch (thrown) {
      const cause: unknown = signal.aborted ? signal.reason : thrown;
      if (settings.signal.aborted || cause instanceof InputError) throw cause;
      error = messageOf(cause);
    } finally {
      failure.abort();
    }
    if (error !== undefined || !settings.hasPassed()) {
      const gathered = await gatherEvidence(site).catch(
        (cause) => new Map([['no-evidence.txt', `${messageOf(cause)}\n`]]),
      );
      evidence = new Map([...(deployment.analyzer?.logs ?? []), ...gathered]);
    }
  } finally {
    const isKept = cluster.keep && !settings.signal.aborted;
    if (!isKept) phase('cleaning up');
    if (!isKept) await deployment.remove().catch((cause) => warn('clean-up-failed')(messageOf(cause)));
    site.watched.close();
  }
  return { error, evidence, namespaces: cluster.keep ? names.allNamespaces : [] };
}

/** Runs the load, the events and the queries. Resolves to how late requests left, at the 99th percentile. */
async function play(recording: Recording, deployment: Deployment, site: Site, clock: Clock, settings: Settings) {
  const { scenario } = recording;
  const { fleet, cluster, prometheus, analyzer, ingress, pods } = deployment;
  // Events and queries each keep their order by following the real clock on a virtual one.
  const [events, queries, gauges] = [new VirtualTime(), new VirtualTime(), new VirtualTime()];
  events.clock('events').at(0, () => deployment.applyObjects((kind) => kind === ANALYZER_KIND));
  scheduleEvents({
    scenario,
    clock: events.clock('events'),
    cluster,
    fleet,
    prometheus: new Outage((isUp) => prometheus.setUp(isUp)),
    analyzer: new Outage((isUp) => analyzer?.setUp(isUp)),
  });
  scheduleQueries(queries.clock('checks'), prometheus.query, recording);
  recording.charting?.gauges.follow(gauges.clock('checks'), prometheus.query, (pod) => site.names.scenarioPod(pod));

  settings.phase('running');
  const traffic = new LiveTraffic(recording, clock, { site, ingress, pods, ...settings });
  const follow = async (isOver: () => boolean, time?: VirtualTime) => {
    while (!isOver()) {
      await time?.runUntil(clock.nowMs());
      await sleep(TICK_MS, undefined, { signal: site.signal });
    }
  };
  const hasEnded = () => clock.nowMs() >= scenario.durationMs;
  const isDrained = () =>
    hasEnded() && (traffic.openRequests === 0 || clock.nowMs() >= scenario.durationMs + scenario.world.drainTime);
  const draining = follow(hasEnded).then(() => settings.phase('draining'));
  const playing = Promise.all([follow(isDrained, events), follow(hasEnded, queries), draining]);
  // A slow answer for the charts must not give requests more time to finish.
  const charting = follow(hasEnded, gauges).then(() => gauges.runUntil(scenario.durationMs));
  await Promise.all([playing.finally(() => traffic.close()), charting]);
  return traffic.lateness.percentileMs(99) ?? 0;
}

/** The lag of each mock since it was last asked, and how far the cluster's clock is ahead of ours. */
async function readVitals(site: Site, { ingress, pods }: Deployment) {
  const askedMs = steadyNowMs();
  const { nowMs, lagMs } = await site.control<Vitals>(ingress.control, CONTROL.vitals);
  const answeredMs = steadyNowMs();
  // An answer made within the exchange shows no skew.
  const skewMs = nowMs > askedMs && nowMs < answeredMs ? 0 : nowMs - (askedMs + answeredMs) / 2;
  const podLags = [...pods.byName.values()].map(async (pod) => ({
    process: pod.place.name,
    p99Ms: (await site.control<Vitals>(pod, CONTROL.vitals)).lagMs.p99,
  }));
  return { skewMs, lags: [{ process: 'the ingress', p99Ms: lagMs.p99 }, ...(await Promise.all(podLags))] };
}
