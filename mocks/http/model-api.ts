import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { processClock } from '../../platform/real-clock.ts';
import { renderExposition } from '../exporters/exposition.ts';
import { SERVER_FLAVOURS } from '../exporters/servers/flavours.ts';
import { type CompletionApi, readCompletionRequest } from './completion-request.ts';
import { type Endpoints, type Handler, HttpError, readJson, sendJson, sendMetrics } from './endpoints.ts';
import type { LivePod } from './live-pod.ts';
import { type ModelPodConfig, POD_HEADER } from './protocol.ts';

const { nowMs } = processClock;

/** What a real model server has too. */
export interface ModelApi {
  /** In OpenAI's style. */
  readonly inference: Endpoints;
  /** Health and metrics. */
  readonly monitoring: Endpoints;
  /** Refuses new requests, and resolves once those in flight have ended or `drainMs` has passed. */
  drain(): Promise<void>;
}

export function modelApi(pod: LivePod, config: ModelPodConfig, render = renderExposition): ModelApi {
  const { name, modelName, modelAliases = [], profile } = config;
  const flavour = SERVER_FLAVOURS[config.server];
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
    sendMetrics(response, render(exposition));
  };
  const completions =
    (api: CompletionApi): Handler =>
    async (request, response) => {
      response.setHeader(POD_HEADER, name);
      const body = await readJson(request);
      if (request.socket.destroyed) return;
      demandReady();
      pod.submit(readCompletionRequest(api, body, [modelName, ...modelAliases], pod.mostTokens), response);
      inFlight.add(response.once('close', () => inFlight.delete(response)));
    };
  const model = {
    id: modelName,
    object: 'model',
    created,
    owned_by: 'weighbridge',
    max_model_len: profile.contextTokens,
  };

  return {
    inference: {
      'POST /v1/completions': completions('text'),
      'POST /v1/chat/completions': completions('chat'),
      'GET /v1/models': (_, response) => sendJson(response, { object: 'list', data: [model] }),
    },
    monitoring: {
      'GET /health': health,
      ...(flavour.source === 'NIM' && { 'GET /v1/health/ready': health }),
      'GET /metrics': metrics,
      [`GET ${flavour.metricsPath}`]: metrics,
    },
    async drain() {
      isDraining = true;
      const signal = config.drainMs === undefined ? undefined : AbortSignal.timeout(config.drainMs);
      await Promise.allSettled([...inFlight].map((response) => once(response, 'close', { signal })));
    },
  };
}
