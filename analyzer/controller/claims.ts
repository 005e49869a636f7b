import { type Cluster, groupOf, type KubeObject, qualifiedName } from '../../platform/cluster.ts';
import { valueAt } from '../../platform/json.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import { ANALYZER_KIND, type AnalyzerSpec, type Application, analyzerSpec } from '../spec.ts';

const parsedSpecs = new WeakMap<KubeObject, AnalyzerSpec | string>();

/** The resource's spec, or in words what is wrong with it. */
export function specOf(resource: KubeObject): AnalyzerSpec | string {
  let spec = parsedSpecs.get(resource);
  if (spec === undefined) {
    const { data, error } = analyzerSpec.safeParse(resource.spec);
    spec = data ?? error.issues.map(({ path, message }) => `${['spec', ...path].join('.')}: ${message}`).join('; ');
    parsedSpecs.set(resource, spec);
  }
  return spec;
}

export function findRoute(cluster: Cluster, { kind, group, namespace, name }: Application): KubeObject | undefined {
  const route = cluster.get(kind, namespace, name);
  return route && groupOf(route) === group ? route : undefined;
}

/** Of the resources that name a route, the oldest has it. */
export function ownerOf(cluster: Cluster, route: RouteRef): KubeObject | undefined {
  const seniority = (resource: KubeObject) => `${resource.metadata.creationTimestamp} ${qualifiedName(resource)}`;
  return cluster
    .list(ANALYZER_KIND)
    .filter((resource) => {
      const spec = specOf(resource);
      return typeof spec === 'object' && spec.applications.some((named) => routeId(named) === routeId(route));
    })
    .sort((a, b) => (seniority(a) < seniority(b) ? -1 : 1))[0];
}

/** A cluster with a CNEInstance has analyzers only where that turns them on. */
export function isIntelligentLbOff(cluster: Pick<Cluster, 'list'>): boolean {
  const switches = cluster.list('CNEInstance').map((instance) => valueAt(instance, 'spec', 'intelligentLB'));
  return switches.length > 0 && !switches.some((value) => value === true || valueAt(value, 'enabled') === true);
}
