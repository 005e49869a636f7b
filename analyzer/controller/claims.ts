import { type Cluster, groupOf, type KubeObject, qualifiedName } from '../../platform/cluster.ts';
import { addTo, memoize } from '../../platform/grouping.ts';
import { valueAt } from '../../platform/json.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import { ANALYZER_KIND, type AnalyzerSpec, type Application, analyzerSpec } from '../spec.ts';

/** The resource's spec, or in words what is wrong with it. */
export const specOf = memoize((resource: KubeObject): AnalyzerSpec | string => {
  const { data, error } = analyzerSpec.safeParse(resource.spec);
  return data ?? error.issues.map(({ path, message }) => `${['spec', ...path].join('.')}: ${message}`).join('; ');
});

export function findRoute(cluster: Cluster, { kind, group, namespace, name }: Application): KubeObject | undefined {
  const route = cluster.get(kind, namespace, name);
  return route && groupOf(route) === group ? route : undefined;
}

/** Of the resources that name a route, the oldest has it. */
export function ownerOf(cluster: Cluster, route: RouteRef): KubeObject | undefined {
  const seniority = (resource: KubeObject) => `${resource.metadata.creationTimestamp} ${qualifiedName(resource)}`;
  const claimants = claimantsByRoute(cluster.list(ANALYZER_KIND)).get(routeId(route));
  return claimants?.reduce((oldest, other) => (seniority(other) < seniority(oldest) ? other : oldest));
}

const claimsOf = memoize((resource: KubeObject) => {
  const spec = specOf(resource);
  return typeof spec === 'object' ? spec.applications.map(routeId) : [];
});

const claimantsByRoute = memoize((resources: readonly KubeObject[]) => {
  const claimants = new Map<string, KubeObject[]>();
  for (const resource of resources) for (const id of claimsOf(resource)) addTo(claimants, id, resource);
  return claimants;
});

/** A cluster with a CNEInstance has analyzers only where that turns them on. */
export function isIntelligentLbOff(cluster: Pick<Cluster, 'list'>): boolean {
  const switches = cluster.list('CNEInstance').map((instance) => valueAt(instance, 'spec', 'intelligentLB'));
  return switches.length > 0 && !switches.some((value) => value === true || valueAt(value, 'enabled') === true);
}
