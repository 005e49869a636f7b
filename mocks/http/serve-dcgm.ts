import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { json } from 'node:stream/consumers';
import { isObject, listAt, textAt, valueAt } from '../../platform/json.ts';
import { DcgmExporter, type GpuReading } from '../exporters/dcgm-exporter.ts';
import { renderExposition } from '../exporters/text-format.ts';
import { serveWithVitals } from './control-server.ts';
import { type Endpoints, HttpError, readJson, sendMetrics } from './endpoints.ts';
import type { ListenAddress, Listening } from './listening.ts';
import { type GpuState, isGpuWork, NO_WORK } from './pod-state.ts';
import { processClock } from './process-clock.ts';
import { CONTROL, type DcgmConfig, type GpuTenant } from './protocol.ts';

const ASK_TIMEOUT_MS = 500;
const UNHEARD: GpuState = { work: NO_WORK, thermalSlowdown: 1 };

/** One node's dcgm-exporter. It learns what the GPUs do by asking the model pods that hold them. */
export async function serveDcgm(config: DcgmConfig, address: ListenAddress): Promise<Listening> {
  const exporter = new DcgmExporter(config);
  const agent = new Agent({ keepAlive: true });
  const timeoutMs = Math.ceil(Math.min(ASK_TIMEOUT_MS, config.intervalMs / 2));
  let tenants: readonly GpuTenant[] = [];
  let states = new Map<string, GpuState>();
  let cancelSample: (() => void) | undefined;

  const sample = async (dueMs: number) => {
    const nowMs = processClock.nowMs();
    // Intervals that a stalled process has missed are skipped.
    const nextMs = dueMs + config.intervalMs * (1 + Math.floor((nowMs - dueMs) / config.intervalMs));
    cancelSample = processClock.at(nextMs, () => sample(nextMs));
    const answers = await Promise.all(
      tenants.map(async (tenant) => {
        const state = await askGpuState(tenant, agent, timeoutMs).catch(() => states.get(idOf(tenant)) ?? UNHEARD);
        return { tenant, state };
      }),
    );
    states = new Map(answers.map(({ tenant, state }) => [idOf(tenant), state]));
    exporter.sample(
      nowMs,
      answers.flatMap(({ tenant, state }) => readingsOf(tenant, state)),
    );
  };

  const endpoints: Endpoints = {
    'GET /health': (_, response) => void response.end(),
    'GET /metrics': (_, response) => sendMetrics(response, renderExposition(exporter.collect())),
    [`PUT ${CONTROL.tenants}`]: async (request, response) => {
      tenants = readTenants(await readJson(request));
      if (cancelSample === undefined && tenants.length > 0) await sample(processClock.nowMs());
      response.writeHead(204).end();
    },
  };
  const { port, close } = await serveWithVitals(endpoints, address);
  return {
    port,
    close() {
      cancelSample?.();
      agent.destroy();
      return close();
    },
  };
}

const idOf = ({ namespace, pod }: GpuTenant) => `${namespace}/${pod}`;

async function askGpuState({ endpoint }: GpuTenant, agent: Agent, timeoutMs: number): Promise<GpuState> {
  const request = get(`http://${endpoint}${CONTROL.gpu}`, { agent, signal: AbortSignal.timeout(timeoutMs) });
  // An error after the headers also breaks the body, and is met there.
  const [response] = await once(
    request.on('error', () => {}),
    'response',
  );
  const state = await json(response);
  if (!isGpuWork(valueAt(state, 'work'))) throw new Error(`${endpoint} is not a model pod`);
  return state as GpuState;
}

function readingsOf({ pod, namespace, gpus, ...gpu }: GpuTenant, state: GpuState): GpuReading[] {
  return gpus.map((index) => ({ ...gpu, ...state, index, workloads: [{ pod, namespace, container: 'server' }] }));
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
