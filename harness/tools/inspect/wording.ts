import { round } from '../../../platform/numbers.ts';
import { quoteForShell } from '../../../reports/text/printable.ts';

export const quoted = (key: string) => JSON.stringify(key);

export const figure = (value: number) => String(Number(value.toPrecision(10)));

export const percentOf = (share: number) => round(share * 100, 6);

export const ROUTE_RESOURCES = { HTTPRoute: 'httproutes', L4Route: 'l4routes' } as const;

/** With no namespace, from all of them. */
export function kubectlGet(resource: string, namespace?: string, selector?: string): string {
  const where = namespace === undefined ? ['-A'] : ['-n', namespace];
  const which = selector === undefined ? [] : ['-l', selector];
  return ['kubectl', 'get', resource, ...where, ...which, '-o', 'json'].map(quoteForShell).join(' ');
}
