import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';

/** A burst must wait in the kernel's queue: a dropped handshake would show as a second of latency. */
const BACKLOG = 4096;

export interface ListenAddress {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
}

export interface Listening {
  readonly port: number;
  /** Stops at once, and drops every connection. */
  close(): Promise<void>;
}

export async function listen(server: Server, { host, port }: ListenAddress): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        for (const socket of sockets) socket.destroy();
      }),
  };
}
