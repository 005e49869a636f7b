import { BlockList, connect, isIPv4, type Socket } from 'node:net';
import { hostAndPort } from '../../platform/address.ts';
import { refusal } from '../../platform/problems.ts';
import { CONFIG_VARIABLE, type RelayConfig } from './protocol.ts';
import { type ListenAddress, type Listening, listen, reset, splice, spliceServer } from './sockets.ts';

const MAX_LINE_BYTES = '255.255.255.255:65535\n'.length;
const LINE_TIMEOUT_MS = 10_000;
const CONNECT_TIMEOUT_MS = 5000;

/** Lets the host reach pods through one port. A client sends `ADDRESS:PORT\n`, and is then joined to that pod. */
export async function serveRelay({ cidrs }: RelayConfig, address: ListenAddress): Promise<Listening> {
  const allowed = subnetsOf(cidrs);
  const join = (client: Socket, line: string) => {
    if (line === 'ping') return client.resume().end('pong\n', () => client.destroy());
    const [, host = '', digits] = /^([\d.]+):(\d+)$/.exec(line) ?? [];
    const port = Number(digits);
    if (!(isIPv4(host) && allowed.check(host) && port >= 1 && port <= 65_535)) return client.destroy();
    return splice(client, { host, port, timeoutMs: CONNECT_TIMEOUT_MS }, () => reset(client));
  };
  const server = spliceServer((client) => readLine(client, (line) => join(client, line)));
  return listen(server, address);
}

function subnetsOf(cidrs: readonly string[]): BlockList {
  const subnets = new BlockList();
  for (const [index, cidr] of cidrs.entries()) {
    const [, network = '', bits] = /^([\d.]+)\/(\d+)$/.exec(cidr) ?? [];
    if (!isIPv4(network) || Number(bits) > 32) {
      const message = `must be an IPv4 range such as 10.244.0.0/16, not ${cidr}`;
      throw refusal({ file: CONFIG_VARIABLE, field: `cidrs[${index}]` }, message);
    }
    subnets.addSubnet(network, Number(bits));
  }
  return subnets;
}

/** Leaves the socket paused, with what came after the line still to be read. Closes it when no line comes. */
function readLine(client: Socket, onLine: (line: string) => void): void {
  let head = Buffer.alloc(0);
  const drop = () => client.destroy();
  const collect = (chunk: Buffer) => {
    head = Buffer.concat([head, chunk]);
    const end = head.subarray(0, MAX_LINE_BYTES).indexOf('\n');
    if (end < 0) {
      if (head.length >= MAX_LINE_BYTES) drop();
      return;
    }
    client.pause().setTimeout(0).off('data', collect).off('end', drop);
    client.unshift(head.subarray(end + 1));
    onLine(head.toString('latin1', 0, end));
  };
  client.setTimeout(LINE_TIMEOUT_MS, drop).on('data', collect).on('end', drop);
}

/**
 * A connection to a pod, which can be written to at once, as an `http.Agent` does.
 * It connects even when the pod cannot be reached, and is then reset.
 */
export function connectThroughRelay(relayPort: number, address: string, port: number): Socket {
  const socket = connect({ host: '127.0.0.1', port: relayPort, noDelay: true });
  socket.write(`${hostAndPort(address, port)}\n`);
  return socket;
}
