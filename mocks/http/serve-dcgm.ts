import { Agent } from 'node:http';
import { isObject, listAt, textAt, valueAt } from '../../platform/json.ts';
import { processClock } from '../../platform/real-clock.ts';
import { DcgmExporter } from '../exporters/dcgm-exporter.ts';
import { renderExposition } from '../exporters/exposition.ts';
import type { GpuState } from '../exporters/gpu-board.ts';
import type { GpuSpec } from '../server/gpus.ts';
import { isGpuWork, NO_WORK } from '../server/stats.ts';
import { askJson, type Endpoints, HttpError, sendMetrics, serveWithVitals, updating } from './endpoints.ts';
import { CONTROL, type DcgmConfig, type GpuLoad, type GpuTenant } from './protocol.ts';
import type { ListenAddress, Listening } from './sockets.ts';

const ASK_TIMEOUT_MS = 500;
const IDLE: GpuLoad = { work: NO_WORK, thermalSlowdown: 1 };

/** A dcgm-exporter in real time. It learns what the GPUs do by asking the model pods that hold them. */
export class LiveDcgm {
  readonly endpoints: Endpoints = {
    'GET /health': (_, response) => void response.end(),
    'GET /metrics': (_, response) => sendMetrics(response, renderExposition(this.exporter.collect())),
  };
  private readonly exporter: DcgmExporter;
  private readonly agent = new Agent({ keepAlive: true });
  private tenants: readonly GpuTenant[] = [];
  private states = new Map<string, GpuLoad>();
  private cancelSample: (() => void) | undefined;

  /** No pod holds the `freeGpus`. They take the first indexes. */
  constructor(
    private readonly config: DcgmConfig,
    private readonly freeGpus: readonly GpuSpec[] = [],
  ) {
    this.exporter = new DcgmExporter(config);
  }

  /** Sampling begins as soon as there is a GPU to show. */
  async setTenants(tenants: readonly GpuTenant[]): Promise<void> {
    this.tenants = tenants;
    const hasGpus = tenants.length + this.freeGpus.length > 0;
    if (this.cancelSample === undefined && hasGpus) await this.sample(processClock.nowMs());
  }

  /** The same server, whose `close` also ends the sampling. */
  endingWith({ port, close }: Listening): Listening {
    return {
      port,
      close: () => {
        this.cancelSample?.();
        this.agent.destroy();
        return close();
      },
    };
  }

  private async sample(dueMs: number): Promise<void> {
    const { intervalMs } = this.config;
    const nowMs = processClock.nowMs();
    // Intervals that a stalled process has missed are skipped.
    const nextMs = dueMs + intervalMs * (1 + Math.floor((nowMs - dueMs) / intervalMs));
    this.cancelSample = processClock.at(nextMs, () => this.sample(nextMs));
    const answers = await Promise.all(
      this.tenants.map(async (tenant) => ({ tenant, state: await this.stateOf(tenant) })),
    );
    this.states = new Map(answers.map(({ tenant, state }) => [idOf(tenant), state]));
    this.exporter.sample(nowMs, [
      ...this.freeGpus.map((spec, index) => ({ ...IDLE, spec, index, workloads: [] })),
      ...answers.flatMap(({ tenant, state }) => readingsOf(tenant, state)),
    ]);
  }

  /** A pod that does not answer has done no more work. */
  private async stateOf(tenant: GpuTenant): Promise<GpuLoad> {
    const timeoutMs = Math.ceil(Math.min(ASK_TIMEOUT_MS, this.config.intervalMs / 2));
    const state = await askJson(tenant.endpoint, CONTROL.gpu, timeoutMs, this.agent).catch(() => undefined);
    return isGpuWork(valueAt(state, 'work')) ? (state as GpuLoad) : (this.states.get(idOf(tenant)) ?? IDLE);
  }
}

const idOf = ({ namespace, pod }: GpuTenant) => `${namespace}/${pod}`;

function readingsOf({ pod, namespace, gpus, ...gpu }: GpuTenant, state: GpuLoad): GpuState[] {
  return gpus.map((index) => ({ ...gpu, ...state, index, workloads: [{ pod, namespace, container: 'server' }] }));
}

/** One node's dcgm-exporter for a cluster. The harness tells it which pods hold its GPUs. */
export async function serveDcgm(config: DcgmConfig, address: ListenAddress): Promise<Listening> {
  const dcgm = new LiveDcgm(config);
  const control = { [`PUT ${CONTROL.tenants}`]: updating((tenants) => dcgm.setTenants(readTenants(tenants))) };
  return dcgm.endingWith(await serveWithVitals({ ...dcgm.endpoints, ...control }, address));
}

function readTenants(value: unknown): GpuTenant[] {
  if (!Array.isArray(value)) throw new HttpError(400, 'the body must be a list of tenants');
  for (const [index, tenant] of value.entries()) {
    const gpus = listAt(tenant, 'gpus');
    const validity = {
      pod: textAt(tenant, 'pod'),
      namespace: textAt(tenant, 'namespace'),
      endpoint: /^[^\s/]+:\d+$/.test(textAt(tenant, 'endpoint') ?? ''),
      spec: isObject(tenant) && textAt(tenant.spec, 'productName'),
      gpus: gpus.length > 0 && gpus.every(Number.isInteger),
    };
    const [field] = Object.entries(validity).find(([, isValid]) => !isValid) ?? [];
    if (field) throw new HttpError(400, `tenant ${index} has no valid ${field}`, `[${index}].${field}`);
  }
  return value;
}
