import { textAt, valueAt } from '../../platform/json.ts';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { processClock } from '../../platform/real-clock.ts';
import type { DcgmOptions } from '../exporters/dcgm-exporter.ts';
import { renderExposition } from '../exporters/exposition.ts';
import { GPUS, type GpuSpec } from '../server/gpus.ts';
import { askJson, type Endpoints, endpointServer, sendJson } from './endpoints.ts';
import { HttpMeter } from './http-meter.ts';
import { LivePod } from './live-pod.ts';
import { modelApi } from './model-api.ts';
import { CONTROL, type GpuHolding, type GpuLoad, type GpuTenant, type ModelPodConfig } from './protocol.ts';
import { LiveDcgm } from './serve-dcgm.ts';
import { type Listening, listen } from './sockets.ts';

// Mocks for other people's tools. They serve this machine alone, and have no path that changes their state.
export const LOOPBACK = '127.0.0.1';

const FOLLOW_TIMEOUT_MS = 5000;
const MAX_FOLLOWED_GPUS = 1024;

export interface StandaloneDcgm extends Partial<DcgmOptions> {
  readonly intervalMs: number;
  readonly freeGpus: readonly GpuSpec[];
  /** The ports of standalone model servers, whose GPUs it shows. */
  readonly followedPorts: readonly number[];
}

export function serveStandaloneModel(
  spec: Omit<ModelPodConfig, 'flushMs' | 'stateFile'>,
  holding: GpuHolding,
  port: number,
): Promise<Listening> {
  const config = { ...spec, flushMs: 0 };
  const pod = new LivePod(config, processClock);
  const meter = new HttpMeter();
  const { inference, monitoring } = modelApi(pod, config, (page) => renderExposition(meter.addTo(page)));
  const endpoints: Endpoints = {
    ...meter.watch(inference),
    ...monitoring,
    [`GET ${CONTROL.holding}`]: (_, response) => sendJson(response, holding),
    [`GET ${CONTROL.gpu}`]: (_, response) => {
      const work = pod.mock.server.gpuWork(processClock.nowMs());
      sendJson(response, { work, thermalSlowdown: 1 } satisfies GpuLoad);
    },
  };
  return listenOnLoopback(endpoints, port);
}

export async function serveStandaloneDcgm(options: StandaloneDcgm, port: number): Promise<Listening> {
  const { intervalMs, freeGpus, followedPorts, clockEvents, names = 'classic' } = options;
  const tenants: GpuTenant[] = [];
  let nextIndex = freeGpus.length;
  for (const followedPort of followedPorts) {
    const endpoint = `${LOOPBACK}:${followedPort}`;
    const { spec, count } = await askHolding(endpoint);
    const gpus = Array.from({ length: count }, () => nextIndex++);
    tenants.push({ pod: `mock-${followedPort}`, namespace: 'default', endpoint, spec, gpus });
  }
  const dcgm = new LiveDcgm({ hostname: 'mock-node', names, clockEvents, intervalMs }, freeGpus);
  const listening = dcgm.endingWith(await listenOnLoopback(dcgm.endpoints, port));
  await dcgm.setTenants(tenants);
  return listening;
}

async function askHolding(endpoint: string): Promise<{ spec: GpuSpec; count: number }> {
  const refusal = (cause: string) => new EnvironmentError(`cannot follow http://${endpoint}: ${cause}`);
  const holding = await askJson(endpoint, CONTROL.holding, FOLLOW_TIMEOUT_MS).catch((error) => {
    if (!(error instanceof SyntaxError)) throw refusal(`it does not answer (${messageOf(error)})`);
  });
  const spec = Object.entries(GPUS).find(([name]) => name === textAt(holding, 'gpu'))?.[1];
  const count = Number(valueAt(holding, 'gpusPerPod'));
  if (spec && Number.isInteger(count) && count >= 1 && count <= MAX_FOLLOWED_GPUS) return { spec, count };
  throw refusal('it is not a model server of "weighbridge mock"');
}

function listenOnLoopback(endpoints: Endpoints, port: number): Promise<Listening> {
  return listen(endpointServer(endpoints), { host: LOOPBACK, port }).catch((error) => {
    const cause = error.code === 'EADDRINUSE' ? 'the port is taken; --port 0 picks a free one' : messageOf(error);
    throw new EnvironmentError(`cannot listen on ${LOOPBACK}:${port}: ${cause}`);
  });
}
