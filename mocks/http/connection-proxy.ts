import type { Server, Socket } from 'node:net';
import { nameOf } from '../../platform/members.ts';
import type { Pool } from '../ingress/pool.ts';
import { POD_HEADER } from './protocol.ts';
import { CONNECT_TIMEOUT_MS } from './request-proxy.ts';
import { reset, splice, spliceServer } from './sockets.ts';

/** How long a refused client may keep its half of the connection open. */
const LINGER_MS = 5000;

/** A TCP proxy that picks a member for each connection. */
export function connectionProxy(pool: Pool, upstreamPort: number): Server {
  return spliceServer((client) => {
    const upstream = pool.connect();
    if (upstream === 'over-limit') return reset(client);
    if (upstream === 'no-member') return refuse(client, '');
    const { member } = upstream;
    const target = { host: member.address, port: upstreamPort, timeoutMs: CONNECT_TIMEOUT_MS };
    const onUnreachable = () => refuse(client, `${POD_HEADER}: ${nameOf(member)}\r\n`);
    splice(client, target, onUnreachable).once('close', () => pool.disconnect(upstream));
  });
}

function refuse(client: Socket, headerLines: string): void {
  // Closing on unread bytes would send a reset, which could overtake the answer.
  client.resume().setTimeout(LINGER_MS, () => client.destroy());
  client.end(`HTTP/1.1 500 Internal Server Error\r\n${headerLines}content-length: 0\r\nconnection: close\r\n\r\n`);
}
