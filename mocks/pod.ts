import type { Exposition } from './exporters/exporter.ts';
import { ExtraExporter, type ExtraSeries, type SeriesChange } from './exporters/extra-series.ts';
import { SERVER_FLAVOURS, type ServerFlavourName } from './exporters/servers/flavours.ts';
import { ServerExporter } from './exporters/servers/server-exporter.ts';
import { ModelServer, type ServerListener } from './server/model-server.ts';
import type { ServerProfile } from './server/profile.ts';

export interface PodSpec {
  readonly server: ServerFlavourName;
  readonly modelName: string;
  readonly profile: ServerProfile;
  readonly omitMetrics?: readonly string[];
  readonly series?: readonly ExtraSeries[];
}

export interface PodFaults {
  /** Steps take this many times as long, for a cause that no metric names. */
  readonly slowdown: number;
  /** The same, because heat has cut the GPUs' clocks. */
  readonly thermalSlowdown: number;
  readonly failing: boolean;
  readonly metricsLost: boolean;
  readonly metricsFrozen: boolean;
  readonly hung?: boolean;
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
  readonly server: ModelServer<Owner>;
  faults = NO_FAULTS;
  /** False from a crash until the container is back. */
  isUp = true;
  private readonly exporter: ServerExporter;
  private readonly extras: ExtraExporter;

  constructor(
    { server, modelName, profile, omitMetrics, series = [] }: PodSpec,
    listener: ServerListener<Owner>,
    nowMs: number,
  ) {
    this.server = new ModelServer(profile, listener, nowMs, SERVER_FLAVOURS[server].latencyBounds);
    const { engines, kvCacheTokens, maxRunning, contextTokens, prefixCaching, memory, window } = profile;
    const facts = {
      modelName,
      engines,
      kvCacheTokens,
      maxRunning,
      contextTokens,
      prefixCaching,
      memory,
      window,
      omitMetrics,
    };
    this.exporter = new ServerExporter(server, facts);
    this.extras = new ExtraExporter(series, nowMs);
  }

  setFaults(faults: PodFaults, nowMs: number): void {
    this.server.setSlowdown(faults.hung ? HUNG_SLOWDOWN : faults.slowdown * faults.thermalSlowdown, nowMs);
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

  /** Undefined when the scrape fails. */
  scrape(nowMs: number): Exposition | undefined {
    if (!this.isUp || this.faults.metricsLost) return undefined;
    return this.extras.appendTo(this.exporter.collect(this.server.stats(nowMs), nowMs), nowMs);
  }
}
