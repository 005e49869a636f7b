import type { Exposition } from './exporters/exporter.ts';
import type { ServerFlavourName } from './exporters/flavours.ts';
import { ServerExporter } from './exporters/server-exporter.ts';
import { ModelServer, type ServerListener } from './server/model-server.ts';
import type { ServerProfile } from './server/profile.ts';

export interface PodSpec {
  readonly server: ServerFlavourName;
  readonly modelName: string;
  readonly profile: ServerProfile;
  readonly omitMetrics?: readonly string[];
}

export interface PodFaults {
  /** Steps take this many times as long, for a cause that no metric names. */
  readonly slowdown: number;
  /** The same, because heat has cut the GPUs' clocks. */
  readonly thermalSlowdown: number;
  readonly failing: boolean;
  readonly metricsLost: boolean;
  readonly metricsFrozen: boolean;
  readonly xid?: number;
}

export const NO_FAULTS: PodFaults = {
  slowdown: 1,
  thermalSlowdown: 1,
  failing: false,
  metricsLost: false,
  metricsFrozen: false,
};

/** A model server with its exporter and its faults. It is the same in virtual time and behind HTTP. */
export class MockPod<Owner> {
  readonly server: ModelServer<Owner>;
  faults = NO_FAULTS;
  /** False from a crash until the container is back. */
  isUp = true;
  private readonly exporter: ServerExporter;

  constructor({ server, modelName, profile, omitMetrics }: PodSpec, listener: ServerListener<Owner>, nowMs: number) {
    this.server = new ModelServer(profile, listener, nowMs);
    const { engines, kvCacheTokens, maxRunning, contextTokens } = profile;
    const facts = { modelName, engines, kvCacheTokens, maxRunning, contextTokens, omitMetrics };
    this.exporter = new ServerExporter(server, facts);
  }

  setFaults(faults: PodFaults, nowMs: number): void {
    this.server.setSlowdown(faults.slowdown * faults.thermalSlowdown, nowMs);
    this.server.setFailing(faults.failing);
    if (faults.metricsFrozen !== this.faults.metricsFrozen) {
      this.exporter.setFrozen(faults.metricsFrozen, this.server.stats(nowMs));
    }
    this.faults = faults;
  }

  setUp(isUp: boolean, nowMs: number): void {
    if (!isUp) this.server.restart(nowMs);
    this.isUp = isUp;
  }

  /** Undefined when the scrape fails. */
  scrape(nowMs: number): Exposition | undefined {
    return this.isUp && !this.faults.metricsLost ? this.exporter.collect(this.server.stats(nowMs), nowMs) : undefined;
  }
}
