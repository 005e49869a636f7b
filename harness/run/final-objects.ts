import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { mergePatch } from '../../platform/json.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';
import type { Environment } from '../../reports/result.ts';
import { withoutSecrets } from '../dump/secrets.ts';

export const ORIGIN_ANNOTATION = 'weighbridge/origin';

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

/** Each object says whose it is, since one may be copied out of its list. */
export function asSample(object: KubeObject, environment: Environment): KubeObject {
  const origin = `Made by Weighbridge in ${environment}. It is not evidence of F5's behaviour.`;
  const metadata = { annotations: { [ORIGIN_ANNOTATION]: origin }, managedFields: null };
  return mergePatch(withoutSecrets(object), { metadata }) as KubeObject;
}
