import { getHeapSpaceStatistics, getHeapStatistics } from 'node:v8';
import { startController } from '../../../analyzer/controller/controller.ts';
import type { Decide } from '../../../analyzer/decide/decide.ts';
import type { ReadLoad } from '../../../mocks/ingress/endpoint-picker.ts';
import { Ingress, type IngressListener } from '../../../mocks/ingress/ingress.ts';
import type { Policy } from '../../../mocks/ingress/settings.ts';
import type { Prometheus } from '../../../mocks/prometheus/prometheus.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { listAt } from '../../../platform/json.ts';
import { MemoryCluster } from '../../../platform/memory-cluster.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { timeoutOfRule } from '../../../platform/routes.ts';
import { VirtualTime } from '../../../platform/virtual-time.ts';
import { Outage } from '../../behaviour/events/event.ts';
import { type Client, pinnedRequests, Traffic } from '../../behaviour/load/traffic.ts';
import { Fleet } from '../../model/fleet.ts';
import type { Recording } from '../../model/recording.ts';
import { everyObject, hasCustomScript, type LoadPlan, targetsOf } from '../../model/scenario.ts';
import type { Environment, PlayOutcome, PlaySettings } from '../environment.ts';
import { endAnalyzerLog, ingressSettingsOf, startBehaviour } from '../environment.ts';
import { Monitoring } from './monitoring.ts';
import { servedObjects } from './served-objects.ts';
import { SimChannel } from './sim-channel.ts';
import { SimPods } from './sim-pods.ts';
import type { SimScripts } from './sim-scripts.ts';

export interface SimOptions {
  /** Replaces our formula, to test that scenarios catch a broken one. */
  readonly decide?: Decide | undefined;
  /** The data sources that a custom script reaches as they are, by name. */
  readonly allowSources?: readonly string[] | undefined;
  /** Is given the run's Prometheus, which then keeps the last hour of every series. */
  readonly keepMetrics?: ((prometheus: Prometheus) => void) | undefined;
}

const DRAIN_CHECK_MS = 1000;

/** Virtual time, a cluster in memory, and requests that are function calls. */
export function simEnvironment(options: SimOptions = {}): Environment {
  return {
    name: 'sim',
    refusals: () => [],
    play: (recording, settings) => simulate(recording, { ...options, ...settings }),
  };
}

async function simulate(recording: Recording, options: SimOptions & PlaySettings): Promise<PlayOutcome> {
  const { scenario } = recording;
  const time = new VirtualTime();
  const clock = time.clock('events');
  const monitoring = new Monitoring(scenario, time.clock('scrapes'), options.keepMetrics !== undefined);
  options.keepMetrics?.(monitoring.prometheus);
  const runsScript = options.policy === 'analyzer' && hasCustomScript(scenario);
  const scripting = runsScript ? await import('./sim-scripts.ts') : undefined;
  const scripts = await scripting?.startScripts(monitoring, clock, options.allowSources ?? [], recording.scriptQueries);
  try {
    await closeLoop(recording, options, { time, monitoring, scripts });
    return {};
  } finally {
    await scripts?.close();
  }
}

async function closeLoop(
  recording: Recording,
  { policy, seed, decide }: SimOptions & PlaySettings,
  { time, monitoring, scripts }: { time: VirtualTime; monitoring: Monitoring; scripts: SimScripts | undefined },
): Promise<void> {
  const { scenario } = recording;
  const clock = time.clock('events');
  const cluster = new MemoryCluster(clock);
  const pods = new SimPods(scenario, cluster, clock, monitoring);
  const fleet = new Fleet(pods, recording, clock);
  for (const object of scenario.objects) cluster.put(object);
  await fleet.start();

  const listener: IngressListener = {
    changed: (route, view) => recording.addView(route, clock.nowMs(), view),
    warned: (route, code, message) => recording.addIngressWarning(route, clock.nowMs(), code, message),
  };
  const readLoad: ReadLoad = ({ address }, nowMs) => pods.byAddress.get(address)?.load(nowMs);
  const ingress = new Ingress(cluster, time.clock('ingress'), ingressSettingsOf(scenario, policy), listener, readLoad);

  let controller: ReturnType<typeof startController> | undefined;
  const setAnalyzerUp = async (isUp: boolean) => {
    await controller?.stop();
    controller = undefined;
    if (!isUp || policy !== 'analyzer') return;
    controller = startController({
      cluster,
      clock: time.clock('analyzer'),
      // Whatever endpoint a data source names, it is the scenario's own Prometheus that answers.
      connect: () => monitoring.query,
      log: (entry) => recording.addAnalyzerEntry(scripts?.repeatable(entry) ?? entry),
      settings: scenario.analyzerSettings,
      decide,
      ...scripts?.ports,
    });
  };
  startBehaviour(recording, {
    clock,
    cluster,
    fleet,
    prometheus: new Outage((isUp) => {
      monitoring.isUp = isUp;
    }),
    analyzer: new Outage(setAnalyzerUp),
    query: monitoring.query,
    nameOf: (pod) => pod,
    nowMs: () => clock.nowMs(),
    checksClock: time.clock('checks'),
    chartsClock: time.clock('checks'),
  });
  await setAnalyzerUp(true);

  const connect = (client: Client) => {
    const pools = new Map(
      targetsOf(client.load).map(({ target }) => [
        target,
        'route' in target ? ingress.pool(target.route, target.rule) : undefined,
      ]),
    );
    return new SimChannel(client, pods, pools, pinnedRequests(client.load, policy) ?? 1);
  };
  const traffic = new Traffic(recording, seed, connect);
  traffic.followRoutes(time.clock('checks'));

  // Requests are synchronous, and run ahead to each moment at which the control plane has work.
  const { agenda } = pods;
  const followsEndings =
    policy === 'least-outstanding' ||
    scenario.backends.some(({ graph }) => graph) ||
    everyObject(scenario).some(hasTimeout) ||
    scenario.load.some((load) => reactsToEndings(load, policy));
  const heap = new HeapWatch(
    () => `${scenario.file}: at ${formatDuration(clock.nowMs())} the run has ${traffic.openRequests} requests open`,
  );
  const serveRequests = (toMs: number) => {
    agenda.setDeferring(!followsEndings && !ingress.isLimiting && toMs < scenario.durationMs);
    for (;;) {
      heap.step();
      const podMs = agenda.nextMs;
      const trafficMs = traffic.nextMs;
      if (podMs >= toMs && trafficMs >= toMs) return;
      if (podMs <= trafficMs) agenda.step();
      else traffic.step();
    }
  };
  try {
    await time.runUntil(scenario.durationMs, serveRequests);
    recording.objects = servedObjects(cluster, [...pods.byName.values()]);
    const lastMs = scenario.durationMs + scenario.world.drainTime;
    while (traffic.openRequests > 0 && clock.nowMs() < lastMs) {
      await time.runUntil(Math.min(lastMs, clock.nowMs() + DRAIN_CHECK_MS), serveRequests);
    }
    await controller?.finish();
    endAnalyzerLog(recording);
  } finally {
    pods.stop();
    traffic.close(clock.nowMs());
  }
}

function reactsToEndings(load: LoadPlan, policy: Policy): boolean {
  const { timeoutMs, retries } = load.client;
  return (
    load.arrivals.kind === 'concurrency' ||
    (load.arrivals.kind === 'rate' && load.arrivals.session !== undefined) ||
    timeoutMs !== undefined ||
    retries > 0 ||
    (pinnedRequests(load, policy) ?? 1) > 1
  );
}

const hasTimeout = (route: KubeObject) => listAt(route, 'spec', 'rules').some((_, rule) => timeoutOfRule(route, rule));

const MIB = 2 ** 20;
const STEPS_BETWEEN_LOOKS = 4096;
/** Beyond this, V8 does little but collect garbage, and soon aborts the process. */
const FULL = 0.8;
const HEAP_FLAG = /--max[-_]old[-_]space[-_]size[= ](\d+)/g;

/** V8's own figure includes the young generation, which matters only under a small cap. */
function heapLimitBytes(): number {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const capMib = Number([...flags.matchAll(HEAP_FLAG)].at(-1)?.[1]) || Infinity;
  return Math.min(capMib * MIB, getHeapStatistics().heap_size_limit);
}

function oldBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('new_'));
  return spaces.reduce((total, { space_used_size }) => total + space_used_size, 0);
}

/** Ends a run with a message before Node would abort it with none. How long a queue will grow cannot be told sooner. */
class HeapWatch {
  private readonly limitBytes = heapLimitBytes();
  private stepsLeft = STEPS_BETWEEN_LOOKS;

  constructor(
    /** Which run it is, and how it stands. */
    private readonly describe: () => string,
  ) {}

  step(): void {
    if (--this.stepsLeft === 0) this.look();
  }

  private look(): void {
    this.stepsLeft = STEPS_BETWEEN_LOOKS;
    if (oldBytes() < FULL * this.limitBytes) return;
    const limitMib = Math.round(this.limitBytes / MIB);
    throw new EnvironmentError(
      `${this.describe()}, and Node's heap of ${limitMib} MiB is nearly full; lower the load, the pods or the ` +
        `duration, or set NODE_OPTIONS=--max-old-space-size=${2 * limitMib}`,
    );
  }
}
