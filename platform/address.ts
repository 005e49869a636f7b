import { isIP } from 'node:net';

/** One spelling for each IP address, so that `FD00:0::1` and `fd00::1` compare equal. Undefined for anything else. */
export function canonicalAddress(text: string): string | undefined {
  const version = isIP(text);
  if (version === 4) return text;
  if (version === 0 || text.includes('%')) return undefined;
  return new URL(`http://[${text}]`).hostname.slice(1, -1);
}

/** `10.0.0.1:8000` or `[fd00::1]:8000` */
export function hostAndPort(address: string, port: number): string {
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

/** The IP address in Prometheus's `instance` label. Undefined when the label holds a host name. */
export function addressOfInstance(instance: string): string | undefined {
  const [, bracketed, plain] = /^(?:\[(.*)\](?::\d+)?|([^:]*):\d+)$/.exec(instance) ?? [];
  return canonicalAddress(bracketed ?? plain ?? instance);
}
