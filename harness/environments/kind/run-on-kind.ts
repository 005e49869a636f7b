import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { CONTROL, type Vitals } from '../../../mocks/http/protocol.ts';
import type { Clock } from '../../../platform/clock.ts';
import type { Cluster, KubeObject } from '../../../platform/cluster.ts';
import { watchCluster } from '../../../platform/kube/kube-cluster.ts';
import { EnvironmentError, InputError, messageOf } from '../../../platform/problems.ts';
import { realClock, steadyNowMs } from '../../../platform/real-clock.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import { VirtualTime } from '../../../platform/virtual-time.ts';
import { Outage } from '../../behaviour/events/event.ts';
import { Fleet } from '../../model/fleet.ts';
import type { Recording } from '../../model/recording.ts';
import { hasAnalyzer } from '../../model/scenario.ts';
import type { Environment, PlayOutcome, PlaySettings } from '../environment.ts';
import { endAnalyzerLog, startBehaviour } from '../environment.ts';
import type { KindCluster } from './cluster/kind-cluster.ts';
import { KindAnalyzer } from './kind-analyzer.ts';
import { KindIngress } from './kind-ingress.ts';
import { KindPods } from './kind-pods.ts';
import { LiveTraffic } from './live-traffic.ts';
import { NameMap, ScenarioCluster, scenarioPod } from './names.ts';
import { KindPrometheus } from './prometheus.ts';
import { kindRefusals } from './refusals.ts';
import { Site } from './site.ts';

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
  const nowMs = () => Math.max(0, steadyNowMs() - startMs);
  const warn = (code: string) => (message: string) => recording.warn('scenario', code, message, nowMs());

  const watching = { kinds: WATCHED_KINDS, namespaces: names.allNamespaces, onError: warn('watch-failed') };
  const site = new Site(cluster, recording, names, await watchCluster(cluster.config, watching), signal);
  const run = new KindRun(
    site,
    { ...settings, phase },
    realClock(nowMs, (cause) => failure.abort(cause)),
  );
  let error: string | undefined;
  try {
    try {
      await run.deploy();
      await settings.beforeLoad?.();
      const { skewMs } = await run.readVitals();
      startMs = steadyNowMs();
      const lateMs = await run.play();
      await run.collect(startMs + skewMs, lateMs);
    } catch (thrown) {
      const cause: unknown = signal.aborted ? signal.reason : thrown;
      if (settings.signal.aborted || cause instanceof InputError) throw cause;
      error = messageOf(cause);
    } finally {
      failure.abort();
    }
    const evidence = error === undefined && settings.hasPassed() ? new Map() : await run.evidence();
    if (cluster.keep) settings.kept?.(names.allNamespaces);
    return { error, evidence };
  } finally {
    if (!cluster.keep || settings.signal.aborted)
      await run.remove().catch((cause) => warn('clean-up-failed')(messageOf(cause)));
    site.watched.close();
  }
}

const namespaceNamed = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'app.kubernetes.io/managed-by': 'weighbridge' } },
});

/** Everything that one scenario has in the cluster, and the steps of its run. */
class KindRun {
  private readonly pods: KindPods;
  private readonly prometheus: KindPrometheus;
  private readonly ingress: KindIngress;
  /** Undefined where none runs. */
  private readonly analyzer: KindAnalyzer | undefined;
  private readonly fleet: Fleet;
  private readonly events = new VirtualTime();

  constructor(
    private readonly site: Site,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {
    const { policy, analyzerManifests } = settings;
    this.pods = new KindPods(site);
    this.prometheus = new KindPrometheus(site);
    this.ingress = new KindIngress(site, policy);
    if (policy === 'analyzer' && hasAnalyzer(site.scenario)) this.analyzer = new KindAnalyzer(site, analyzerManifests);
    this.fleet = new Fleet(this.pods, site.recording, this.events.clock('events'), clock.nowMs);
  }

  /** Brings up all but the F5BigAnalyzer resources, whose schedule is to start with the load. */
  async deploy(): Promise<void> {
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

  /** Runs the load, the events and the queries. Resolves to how late requests left, at the 99th percentile. */
  async play(): Promise<number> {
    const { site, settings, clock, events, prometheus, analyzer, ingress, pods } = this;
    const { durationMs, world } = site.scenario;
    // Events and queries each keep their order by following the real clock on a virtual one.
    const [queries, gauges] = [new VirtualTime(), new VirtualTime()];
    events.clock('events').at(0, () => this.applyObjects((kind) => kind === ANALYZER_KIND));
    startBehaviour(site.recording, {
      clock: events.clock('events'),
      cluster: this.cluster,
      fleet: this.fleet,
      prometheus: new Outage((isUp) => prometheus.setUp(isUp)),
      analyzer: new Outage((isUp) => analyzer?.setUp(isUp)),
      query: prometheus.query,
      nameOf: scenarioPod,
      nowMs: clock.nowMs,
      checksClock: queries.clock('checks'),
      chartsClock: gauges.clock('checks'),
    });

    settings.phase('running');
    const traffic = new LiveTraffic({ site, ingress, pods, clock, policy: settings.policy }, settings.seed);
    traffic.followRoutes(events.clock('checks'));
    const follow = async (isOver: () => boolean, time?: VirtualTime) => {
      while (!isOver()) {
        await time?.runUntil(clock.nowMs());
        await sleep(TICK_MS, undefined, { signal: site.signal });
      }
    };
    const hasEnded = () => clock.nowMs() >= durationMs;
    const isDrained = () => hasEnded() && (traffic.openRequests === 0 || clock.nowMs() >= durationMs + world.drainTime);
    const draining = follow(hasEnded).then(() => settings.phase('draining'));
    const playing = Promise.all([follow(isDrained, events), follow(hasEnded, queries), draining]);
    // A slow answer for the charts must not give requests more time to finish.
    const charting = follow(hasEnded, gauges).then(() => gauges.runUntil(durationMs));
    await Promise.all([playing.finally(() => traffic.close(clock.nowMs())), charting]);
    return traffic.lateness.percentileMs(99) ?? 0;
  }

  /** Fills the recording with what the pods logged. `startMs` is the start of the load, by the cluster's clock. */
  async collect(startMs: number, lateMs: number): Promise<void> {
    const { site, settings, ingress, analyzer, prometheus } = this;
    settings.phase('collecting');
    site.recording.objects = await site.scenarioObjects();
    const { lags } = await this.readVitals();
    await Promise.all([ingress.record(startMs), analyzer?.record(startMs), prometheus.recordScriptQueries(startMs)]);
    endAnalyzerLog(site.recording);
    checkKeptUp([{ process: 'the load generator', p99Ms: lateMs }, ...lags], site.recording);
    // It takes the weights off the routes, where a failure needs them as evidence.
    if (settings.hasPassed()) await analyzer?.cleanUpScripts(startMs);
  }

  /** The lag of each mock since it was last asked, and how far the cluster's clock is ahead of ours. */
  async readVitals() {
    const { site, ingress, pods } = this;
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

  async evidence(): Promise<Map<string, string>> {
    const gathered = await this.site
      .evidence()
      .catch((cause) => new Map([['no-evidence.txt', `${messageOf(cause)}\n`]]));
    return new Map([...(this.analyzer?.logs ?? []), ...gathered]);
  }

  async remove(): Promise<void> {
    this.settings.phase('cleaning up');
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

  private get cluster(): Cluster {
    return new ScenarioCluster(this.site.watched, this.site.names, this.prometheus.url);
  }

  private async applyObjects(wanted: (kind: string) => boolean): Promise<void> {
    const objects = this.site.scenario.objects.filter(({ kind }) => wanted(kind));
    await Promise.all(objects.map((object) => this.cluster.apply(object)));
  }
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
