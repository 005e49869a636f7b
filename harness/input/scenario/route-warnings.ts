import { emptyBackendMessage } from '../../../mocks/ingress/route-state.ts';
import { groupOf, type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import type { Problem } from '../../../platform/problems.ts';
import type { BackendRef } from '../../../platform/routes.ts';
import { backendRefsByRule, isRouteKind, POOL_KIND } from '../../../platform/routes.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { faultOfBackend, pickerFaultsOf } from '../cluster/backend-faults.ts';
import type { ClusterView } from '../cluster/view.ts';
import type { Field } from '../document/field.ts';
import type { Manifest, Manifests } from './manifests.ts';

const ruleOf = (route: KubeObject, index: number) => `rule ${index} of ${route.kind} ${qualifiedName(route)}`;

/** A backend in another namespace takes a route's traffic only where a ReferenceGrant there allows it. */
function isGranted(route: KubeObject, { namespace, name, isPool }: BackendRef, view: ClusterView): boolean {
  const isFromRoute = (from: unknown) =>
    textAt(from, 'kind') === route.kind &&
    textAt(from, 'group') === groupOf(route) &&
    textAt(from, 'namespace') === namespaceOf(route);
  const isToBackend = (to: unknown) =>
    textAt(to, 'kind') === (isPool ? POOL_KIND : 'Service') &&
    !textAt(to, 'group') === !isPool &&
    (textAt(to, 'name') ?? name) === name;
  const grants = view.list('ReferenceGrant', namespace).filter((grant) => namespaceOf(grant) === namespace);
  return grants.some(({ spec }) => listAt(spec, 'from').some(isFromRoute) && listAt(spec, 'to').some(isToBackend));
}

/** Returns what leaves the backend with no pods, if anything does. */
function checkBackendRef(field: Field, route: KubeObject, owner: string, view: ClusterView): Problem | undefined {
  const [name = '', namespace = namespaceOf(route), kind = 'Service', group] = [
    'name',
    'namespace',
    'kind',
    'group',
  ].map((key) => field.at(key).text);
  if (kind !== 'Service' && kind !== POOL_KIND) return undefined;
  const ref: BackendRef = { namespace, name, weight: 1, ...(kind === POOL_KIND && { isPool: true }) };
  if (kind === 'Service' && group && group !== 'core')
    field
      .at('group')
      .warn(
        'not-modelled',
        `the group ${group} of backend ${name} in ${owner} is not modelled: it is taken for a Service`,
      );
  const warn = (code: string, fault: string) =>
    field.warn(
      code,
      `${fault}, so a cluster would fail its share of ${owner}`,
      `${kind} ${namespace}/${name}: ${fault}`,
    );
  if (ref.isPool && !group) warn('missing-service', `the ${POOL_KIND} ${name} is named without its group`);
  if (namespace !== namespaceOf(route) && !isGranted(route, ref, view))
    warn(
      'no-reference-grant',
      `no ReferenceGrant in ${namespace} lets ${route.kind}s of ${namespaceOf(route)} reach the ${kind} ${name}`,
    );
  const fault = faultOfBackend(ref, field.at('port').value, view);
  if (fault && field.at('weight').value !== 0) warn('missing-service', fault.message);
  else if (ref.isPool && !view.get(POOL_KIND, namespace, name))
    field.warn(
      'missing-pool',
      `the ${POOL_KIND} ${name} of ${owner} is not in the manifests; this run serves it`,
      `${kind} ${name}`,
    );
  return fault?.hasNoPods && { ...field.at('name').place(), message: `${fault.message} (missing-service)` };
}

function checkPools({ object, field }: Manifest, view: ClusterView): void {
  for (const [index, refs] of backendRefsByRule(object).entries())
    for (const { code, message } of pickerFaultsOf(refs, view))
      field
        .at('spec', 'rules', index)
        .warn(code, `${message}, so BNK would not serve ${ruleOf(object, index)}`, message);
  for (const { name } of backendRefsByRule(object)
    .flat()
    .filter(({ isPool }) => isPool)) {
    const pool = `the InferencePool ${name} of ${object.kind} ${qualifiedName(object)}`;
    if (object.kind !== 'HTTPRoute')
      field.at('spec', 'rules').report(`${pool} needs an HTTPRoute, since a picker reads each request`);
    field.origin.findings.note(
      'info',
      'endpoint-picker',
      `an endpoint picker, with llm-d's scoring and not F5's, chooses the pods of ${pool}; weights play no part`,
    );
  }
}

/**
 * Follows each route down to its pods, and warns of what a cluster would not serve.
 * Returns, by name, why a backend is left with no pods.
 */
export function warnOfRoutes({ kept }: Manifests, view: ClusterView): ReadonlyMap<string, Problem> {
  const causes = new Map<string, Problem>();
  for (const manifest of kept.filter(({ object }) => isRouteKind(object.kind))) {
    checkPools(manifest, view);
    const { object, field, isShortForm } = manifest;
    for (const [index, rule] of isShortForm ? [] : field.at('spec', 'rules').items().entries())
      for (const ref of rule.at('backendRefs').items()) {
        const cause = checkBackendRef(ref, object, ruleOf(object, index), view);
        if (cause) causes.set(ref.at('name').text ?? '', cause);
      }
  }
  return causes;
}

/** Of the backends that have no pod when their route comes. The ingress reports those that lose theirs later. */
export function warnOfEmptyBackends({ kept }: Manifests, backends: readonly BackendPlan[]): void {
  const empty = new Set(backends.flatMap(({ services }) => services));
  for (const { pods, services } of backends) if (pods > 0) for (const name of services) empty.delete(name);
  for (const { object, field } of kept.filter(({ object }) => isRouteKind(object.kind))) {
    for (const [rule, refs] of backendRefsByRule(object).entries()) {
      const isAlone = refs.every(({ name, weight }) => empty.has(name) || weight === 0);
      for (const { name } of refs.filter(({ name, weight }) => empty.has(name) && weight > 0)) {
        const message = isAlone
          ? `${name} has no pod, so rule ${rule} fails every request until it has one`
          : emptyBackendMessage(name, rule);
        field.origin.findings.note('warning', 'empty-backend', `${object.metadata.name}: ${message}`);
      }
    }
  }
}
