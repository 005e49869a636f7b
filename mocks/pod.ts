import { Frontend, type GraphSpec } from './dynamo/frontend.ts';
import { type Exposition, hasBuckets, type SeriesNames } from './exporters/exposition.ts';
import { ExtraExporter, type ExtraSeries, type SeriesChange } from './exporters/extra-series.ts';
import { SERVER_FLAVOURS, type ServerFlavourName } from './exporters/servers/flavours.ts';
import { ServerExporter } from './exporters/servers/server-exporter.ts';
import type { PodLoad } from './ingress/endpoint-picker.ts';
import { type InferenceServer, ModelServer, type ServerListener } from './server/model-server.ts';
import type { ServerProfile } from './server/profile.ts';
import { NO_BUCKETS } from './server/stats.ts';
import { type TimeSlicedGpu, TimeSlicedServer } from './server/time-slicing.ts';

export interface PodSpec {
  readonly server: ServerFlavourName;
  readonly modelName: string;
  readonly modelAliases?: readonly string[];
  readonly profile: ServerProfile;
  readonly omitMetrics?: readonly string[];
  readonly series?: readonly ExtraSeries[];
  readonly onlySeries?: SeriesNames;
  /** Makes it a Dynamo frontend. The model and the profile are then those of its workers. */
  readonly graph?: GraphSpec | undefined;
  readonly isDynamoWorker?: boolean | undefined;
}

export interface PodFaults {
  /** Steps take this many times as long, for a cause that no metric names. */
  readonly slowdown: number;
  /** The same, because heat has cut the GPUs' clocks. */
  readonly thermalSlowdown: number;
  readonly failing: boolean;
  readonly metricsLost: boolean;
  readonly metricsFrozen: boolean;
  /** How long each request waits ahead of the engine. */
  readonly delayMs?: number;
  readonly hung?: boolean;
  /** Whether a hung server has stopped answering its probes too. */
  readonly failsProbes?: boolean;
  readonly xid?: number;
  /** Of two changes to one series, the later holds. */
  readonly series?: readonly SeriesChange[];
}

export const NO_FAULTS: PodFaults = {
  slowdown: 1,
  thermalSlowdown: 1,
  failing: false,
  metricsLost: false,
  metricsFrozen: false,
};

/** A hung server's step outlasts any run, and is taken up again where it stopped. */
const HUNG_SLOWDOWN = 1e15;

const isFrozen = ({ metricsFrozen, hung = false }: PodFaults) => metricsFrozen || hung;

/** A model server with its exporter and its faults. It is the same in virtual time and behind HTTP. */
export class MockPod<Owner> {
  readonly server: InferenceServer<Owner>;
  /** The same object as `server`, where that is one. */
  readonly frontend: Frontend<Owner> | undefined;
  faults = NO_FAULTS;
  /** False from a crash until the container is back. */
  isUp = true;
  private readonly exporter: ServerExporter;
  private readonly extras: ExtraExporter;

  constructor(
    spec: PodSpec,
    listener: ServerListener<Owner>,
    nowMs: number,
    rescheduled = () => {},
    sharedGpu?: TimeSlicedGpu<Owner>,
  ) {
    const { server, modelName, profile, omitMetrics, series = [], graph, isDynamoWorker } = spec;
    this.frontend = graph && new Frontend({ ...spec, graph }, listener, nowMs, rescheduled);
    // A mirror is read under another name.
    const onlySeries = series.some(({ mirrors }) => mirrors) ? undefined : spec.onlySeries;
    const bounds = hasBuckets(onlySeries) ? SERVER_FLAVOURS[server].latencyBounds : NO_BUCKETS;
    const settings = [profile, listener, nowMs, bounds] as const;
    this.server =
      this.frontend ?? (sharedGpu ? new TimeSlicedServer(sharedGpu, ...settings) : new ModelServer(...settings));
    const { engines, kvCacheTokens, maxRunning, contextTokens, prefixCaching, memory, window, speculative } = profile;
    // Pods that differ only in their speed share one page.
    const shown = { engines, kvCacheTokens, maxRunning, contextTokens, prefixCaching, memory, window, speculative };
    const omitted = omitMetrics?.filter((family) => !series.some(({ mirrors }) => mirrors === family));
    this.exporter = new ServerExporter(server, {
      ...shown,
      modelName,
      omitMetrics: omitted,
      onlySeries,
      isDynamoWorker,
    });
    this.extras = new ExtraExporter(series, omitMetrics ?? [], nowMs);
  }

  setFaults(faults: PodFaults, nowMs: number): void {
    this.server.setSlowdown(faults.hung ? HUNG_SLOWDOWN : faults.slowdown * faults.thermalSlowdown, nowMs);
    this.server.setDelay(faults.delayMs ?? 0);
    this.server.setFailing(faults.failing);
    if (isFrozen(faults) !== isFrozen(this.faults)) this.exporter.setFrozen(isFrozen(faults), this.server.stats(nowMs));
    this.extras.change(faults.series ?? [], faults.metricsFrozen && this.faults.metricsFrozen, nowMs);
    this.faults = faults;
  }

  setUp(isUp: boolean, nowMs: number): void {
    if (!isUp) this.server.restart(nowMs);
    if (!this.isUp) this.extras.resetCounters(nowMs);
    this.isUp = isUp;
  }

  /** What an endpoint picker reads of its page. Undefined when a scrape would fail. */
  load(nowMs: number): PodLoad | undefined {
    if (!this.isUp || this.faults.metricsLost) return undefined;
    const engines = this.exporter.gauges(this.server.stats(nowMs));
    const load = { waiting: 0, cacheUse: 0 };
    for (const { waiting, kvCacheUsage } of engines) {
      load.waiting += waiting;
      load.cacheUse += kvCacheUsage / engines.length;
    }
    return load;
  }

  /** Undefined when the scrape fails. */
  scrape(nowMs: number): Exposition | undefined {
    if (!this.isUp || this.faults.metricsLost) return undefined;
    return this.extras.addTo(this.exporter.collect(this.server.stats(nowMs), nowMs), nowMs);
  }
}
