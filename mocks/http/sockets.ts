import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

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

/** A TCP server whose sockets can be spliced. */
export function spliceServer(accept: (client: Socket) => void): Server {
  // An error closes the socket, and `splice` acts on that.
  return createServer({ allowHalfOpen: true, noDelay: true }, (client) => accept(client.on('error', () => {})));
}

export function dial(host: string, port: number, timeoutMs: number, allowHalfOpen = false): Socket {
  const socket = connect({ host, port, allowHalfOpen, noDelay: true });
  const giveUp = () => socket.connecting && socket.destroy(new Error(`no connection within ${timeoutMs} ms`));
  // Timers run before I/O, so a process that was held up looks once more before it blames the other end.
  const timer = setTimeout(() => setImmediate(giveUp), timeoutMs);
  const settle = () => clearTimeout(timer);
  return socket.once('connect', settle).once('close', settle);
}

export function reset(socket: Socket): void {
  if (socket.destroyed) return;
  // Node cannot reset a socket that is connecting or shutting down.
  if (socket.connecting || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}

/**
 * Dials, then pipes both ways and passes on half-closes and resets. Returns the dialled socket.
 * When no connection comes about, the client is left to `onUnreachable`.
 */
export function splice(
  client: Socket,
  { host, port, timeoutMs }: { host: string; port: number; timeoutMs: number },
  onUnreachable: (error: Error) => void,
): Socket {
  const upstream = dial(host, port, timeoutMs, true);
  passOnBreak(client, upstream);
  return upstream.once('error', onUnreachable).once('connect', () => {
    upstream.off('error', onUnreachable).on('error', () => {});
    passOnBreak(upstream, client);
    client.pipe(upstream).pipe(client);
  });
}

function passOnBreak(from: Socket, to: Socket): void {
  from.once('close', () => {
    if (!(from.readableEnded && from.writableFinished)) reset(to);
  });
}
