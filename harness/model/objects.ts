import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import { PORTS } from '../../mocks/http/protocol.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';

/** In the order that they are written. */
export const FINAL_KINDS = [
  ...ROUTE_KINDS,
  'Service',
  'EndpointSlice',
  'Pod',
  ANALYZER_KIND,
  'ConfigMap',
  'CNEInstance',
];

export function serviceOf({ name, namespace }: { name: string; namespace: string }): KubeObject {
  const spec = { selector: { app: name }, ports: [{ name: 'http', port: PORTS.model }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace }, spec };
}
