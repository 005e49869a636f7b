import { once } from 'node:events';
import {
  Agent,
  createServer,
  get,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { Socket } from 'node:net';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../platform/problems.ts';
import { steadyNowMs } from '../../platform/real-clock.ts';
import { CONTROL, type Vitals } from './protocol.ts';
import { type ListenAddress, type Listening, listen } from './sockets.ts';

/** Room for a million token ids. */
export const MAX_BODY_BYTES = 8 * 2 ** 20;

export type Handler = (request: IncomingMessage, response: ServerResponse) => void | Promise<void>;

/** Keyed by method and path, such as `GET /health`. */
export type Endpoints = Readonly<Record<string, Handler>>;

/** A handler throws it to answer with this status. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly field: string | null = null,
  ) {
    super(message);
  }
}

export const invalid = (field: string, expected: string) => new HttpError(400, `${field} must be ${expected}`, field);

/** It has no time-outs: under overload a request may rightly wait for minutes. */
export function untimedServer(listener: RequestListener): Server {
  const options = { noDelay: true, requestTimeout: 0, headersTimeout: 0, keepAliveTimeout: 0 };
  return createServer(options, (request, response) => {
    if (!response.socket) closeWith(request.socket, response);
    listener(request, response);
  });
}

/** A pipelined request's answer waits for its turn at the socket, and Node does not tell it of a hang-up until then. */
function closeWith(socket: Socket, response: ServerResponse): void {
  const close = () => response.emit('close');
  socket.setMaxListeners(0).once('close', close);
  response.once('socket', () => socket.off('close', close));
}

export function endpointServer(endpoints: Endpoints): Server {
  return untimedServer(async (request, response) => {
    const [path] = (request.url ?? '').split('?', 1);
    try {
      const handler = endpoints[`${request.method} ${path}`];
      if (handler) return await handler(request, response);
      const methods = Object.keys(endpoints).flatMap((key) => (key.endsWith(` ${path}`) ? key.split(' ', 1) : []));
      if (methods.length === 0) throw new HttpError(404, `nothing is served at ${path}`);
      response.setHeader('allow', methods);
      throw new HttpError(405, `${path} takes ${methods.join(' or ')}, not ${request.method}`);
    } catch (error) {
      sendError(response, error instanceof HttpError ? error : new HttpError(500, messageOf(error)));
    }
  });
}

/** Undefined as soon as it is too long. The rest still flows, unkept, so that the client gets as far as reading the answer. */
export function readBody(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const collect = (chunk: Buffer) => {
      bytes += chunk.length;
      chunks.push(chunk);
      if (bytes <= maxBytes) return;
      chunks.length = 0;
      resolve(undefined);
    };
    request.on('data', collect).on('error', reject);
    request.on('end', () => resolve(Buffer.concat(chunks.splice(0)).toString()));
  });
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const body = await readBody(request, MAX_BODY_BYTES);
  if (body === undefined) throw new HttpError(413, `the body is over ${MAX_BODY_BYTES} bytes`);
  try {
    return JSON.parse(body);
  } catch (error) {
    throw new HttpError(400, `the body is not JSON: ${messageOf(error)}`);
  }
}

/** For a PUT of JSON, whose answer has no body. */
export function updating(update: (body: unknown, response: ServerResponse) => unknown): Handler {
  return async (request, response) => {
    await update(await readJson(request), response);
    response.writeHead(204).end();
  };
}

export function sendJson(response: ServerResponse, value: unknown, status = 200): void {
  send(response, status, 'application/json', JSON.stringify(value));
}

export function sendMetrics(response: ServerResponse, page: string): void {
  send(response, 200, 'text/plain; version=0.0.4; charset=utf-8', page);
}

/** In the shape of OpenAI's errors. Once an answer has begun, all that can be done is to break it off. */
export function sendError(response: ServerResponse, { status, message, field }: HttpError): void {
  const type = status >= 500 ? 'server_error' : status === 429 ? 'rate_limit_error' : 'invalid_request_error';
  if (response.headersSent) response.destroy();
  else sendJson(response, { error: { message, type, param: field, code: null } }, status);
}

function send(response: ServerResponse, status: number, contentType: string, body: string): void {
  // Unlike a header given to writeHead alone, this one can be read back.
  response.setHeader('content-length', Buffer.byteLength(body));
  response.writeHead(status, { 'content-type': contentType }).end(body);
}

/** Coarse, because every mock of a cluster wakes this often. */
const LAG_RESOLUTION_MS = 100;

const lagMsOf = (intervalNanoseconds: number) => Math.max(0, intervalNanoseconds / 1e6 - LAG_RESOLUTION_MS);

/** Serves `endpoints`, and the process's vitals beside them. */
export async function serveWithVitals(endpoints: Endpoints, address: ListenAddress): Promise<Listening> {
  const intervals = monitorEventLoopDelay({ resolution: LAG_RESOLUTION_MS });
  const server = endpointServer({
    ...endpoints,
    [`GET ${CONTROL.vitals}`]: (_, response) => {
      const lagMs = { p99: lagMsOf(intervals.percentile(99)), max: lagMsOf(intervals.max) };
      intervals.reset();
      sendJson(response, { nowMs: steadyNowMs(), lagMs } satisfies Vitals);
    },
  });
  server.once('listening', () => intervals.enable()).once('close', () => intervals.disable());
  return listen(server, address);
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
