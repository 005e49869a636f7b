import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { SERVER_FLAVOURS } from '../exporters/flavours.ts';
import { renderExposition } from '../exporters/text-format.ts';
import type { GpuWork } from '../server/stats.ts';
import { type CompletionApi, readCompletionRequest } from './completion-request.ts';
import { serveWithVitals } from './control-server.ts';
import { type Endpoints, type Handler, HttpError, readJson, sendJson, sendMetrics } from './endpoints.ts';
import type { ListenAddress, Listening } from './listening.ts';
import { LivePod } from './live-pod.ts';
import { type GpuState, loadPodState, readFaults, savePodState } from './pod-state.ts';
import { processClock } from './process-clock.ts';
import { CONTROL, type ModelPodConfig, POD_HEADER } from './protocol.ts';

const { nowMs } = processClock;

export interface ModelOptions extends ListenAddress {
  /** The pod was told to go down, and has answered. Without it, the pod stays down in the same process. */
  readonly onCrash?: () => void;
}

export interface ListeningModel extends Listening {
  /** Refuses new requests, and resolves once those in flight have ended. */
  drain(): Promise<void>;
}

/** A model server with an OpenAI-style API and a metrics page. */
export async function serveModel(config: ModelPodConfig, options: ModelOptions): Promise<ListeningModel> {
  const { name, modelName, profile } = config;
  const flavour = SERVER_FLAVOURS[config.server];
  const pod = new LivePod(config, processClock);
  const created = Math.floor(nowMs() / 1000);
  const inFlight = new Set<ServerResponse>();
  let isDraining = false;

  const demandReady = () => {
    if (!pod.mock.isUp) throw new HttpError(503, `${name} is down`);
    if (isDraining) throw new HttpError(503, `${name} is shutting down`);
  };
  const health: Handler = (_, response) => {
    demandReady();
    response.end();
  };
  const metrics: Handler = (_, response) => {
    const exposition = pod.mock.scrape(nowMs());
    if (!exposition) throw new HttpError(503, `${name} has no metrics to give`);
    sendMetrics(response, renderExposition(exposition));
  };
  const completions =
    (api: CompletionApi): Handler =>
    async (request, response) => {
      response.setHeader(POD_HEADER, name);
      const body = await readJson(request);
      demandReady();
      pod.submit(readCompletionRequest(api, body, modelName), response);
      inFlight.add(response.once('close', () => inFlight.delete(response)));
    };
  const model = {
    id: modelName,
    object: 'model',
    created,
    owned_by: 'weighbridge',
    max_model_len: profile.contextTokens,
  };

  const endpoints: Endpoints = {
    'POST /v1/completions': completions('text'),
    'POST /v1/chat/completions': completions('chat'),
    'GET /v1/models': (_, response) => sendJson(response, { object: 'list', data: [model] }),
    'GET /health': health,
    ...(flavour.source === 'NIM' && { 'GET /v1/health/ready': health }),
    'GET /metrics': metrics,
    [`GET ${flavour.metricsPath}`]: metrics,
    ...restoreAndControl(pod, config.stateFile, options.onCrash),
  };
  return {
    ...(await serveWithVitals(endpoints, options)),
    async drain() {
      isDraining = true;
      await Promise.allSettled([...inFlight].map((response) => once(response, 'close')));
    },
  };
}

/** Puts the pod in the state that the last process left, and gives the endpoints that change that state. */
function restoreAndControl(pod: LivePod, stateFile: string | undefined, onCrash = () => {}): Endpoints {
  const { mock } = pod;
  const restored = loadPodState(stateFile);
  mock.setFaults(restored.faults, nowMs());
  mock.setUp(restored.isUp, nowMs());

  const work = (): GpuWork => {
    const { busyMs, tensorMs, memoryMs } = mock.server.gpuWork(nowMs());
    return {
      busyMs: restored.work.busyMs + busyMs,
      tensorMs: restored.work.tensorMs + tensorMs,
      memoryMs: restored.work.memoryMs + memoryMs,
    };
  };
  const commit = (response: ServerResponse) => {
    pod.catchUp();
    if (stateFile !== undefined) savePodState(stateFile, { faults: mock.faults, isUp: mock.isUp, work: work() });
    response.writeHead(204).end();
  };
  return {
    [`GET ${CONTROL.gpu}`]: (_, response) => {
      const { thermalSlowdown, xid } = mock.faults;
      sendJson(response, { work: work(), thermalSlowdown, xid } satisfies GpuState);
    },
    [`PUT ${CONTROL.faults}`]: async (request, response) => {
      mock.setFaults(readFaults(await readJson(request)), nowMs());
      commit(response);
    },
    [`PUT ${CONTROL.up}`]: async (request, response) => {
      const isUp = await readJson(request);
      if (typeof isUp !== 'boolean') throw new HttpError(400, 'the body must be true or false');
      // A pod that is already down does not exit again, as the kubelet waits longer after each exit.
      if (mock.isUp && !isUp) response.once('close', onCrash);
      mock.setUp(isUp, nowMs());
      commit(response);
    },
  };
}
