import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import { listAt } from '../../platform/json.ts';
import { messageOf } from '../../platform/problems.ts';
import { readBody, sendJson } from '../http/endpoints.ts';
import { listen } from '../http/sockets.ts';
import {
  type Answer,
  ApiParameters,
  BadData,
  instantQuery,
  labelNames,
  labelValues,
  listSeries,
  rangeQuery,
} from './api-answers.ts';
import type { Prometheus } from './prometheus.ts';
import { PromqlError } from './promql/error.ts';

const HOST = '127.0.0.1';
/** For the body, and also for the headers, which hold the query of a GET. */
const MAX_REQUEST_BYTES = 2 ** 20;
const BUILD = { version: '3.0.0', revision: '', branch: '', buildUser: 'weighbridge', buildDate: '', goVersion: '' };

export interface PrometheusApiOptions {
  readonly prometheus: Prometheus;
  nowMs(): number;
  isUp(): boolean;
  /** Judges the basic authentication of each request. One that has none has an empty name and password. */
  accepts?(username: string, password: string): boolean;
  /** Told of each instant or range query. */
  asked?(query: string, outcome: { isEmpty: boolean; error?: string }): void;
}

interface Endpoint {
  readonly methods: readonly string[];
  /** Text is sent as it is. */
  answer(parameters: ApiParameters): Answer | string;
}

/** Serves the reading half of Prometheus's HTTP API on a free local port. */
export async function servePrometheus(options: PrometheusApiOptions): Promise<{ url: string; close(): Promise<void> }> {
  const server = createServer({ noDelay: true, maxHeaderSize: MAX_REQUEST_BYTES }, (request, response) => {
    respond(options, request, response).catch((error) => sendFailure(response, error));
  });
  const { port, close } = await listen(server, { host: HOST, port: 0 });
  return { url: `http://${HOST}:${port}`, close };
}

async function respond(options: PrometheusApiOptions, request: IncomingMessage, response: ServerResponse) {
  if (!options.isUp()) return void request.socket.destroy();
  response.setHeader('date', new Date(options.nowMs()).toUTCString());
  if (!isAuthorized(options, request))
    return sendText(response.setHeader('www-authenticate', 'Basic'), 401, 'Unauthorized');
  const [, path = '', search = ''] = /^([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
  // An endpoint that ends in a slash gives a doubled one. Prometheus redirects, which comes to the same.
  const endpoint = endpointAt(path.replace(/\/{2,}/g, '/'), options);
  if (!endpoint) return sendText(response, 404, '404 page not found');
  if (!endpoint.methods.includes(request.method ?? '')) {
    return sendText(response.setHeader('allow', endpoint.methods.join(', ')), 405, 'Method Not Allowed');
  }
  // Of two parameters with one name the first counts, so the body wins.
  const answer = endpoint.answer(new ApiParameters(new URLSearchParams(`${await readForm(request)}&${search}`)));
  if (typeof answer === 'string') sendText(response, 200, answer);
  else sendJson(response, { status: 'success', ...answer });
}

/** Such as 0 / 0 gives. A script learns as little from it as from no series. */
const isNaNSample = (sample: unknown) => listAt(sample, 'value')[1] === 'NaN';

function endpointAt(path: string, options: PrometheusApiOptions): Endpoint | undefined {
  const { prometheus } = options;
  const reading = (answer: Endpoint['answer']) => ({ methods: ['GET', 'POST'], answer });
  const querying = (answer: (parameters: ApiParameters) => Answer) =>
    reading((parameters) => {
      const query = parameters.text('query');
      try {
        const answered = answer(parameters);
        options.asked?.(query, { isEmpty: listAt(answered.data, 'result').every(isNaNSample) });
        return answered;
      } catch (error) {
        options.asked?.(query, { isEmpty: true, error: messageOf(error) });
        throw error;
      }
    });
  const endpoints = new Map<string, Endpoint>([
    ['/-/healthy', { methods: ['GET', 'HEAD'], answer: () => 'Prometheus Server is Healthy.' }],
    ['/-/ready', { methods: ['GET', 'HEAD'], answer: () => 'Prometheus Server is Ready.' }],
    ['/api/v1/status/buildinfo', { methods: ['GET'], answer: () => ({ data: BUILD }) }],
    ['/api/v1/query', querying((parameters) => instantQuery(prometheus, parameters, Math.floor(options.nowMs())))],
    ['/api/v1/query_range', querying((parameters) => rangeQuery(prometheus, parameters))],
    ['/api/v1/series', reading((parameters) => listSeries(prometheus, parameters))],
    ['/api/v1/labels', reading((parameters) => labelNames(prometheus, parameters))],
  ]);
  const [, name] = /^\/api\/v1\/label\/([^/]+)\/values$/.exec(path) ?? [];
  if (name === undefined) return endpoints.get(path);
  return reading((parameters) => labelValues(prometheus, parameters, percentDecode(name)));
}

function isAuthorized(options: PrometheusApiOptions, { headers }: IncomingMessage): boolean {
  if (!options.accepts) return true;
  const [, encoded = ''] = /^basic (.*)$/i.exec(headers.authorization ?? '') ?? [];
  const [, username = '', password = ''] = /^([^:]*):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
  return options.accepts(username, password);
}

/** Like Prometheus, it passes over a body that is no form, such as JSON. */
async function readForm(request: IncomingMessage): Promise<string> {
  const isForm = /^application\/x-www-form-urlencoded\s*(;|$)/i.test(request.headers['content-type'] ?? '');
  if (request.method !== 'POST' || !isForm) return '';
  const form = await readBody(request, MAX_REQUEST_BYTES);
  if (form === undefined) throw new BadData(`the body is over ${MAX_REQUEST_BYTES} bytes`);
  return form;
}

function sendText(response: ServerResponse, status: number, line: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${line}\n`);
}

function sendFailure(response: ServerResponse, error: unknown): void {
  const send = (status: number, errorType: string) =>
    sendJson(response, { status: 'error', errorType, error: messageOf(error) }, status);
  if (error instanceof BadData) send(400, 'bad_data');
  else if (error instanceof PromqlError) send(422, 'execution');
  else send(500, 'internal');
}
