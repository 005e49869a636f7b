import { groupBy } from '../../../platform/grouping.ts';
import { SERVICE_NAME_LABEL } from '../../../platform/members.ts';
import { round } from '../../../platform/numbers.ts';
import type { BackendRef } from '../../../platform/routes.ts';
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

/** One command for each namespace. */
export function endpointCommands(backends: readonly BackendRef[]): { names: string[]; command: string }[] {
  return [...groupBy(backends, ({ namespace }) => namespace)].map(([namespace, refs]) => {
    const names = refs.map(({ name }) => name);
    const selector = `${SERVICE_NAME_LABEL}${names.length === 1 ? `=${names[0]}` : ` in (${names.join(',')})`}`;
    return { names, command: kubectlGet('endpointslices', namespace, selector) };
  });
}
