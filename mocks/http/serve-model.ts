import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { isObject, valueAt } from '../../platform/json.ts';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { processClock } from '../../platform/real-clock.ts';
import { NO_FAULTS, type PodFaults } from '../pod.ts';
import { type GpuWork, isGpuWork, NO_WORK } from '../server/stats.ts';
import { remoteWorker } from './completion-client.ts';
import { type Endpoints, HttpError, invalid, sendJson, serveWithVitals, updating } from './endpoints.ts';
import { LivePod } from './live-pod.ts';
import { type ModelApi, modelApi } from './model-api.ts';
import { CONTROL, type GpuLoad, type GraphWorker, type ModelPodConfig, type PodStatus } from './protocol.ts';
import type { ListenAddress, Listening } from './sockets.ts';

const { nowMs } = processClock;

export interface ModelOptions extends ListenAddress {
  /** The pod was told to go down, and has answered. Without it, the pod stays down in the same process. */
  readonly onCrash?: () => void;
}

export type ListeningModel = Listening & Pick<ModelApi, 'drain'>;

/** A model server for a cluster, whose faults the harness controls. */
export async function serveModel(config: ModelPodConfig, options: ModelOptions): Promise<ListeningModel> {
  const pod = new LivePod(config, processClock);
  const { inference, monitoring, drain } = modelApi(pod, config);
  const control = restoreAndControl(pod, config, options.onCrash);
  return { ...(await serveWithVitals({ ...inference, ...monitoring, ...control }, options)), drain };
}

/** Puts the pod in the state that the last process left, and gives the endpoints that change that state. */
function restoreAndControl(pod: LivePod, config: ModelPodConfig, onCrash = () => {}): Endpoints {
  const { mock } = pod;
  const { stateFile } = config;
  const restored = loadPodState(stateFile, config.status);
  let { status } = restored;
  mock.setFaults(restored.faults, nowMs());
  mock.setUp(status.isUp, nowMs());

  const work = (): GpuWork => {
    const { busyMs, tensorMs, memoryMs } = mock.server.gpuWork(nowMs());
    return {
      busyMs: restored.work.busyMs + busyMs,
      tensorMs: restored.work.tensorMs + tensorMs,
      memoryMs: restored.work.memoryMs + memoryMs,
    };
  };
  const commit = () => {
    pod.catchUp();
    if (stateFile !== undefined) savePodState(stateFile, { faults: mock.faults, status, work: work() });
  };
  return {
    ...(config.profile.timeSlices && pod.neighbours.endpoints),
    [`GET ${CONTROL.gpu}`]: (_, response) => {
      const { thermalSlowdown, xid } = mock.faults;
      sendJson(response, { work: work(), thermalSlowdown, xid } satisfies GpuLoad);
    },
    [`GET ${CONTROL.load}`]: (_, response) => sendJson(response, mock.load(nowMs()) ?? null),
    [`PUT ${CONTROL.workers}`]: updating((workers) => {
      if (!Array.isArray(workers) || !mock.frontend)
        throw new HttpError(400, 'only a frontend takes a list of workers');
      for (const role of ['decode', 'prefill'] as const) {
        const own = (workers as GraphWorker[]).filter((worker) => worker.role === role);
        const links = own.map((worker) => remoteWorker(worker, () => pod.catchUp()));
        mock.frontend.setWorkers(role, links);
      }
    }),
    [`PUT ${CONTROL.faults}`]: updating((faults) => {
      mock.setFaults(readFaults(faults), nowMs());
      commit();
    }),
    [`GET ${CONTROL.status}`]: (_, response) => void response.writeHead(status.isReady ? 200 : 503).end(),
    [`PUT ${CONTROL.status}`]: updating((body, response) => {
      status = readStatus(body);
      // A pod that is already down does not exit again, as the kubelet waits longer after each exit.
      if (mock.isUp && !status.isUp) response.once('close', onCrash);
      mock.setUp(status.isUp, nowMs());
      commit();
    }),
  };
}

/** What outlasts a model pod's process. */
interface PodState {
  readonly faults: PodFaults;
  readonly status: PodStatus;
  readonly work: GpuWork;
}

function readFaults(value: unknown): PodFaults {
  if (!isObject(value)) throw new HttpError(400, 'faults must be a JSON object');
  const demand = (field: string, isValid: boolean, expected: string) => {
    if (!isValid) throw invalid(field, expected);
  };
  for (const [field, normal] of Object.entries(NO_FAULTS)) {
    const given = value[field];
    if (typeof normal === 'boolean') demand(field, typeof given === 'boolean', 'true or false');
    else demand(field, Number.isFinite(given) && Number(given) > 0, 'a number above 0');
  }
  demand('hung', value.hung === undefined || typeof value.hung === 'boolean', 'true or false');
  demand('xid', value.xid === undefined || Number.isInteger(value.xid), 'a whole number');
  const { series = [], delayMs = 0 } = value;
  demand('delayMs', Number.isFinite(delayMs) && Number(delayMs) >= 0, 'a number from 0');
  demand('series', Array.isArray(series) && series.every(isSeriesChange), 'a list of name, labels and value');
  return value as unknown as PodFaults;
}

function isSeriesChange(change: unknown): boolean {
  return (
    isObject(change) && typeof change.name === 'string' && isObject(change.labels) && Number.isFinite(change.value)
  );
}

function readStatus(value: unknown): PodStatus {
  const [isUp, isReady] = ['isUp', 'isReady'].map((field) => valueAt(value, field));
  if (typeof isUp === 'boolean' && typeof isReady === 'boolean') return { isUp, isReady };
  throw new HttpError(400, 'isUp and isReady must each be true or false');
}

function loadPodState(file: string | undefined, first: PodStatus = { isUp: true, isReady: true }): PodState {
  if (file === undefined || !existsSync(file)) return { faults: NO_FAULTS, status: first, work: NO_WORK };
  try {
    const { faults, status, work } = JSON.parse(readFileSync(file, 'utf8'));
    if (!isGpuWork(work)) throw new Error('it lacks work');
    return { faults: readFaults(faults), status: readStatus(status), work };
  } catch (error) {
    throw new EnvironmentError(`${file}: cannot restore the pod's state: ${messageOf(error)}`);
  }
}

function savePodState(file: string, state: PodState): void {
  writeFileSync(`${file}.tmp`, JSON.stringify(state));
  renameSync(`${file}.tmp`, file);
}
