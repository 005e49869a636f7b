import {
  Agent,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { NetConnectOpts, TcpNetConnectOpts } from 'node:net';
import { type Member, nameOf } from '../../platform/members.ts';
import { messageOf } from '../../platform/problems.ts';
import { processClock } from '../../platform/real-clock.ts';
import type { Pool } from '../ingress/pool.ts';
import { readCompletionRequest } from './completion-request.ts';
import { HttpError, readJson, sendError, untimedServer } from './endpoints.ts';
import { POD_HEADER } from './protocol.ts';
import { dial } from './sockets.ts';

export const CONNECT_TIMEOUT_MS = 1000;
const IDLE_CONNECTIONS_PER_MEMBER = 1024;
const HOP_BY_HOP = new Set(['connection', 'keep-alive', 'proxy-connection', 'te', 'upgrade', 'expect']);

class UpstreamAgent extends Agent {
  override createConnection(options: NetConnectOpts) {
    const { host, port } = options as Required<TcpNetConnectOpts>;
    return dial(host, port, CONNECT_TIMEOUT_MS);
  }
}

/** An HTTP proxy that picks a member for each request. */
export function requestProxy(pool: Pool, upstreamPort: number): Server {
  const agent = new UpstreamAgent({ keepAlive: true, maxFreeSockets: IDLE_CONNECTIONS_PER_MEMBER });
  const pass = (incoming: IncomingMessage, response: ServerResponse, body?: unknown) => {
    const api = incoming.url?.includes('/chat/') ? 'chat' : 'text';
    const first = body === undefined ? undefined : readCompletionRequest(api, body).answers[0];
    const upstream = pool.connect(first, processClock.nowMs());
    if (upstream === 'over-limit') return sendError(response, new HttpError(429, 'the route is at its limit'));
    if (upstream === 'no-member') return sendError(response, new HttpError(500, 'the route has no usable member'));
    const target = { member: upstream.member, port: upstreamPort, agent };
    forward(incoming, response, target, body === undefined ? undefined : JSON.stringify(body), () =>
      pool.disconnect(upstream),
    );
  };
  const server = untimedServer((incoming, response) => {
    if (!pool.needsRequests || incoming.method !== 'POST') return pass(incoming, response);
    readJson(incoming)
      .then((body) => incoming.socket.destroyed || pass(incoming, response, body))
      .catch((error) => sendError(response, error instanceof HttpError ? error : new HttpError(400, messageOf(error))));
  });
  return server.once('close', () => agent.destroy());
}

function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  { member, port, agent }: { member: Member; port: number; agent: Agent },
  /** Where the picker has already read it. */
  body: string | undefined,
  onEnd: () => void,
): void {
  const { method, url: path, headers } = incoming;
  const outgoing = request({
    host: member.address,
    port,
    agent,
    method,
    path,
    headers: endToEnd(headers, body && 'content-length'),
  });
  let hasEnded = false;
  const end = () => {
    if (hasEnded) return;
    hasEnded = true;

    // Destroying a finished exchange would cost its kept connection.
    if (!(response.writableEnded && outgoing.writableEnded)) outgoing.destroy();
    // What is left of an unread body would block the client's next request.
    incoming.unpipe(outgoing).resume();
    onEnd();
  };
  response.once('close', end);

  outgoing.on('error', (error) => {
    if (hasEnded || response.headersSent) return;
    response.setHeader(POD_HEADER, nameOf(member));
    sendError(response, new HttpError(500, `cannot reach ${nameOf(member)}: ${error.message}`));
  });
  outgoing.once('response', (answer) => {
    response.writeHead(answer.statusCode as number, endToEnd(answer.headers, 'transfer-encoding'));
    if (answer.headers['content-length'] === undefined) response.flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
  });
  if (body === undefined) incoming.pipe(outgoing);
  else outgoing.end(body);
}

function endToEnd(headers: IncomingHttpHeaders, alsoDropped?: string): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.has(name) && name !== alsoDropped));
}
