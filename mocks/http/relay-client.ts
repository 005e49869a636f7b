import { connect, type Socket } from 'node:net';
import { hostAndPort } from '../../platform/address.ts';

/**
 * A connection to a pod, which can be written to at once, as an `http.Agent` does.
 * It connects even when the pod cannot be reached, and is then reset.
 */
export function connectThroughRelay(relayPort: number, address: string, port: number): Socket {
  const socket = connect({ host: '127.0.0.1', port: relayPort, noDelay: true });
  socket.write(`${hostAndPort(address, port)}\n`);
  return socket;
}
