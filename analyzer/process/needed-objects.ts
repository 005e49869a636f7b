import { type Cluster, type KubeObject, namespaceOf } from '../../platform/cluster.ts';
import { GRAPH_LABEL } from '../../platform/dynamo.ts';
import { labelName, objectName } from '../../platform/fields.ts';
import { valueAt } from '../../platform/json.ts';
import type { Selection } from '../../platform/kube/kube-cluster.ts';
import { SERVICE_NAME_LABEL } from '../../platform/members.ts';
import { backendRefsByRule, ROUTE_KINDS } from '../../platform/routes.ts';
import { specOf } from '../controller/claims.ts';
import { ANALYZER_KIND } from '../spec.ts';
/** These are watched whole. deploy/analyzer.yaml grants exactly them, and the kinds that `neededObjects` selects from. */
export const WHOLE_KINDS: readonly string[] = [ANALYZER_KIND, ...ROUTE_KINDS, 'CNEInstance'];

/** A name that no object can have would make a selector that the API server refuses. */
const isName = (text: string | undefined): text is string => objectName.safeParse(text).success;

/** What the analyzers name, directly or through their routes. A cluster may have thousands of others of each kind. */
export function neededObjects(cluster: Pick<Cluster, 'list' | 'get'>, runsScripts: boolean): Selection[] {
  const named = (kind: string, namespace: string, name: string) => ({
    kind,
    namespace,
    selectors: { fieldSelector: `metadata.name=${name}` },
  });
  return cluster.list(ANALYZER_KIND).flatMap((analyzer) => {
    const spec = specOf(analyzer);
    if (typeof spec === 'string') return [];
    const script = runsScripts && spec.script.type === 'custom' ? spec.script.custom?.configMapRef.name : undefined;
    const backends = spec.applications
      .flatMap(({ kind, namespace, name }) => cluster.get(kind, namespace, name) ?? [])
      .flatMap((route) => backendRefsByRule(route).flat())
      .filter(({ name, namespace, isPool }) => !isPool && labelName.safeParse(name).success && isName(namespace));
    return [
      ...(isName(script) ? [named('ConfigMap', namespaceOf(analyzer), script)] : []),
      ...backends.flatMap(({ namespace, name }): Selection[] => [
        named('Service', namespace, name),
        { kind: 'EndpointSlice', namespace, selectors: { labelSelector: `${SERVICE_NAME_LABEL}=${name}` } },
        { kind: 'Pod', namespace, selectors: { labelSelector: GRAPH_LABEL }, isOptional: true },
      ]),
    ];
  });
}

/** Only the fields that the analyzer reads. */
export function trimmed(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const { 'kubectl.kubernetes.io/last-applied-configuration': _, ...annotations } = object.metadata.annotations ?? {};
  if (WHOLE_KINDS.includes(kind)) return { ...object, metadata: { ...object.metadata, annotations } };
  const { name, namespace, uid, resourceVersion, labels, deletionTimestamp } = object.metadata;
  const head = { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion, labels, deletionTimestamp } };
  if (kind === 'Service') return { ...head, spec: { ipFamilies: valueAt(object, 'spec', 'ipFamilies') } };
  if (kind === 'Pod')
    return {
      ...head,
      status: { podIP: valueAt(object, 'status', 'podIP'), conditions: valueAt(object, 'status', 'conditions') },
    };
  return { ...head, data: object.data, addressType: object.addressType, endpoints: object.endpoints };
}
