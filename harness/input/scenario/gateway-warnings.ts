import { namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { listOf } from '../../../platform/wording.ts';
import type { ClusterView } from '../cluster/view.ts';
import type { Field } from '../document/field.ts';
import { fieldOf } from '../document/reads.ts';
import type { Manifest } from './manifests.ts';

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

export function checkParents({ object, field }: Manifest, view: ClusterView): void {
  const gateways = view
    .list('Gateway')
    .flatMap((each) => (each.apiVersion.startsWith('gateway.') && fieldOf(each)) || []);
  const parents = field.at('spec', 'parentRefs');
  if (gateways.length === 0 || field.at('spec', 'useDefaultGateways').isGiven) return;
  const refusals = gatewayRefsOf(field).map((ref) => refusalOf(ref, namespaceOf(object), gateways));
  if (refusals.filter(Boolean).length < parents.items().length) return;
  parents.warn(
    'route-not-accepted',
    `${refusals[0] ?? 'it has no parentRefs'}, so a cluster would send ${object.kind} ${qualifiedName(object)} nothing`,
    refusals[0] ?? 'no parentRefs',
  );
}
