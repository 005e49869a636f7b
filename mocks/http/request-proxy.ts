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
import type { Pool } from '../ingress/pool.ts';
import { HttpError, patientServer, sendError } from './endpoints.ts';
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
  const server = patientServer((incoming, response) => {
    const upstream = pool.connect();
    if (upstream === 'over-limit') return sendError(response, new HttpError(429, 'the route is at its limit'));
    if (upstream === 'no-member') return sendError(response, new HttpError(500, 'the route has no usable member'));
    forward(incoming, response, { member: upstream.member, port: upstreamPort, agent }, () =>
      pool.disconnect(upstream),
    );
  });
  return server.once('close', () => agent.destroy());
}

function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  { member, port, agent }: { member: Member; port: number; agent: Agent },
  onEnd: () => void,
): void {
  const { method, url: path, headers, socket } = incoming;
  const outgoing = request({ host: member.address, port, agent, method, path, headers: endToEnd(headers) });
  let hasEnded = false;
  const end = () => {
    if (hasEnded) return;
    hasEnded = true;
    socket.off('close', end);
    // Destroying a finished exchange would cost its kept connection.
    if (!(response.writableEnded && outgoing.writableEnded)) outgoing.destroy();
    // What is left of an unread body would block the client's next request.
    incoming.unpipe(outgoing).resume();
    onEnd();
  };
  response.once('close', end);
  // A pipelined request that waits behind another hears nothing from its response when the client hangs up.
  if (!response.socket) socket.setMaxListeners(0).once('close', end);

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
  incoming.pipe(outgoing);
}

function endToEnd(headers: IncomingHttpHeaders, alsoDropped?: string): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.has(name) && name !== alsoDropped));
}
