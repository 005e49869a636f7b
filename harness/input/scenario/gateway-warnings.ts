import { namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { backendRefsByRule, isRouteKind } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import type { Field } from '../document/field.ts';
import type { Manifest, Manifests } from './manifests.ts';

const nameOf = (object: Field) => object.at('metadata', 'name').text;
const gatewayRefsOf = (route: Field) =>
  route
    .at('spec', 'parentRefs')
    .items()
    .filter((ref) => (ref.at('kind').text ?? 'Gateway') === 'Gateway');

/** A Gateway is often another team's, so only a namespace whose Gateways are in the manifests can show a fault. */
function refusalOf(ref: Field, own: string, gateways: readonly Field[]): string | undefined {
  const [name, section, namespace = own] = ['name', 'sectionName', 'namespace'].map((key) => ref.at(key).text);
  const there = gateways.filter((gateway) => (gateway.at('metadata', 'namespace').text ?? own) === namespace);
  if (there.length === 0) return undefined;
  const gateway = there.find((each) => nameOf(each) === name);
  if (!gateway)
    return `the manifests have no Gateway ${name}, only ${listOf(
      there.flatMap((each) => nameOf(each) ?? []),
      'and',
    )}`;
  const all = gateway.at('spec', 'listeners').items();
  const listeners = all.filter(
    (listener) =>
      (section ?? listener.at('name').text) === listener.at('name').text &&
      (ref.at('port').value ?? listener.at('port').value) === listener.at('port').value,
  );
  if (all.length === 0) return undefined;
  if (listeners.length === 0)
    return `the Gateway ${name} has no listener ${section ?? `on port ${ref.at('port').value}`}`;
  const isOpen = (listener: Field) => (listener.at('allowedRoutes', 'namespaces', 'from').text ?? 'Same') !== 'Same';
  return namespace === own || listeners.some(isOpen) ? undefined : `the Gateway ${name} allows no route from ${own}`;
}

function checkParents({ object, field }: Manifest, gateways: readonly Field[]): void {
  const parents = field.at('spec', 'parentRefs');
  if (gateways.length === 0 || field.at('spec', 'useDefaultGateways').isGiven) return;
  const refusals = gatewayRefsOf(field).map((ref) => refusalOf(ref, namespaceOf(object), gateways));
  if (refusals.filter(Boolean).length < parents.items().length) return;
  parents.warn(
    'route-not-accepted',
    `${refusals[0] ?? 'it has no parentRefs'}, so a cluster would send ${object.kind} ${qualifiedName(object)} nothing; this run serves it`,
  );
}

/** Such as a BackendTrafficPolicy or Istio's DestinationRule, which set time-outs, retries or balancing from outside a route. */
function checkPolicy(policy: Field, targets: ReadonlySet<string>): void {
  const spec = policy.at('spec');
  const warn = (field: Field, target: string) =>
    field.warn(
      'not-modelled',
      `the ${policy.at('kind').text} ${nameOf(policy)} of ${target} is not modelled: the run goes on without it`,
    );
  for (const ref of [spec.at('targetRef'), ...spec.at('targetRefs').items()]) {
    const target = `${ref.at('kind').text} ${ref.at('name').text}`;
    if (targets.has(target)) warn(ref, target);
  }
  for (const selector of spec.at('targetSelectors').items()) {
    const kind = selector.at('kind').text;
    if ([...targets].some((target) => target.startsWith(`${kind} `))) warn(selector, `each ${kind} that it selects`);
  }
  const host = `Service ${spec.at('host').text?.split('.')[0]}`;
  if (spec.at('trafficPolicy').isGiven && targets.has(host)) warn(spec.at('host'), host);
}

/** Follows each route up to its Gateway, and names the policies on the way to its backends. */
export function warnOfGateways({ kept, others = [] }: Manifests): void {
  const routes = kept.filter(({ object }) => isRouteKind(object.kind));
  const gateways = others.filter(
    (other) => other.at('kind').text === 'Gateway' && other.at('apiVersion').text?.startsWith('gateway.'),
  );
  for (const route of routes) if (!route.isShortForm) checkParents(route, gateways);
  const targets = new Set(
    routes.flatMap(({ object, field }) => [
      `${object.kind} ${object.metadata.name}`,
      ...gatewayRefsOf(field).map((ref) => `Gateway ${ref.at('name').text}`),
      ...backendRefsByRule(object)
        .flat()
        .map(({ name, isPool }) => `${isPool ? 'InferencePool' : 'Service'} ${name}`),
    ]),
  );
  for (const other of others) checkPolicy(other, targets);
}
