import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { messageOf } from '../../platform/problems.ts';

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

/** It has no time-outs: under overload a request may rightly wait for minutes. */
export function patientServer(listener: RequestListener): Server {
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
  return patientServer(async (request, response) => {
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

export function readJson(request: IncomingMessage): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const collect = (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) return;
      // The rest still flows, unkept, so that the client gets as far as reading the answer.
      request.off('data', collect).off('end', parse);
      chunks.length = 0;
      reject(new HttpError(413, `the body is over ${MAX_BODY_BYTES} bytes`));
    };
    const parse = () => {
      try {
        resolve(JSON.parse(Buffer.concat(chunks.splice(0)).toString()));
      } catch (error) {
        reject(new HttpError(400, `the body is not JSON: ${messageOf(error)}`));
      }
    };
    request.on('data', collect).on('end', parse).on('error', reject);
  });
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
