import { PICKER_GROUP, PICKER_KIND, POOL_GROUPS, POOL_KIND, ROUTE_GROUPS } from '../routes.ts';

/** A kind, and where the API server serves it. */
export interface KubeResource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly isNamespaced: boolean;
}

function namespaced(apiVersion: string, kind: string, plural: string): KubeResource {
  return { apiVersion, kind, plural, isNamespaced: true };
}

/** Where one name exists in two groups of a kind, the earlier row wins: for L4Route, the newer group. */
export const WATCHABLE_RESOURCES: readonly KubeResource[] = [
  ...ROUTE_GROUPS.HTTPRoute.map((group) => namespaced(`${group}/v1`, 'HTTPRoute', 'httproutes')),
  ...ROUTE_GROUPS.L4Route.toReversed().map((group) => namespaced(`${group}/v1`, 'L4Route', 'l4routes')),
  namespaced(`${POOL_GROUPS[0]}/v1`, POOL_KIND, 'inferencepools'),
  namespaced(`${POOL_GROUPS[1]}/v1alpha2`, POOL_KIND, 'inferencepools'),
  namespaced(`${PICKER_GROUP}/v1alpha1`, PICKER_KIND, 'f5-epps'),
  namespaced('v1', 'Service', 'services'),
  namespaced('discovery.k8s.io/v1', 'EndpointSlice', 'endpointslices'),
  namespaced('v1', 'ConfigMap', 'configmaps'),
  namespaced('v1', 'Pod', 'pods'),
  namespaced('k8s.f5net.com/v1alpha1', 'F5BigAnalyzer', 'f5-big-analyzers'),
  namespaced('k8s.f5.com/v1', 'CNEInstance', 'cneinstances'),
];

export function groupVersionPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/', 2).map(pathSegment).join('/')}`;
}

/** Without a namespace, the collection across all of them. */
export function collectionPath(resource: KubeResource, namespace: string | undefined): string {
  const scope = resource.isNamespaced && namespace !== undefined ? `/namespaces/${pathSegment(namespace)}` : '';
  return `${groupVersionPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

/** An empty name or dots would address the whole collection, or the namespace above it. */
export function pathSegment(name: string): string {
  if (!name || name === '.' || name === '..') throw new Error(`${JSON.stringify(name)} is not a Kubernetes name`);
  return encodeURIComponent(name);
}
