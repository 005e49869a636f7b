import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { json } from 'node:stream/consumers';
import { valueAt } from '../../platform/json.ts';
import { DcgmExporter } from '../exporters/dcgm-exporter.ts';
import type { GpuState } from '../exporters/gpu-board.ts';
import { renderExposition } from '../exporters/text-format.ts';
import type { GpuSpec } from '../server/gpus.ts';
import { type Endpoints, sendMetrics } from './endpoints.ts';
import type { Listening } from './listening.ts';
import { type GpuLoad, isGpuWork, NO_WORK } from './pod-state.ts';
import { processClock } from './process-clock.ts';
import { CONTROL, type DcgmConfig, type GpuTenant } from './protocol.ts';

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

/** It follows no redirect and uses no proxy, so `endpoint` is all that it dials. */
export async function askJson(
  endpoint: string,
  path: string,
  timeoutMs: number,
  agent = new Agent(),
): Promise<unknown> {
  const request = get(`http://${endpoint}${path}`, { agent, signal: AbortSignal.timeout(timeoutMs) });
  // An error after the headers also breaks the body, and is met there.
  const [response] = await once(
    request.on('error', () => {}),
    'response',
  );
  return json(response);
}

const idOf = ({ namespace, pod }: GpuTenant) => `${namespace}/${pod}`;

function readingsOf({ pod, namespace, gpus, ...gpu }: GpuTenant, state: GpuLoad): GpuState[] {
  return gpus.map((index) => ({ ...gpu, ...state, index, workloads: [{ pod, namespace, container: 'server' }] }));
}
