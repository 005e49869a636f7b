import { PORTS } from '../../mocks/http/protocol.ts';
import type { KubeObject } from '../../platform/cluster.ts';

export function serviceOf({ name, namespace }: { name: string; namespace: string }): KubeObject {
  const spec = { selector: { app: name }, ports: [{ name: 'http', port: PORTS.model }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace }, spec };
}
