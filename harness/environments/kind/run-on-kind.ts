import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { CONTROL, type Vitals } from '../../../mocks/http/protocol.ts';
import type { Policy } from '../../../mocks/ingress/settings.ts';
import type { Clock } from '../../../platform/clock.ts';
import type { Cluster, KubeObject } from '../../../platform/cluster.ts';
import { watchCluster } from '../../../platform/kube/kube-cluster.ts';
import { EnvironmentError, InputError, messageOf } from '../../../platform/problems.ts';
import { realClock, steadyNowMs } from '../../../platform/real-clock.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import { VirtualTime } from '../../../platform/virtual-time.ts';
import { startAutoscalers } from '../../behaviour/autoscaler/autoscaler.ts';
import { followConditions, reviewScriptQueries, scheduleQueries } from '../../behaviour/checks/queries.ts';
import { Outage } from '../../behaviour/events/event.ts';
import { scheduleEvents } from '../../behaviour/events/events.ts';
import { Fleet } from '../../model/fleet.ts';
import type { Recording } from '../../model/recording.ts';
import { hasAnalyzer } from '../../model/scenario.ts';
import type { Environment, PlayOutcome, PlaySettings } from '../environment.ts';
import type { KindCluster } from './cluster/kind-cluster.ts';
import { KindAnalyzer } from './kind-analyzer.ts';
import { KindIngress } from './kind-ingress.ts';
import { KindPods } from './kind-pods.ts';
import { LiveTraffic } from './live-traffic.ts';
import { NameMap, ScenarioCluster } from './names.ts';
import { KindPrometheus } from './prometheus.ts';
import { kindRefusals } from './refusals.ts';
import { gatherEvidence, Site, scenarioObjects } from './site.ts';

const namespaceNamed = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'app.kubernetes.io/managed-by': 'weighbridge' } },
});

/** Everything that one scenario has in the cluster. */
class ScenarioDeployment {
  readonly pods: KindPods;
  readonly prometheus: KindPrometheus;
  readonly ingress: KindIngress;
  /** Undefined where none runs. */
  readonly analyzer: KindAnalyzer | undefined;
  readonly fleet: Fleet;
  /** Events keep their order by following the real clock on this one. */
  readonly eventTime = new VirtualTime();

  constructor(
    private readonly site: Site,
    private readonly recording: Recording,
    policy: Policy,
    foreign: readonly KubeObject[] | undefined,
    nowMs: () => number,
  ) {
    const { scenario } = recording;
    this.pods = new KindPods(site, scenario);
    this.prometheus = new KindPrometheus(site, scenario);
    this.ingress = new KindIngress(site, scenario, policy);
    this.analyzer =
      policy === 'analyzer' && hasAnalyzer(scenario) ? new KindAnalyzer(site, recording, foreign) : undefined;
    this.fleet = new Fleet(this.pods, recording, this.eventTime.clock('events'), nowMs);
  }

  get cluster(): Cluster {
    return new ScenarioCluster(this.site.watched, this.site.names, this.prometheus.url);
  }

  /** Brings up all but the F5BigAnalyzer resources, whose schedule is to start with the load. */
  async start(): Promise<void> {
    const { site, prometheus, pods, ingress } = this;
    await site.apply(site.names.allNamespaces.map(namespaceNamed));
    await Promise.all([
      ingress.start(),
      this.analyzer?.start(),
      prometheus.prepare().then(() => prometheus.setUp(true)),
      pods.prepare().then(() => this.fleet.start()),
    ]);
    // Only now are the addresses known that a pinned annotation stands for.
    await this.applyObjects((kind) => kind !== ANALYZER_KIND);
    await ingress.settle();
  }

  async applyObjects(wanted: (kind: string) => boolean): Promise<void> {
    const objects = this.recording.scenario.objects.filter(({ kind }) => wanted(kind));
    await Promise.all(objects.map((object) => this.cluster.apply(object)));
  }

  async remove(): Promise<void> {
    const { kind, names, watched } = this.site;
    // The analyzer goes with its namespace, and a finalizer of its own would then hold the others for ever.
    const finalized = [ANALYZER_KIND, 'HTTPRoute', 'L4Route'].flatMap((name) => watched.list(name));
    const released = finalized.map(async (object) => {
      await kind.api.delete(object);
      const { apiVersion, metadata } = object;
      if (!(await kind.api.get(apiVersion, object.kind, metadata.namespace, metadata.name))) return;
      await kind.api.patch(object, { metadata: { finalizers: null } });
    });
    // The analyzer may win the race and let the object go first.
    await Promise.allSettled(released);
    const leftovers = [...names.allNamespaces.map(namespaceNamed), ...(this.analyzer?.clusterObjects ?? [])];
    await Promise.all(leftovers.map((object) => kind.api.delete(object)));
  }
}

export interface KindOptions {
  readonly cluster: KindCluster;
  /** Someone else's analyzer, in place of ours. */
  readonly analyzerManifests?: readonly KubeObject[];
  readonly signal: AbortSignal;
  phase(text: string): void;
  /** Awaited once the pods are ready, before anything is measured. */
  beforeLoad?(): Promise<void>;
  /** Told of the namespaces that a kept cluster still holds of a run. */
  kept?(namespaces: readonly string[]): void;
}

type Settings = KindOptions & PlaySettings;

const WATCHED_KINDS = [...ROUTE_KINDS, ANALYZER_KIND, 'CNEInstance', 'ConfigMap', 'Pod'];
const TICK_MS = 50;
const SLACK_MS = 2000;
/** Prometheus batches what it discovers, twice over, every 5 s. */
const DISCOVERY_MS = 15_000;

/** A real cluster and the real clock. Each run has namespaces of its own. */
export function kindEnvironment(options: KindOptions): Environment {
  return {
    name: 'kind',
    refusals: kindRefusals,
    play: (recording, settings) => runOnKind(recording, { ...options, ...settings }),
  };
}

async function runOnKind(recording: Recording, settings: Settings): Promise<PlayOutcome> {
  const { cluster, policy } = settings;
  const phase = (text: string) => settings.phase(policy === 'analyzer' ? text : `${policy}: ${text}`);
  phase('deploying');
  recording.discoveryMs = DISCOVERY_MS;
  recording.slackMs = SLACK_MS;
  const names = new NameMap(recording.scenario);
  const failure = new AbortController();
  const signal = AbortSignal.any([settings.signal, failure.signal]);
  setMaxListeners(0, signal);
  let startMs = Infinity;
  const nowMs = () => steadyNowMs() - startMs;
  const runMs = () => Math.max(0, nowMs());
  const warn = (code: string) => (message: string) => recording.warn('scenario', code, message, runMs());

  const watching = { kinds: WATCHED_KINDS, namespaces: names.allNamespaces, onError: warn('watch-failed') };
  const site = new Site(cluster, names, await watchCluster(cluster.config, watching), signal);
  const deployment = new ScenarioDeployment(site, recording, policy, settings.analyzerManifests, runMs);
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
        { ...settings, phase },
      );
      phase('collecting');
      recording.objects = await scenarioObjects(site);
      const { lags } = await readVitals(site, deployment);
      await Promise.all([
        deployment.ingress.record(recording, startMs + skewMs),
        deployment.analyzer?.record(startMs + skewMs),
        deployment.prometheus.recordScriptQueries(recording, startMs + skewMs),
      ]);
      recording.endAnalyzerLog();
      reviewScriptQueries(recording);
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
  if (cluster.keep) settings.kept?.(names.allNamespaces);
  return { error, evidence };
}

/** Runs the load, the events and the queries. Resolves to how late requests left, at the 99th percentile. */
async function play(
  recording: Recording,
  deployment: ScenarioDeployment,
  site: Site,
  clock: Clock,
  settings: Settings,
) {
  const { scenario } = recording;
  const { fleet, cluster, prometheus, analyzer, ingress, pods } = deployment;
  // Events and queries each keep their order by following the real clock on a virtual one.
  const [events, queries, gauges] = [deployment.eventTime, new VirtualTime(), new VirtualTime()];
  events.clock('events').at(0, () => deployment.applyObjects((kind) => kind === ANALYZER_KIND));
  scheduleEvents({
    scenario,
    clock: events.clock('events'),
    cluster,
    fleet,
    prometheus: new Outage((isUp) => prometheus.setUp(isUp)),
    analyzer: new Outage((isUp) => analyzer?.setUp(isUp)),
  });
  const nameOf = (pod: string) => site.names.scenarioPod(pod);
  startAutoscalers({ clock: events.clock('events'), fleet, recording, query: prometheus.query, nameOf });
  followConditions(cluster, () => clock.nowMs(), recording);
  scheduleQueries(queries.clock('checks'), prometheus.query, recording);
  recording.charting?.gauges.follow(gauges.clock('checks'), prometheus.query, nameOf);

  settings.phase('running');
  const traffic = new LiveTraffic(recording, clock, {
    site,
    ingress,
    pods,
    afterEvents: events.clock('checks'),
    ...settings,
  });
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
async function readVitals(site: Site, { ingress, pods }: ScenarioDeployment) {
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

/** Lag that a reader of the latencies should know of, and lag that makes them false. */
const NOTABLE_MS = 25;
const INTOLERABLE_MS = 250;

interface Lag {
  readonly process: string;
  readonly p99Ms: number;
}

/** Mocks keep time with timers. On a machine too busy to run those promptly, latencies would be the machine's own. */
export function checkKeptUp(lags: readonly Lag[], recording: Recording): void {
  const { process, p99Ms } = lags.reduce((worst, lag) => (lag.p99Ms > worst.p99Ms ? lag : worst));
  const finding = `${process} ran ${Math.round(p99Ms)}ms late at the 99th percentile`;
  if (p99Ms > INTOLERABLE_MS) {
    throw new EnvironmentError(
      `this machine could not keep up with the load: ${finding}, so the latencies would be false. ` +
        'Lower the load or --parallel, or use --env sim',
    );
  }
  if (p99Ms > NOTABLE_MS) {
    const message = `the machine was busy: ${finding}, and latencies may be that much too high`;
    recording.notices.add({ level: 'warning', source: 'load', code: 'machine-busy', message });
  }
}
