import { groupOf, type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import { selectsNamespace } from './labels.ts';
import type { ClusterView } from './view.ts';

/** Where a route takes requests. Of a Gateway that is not among the objects, only what its routes say is known. */
export interface Listener {
  /** As `namespace/name`. Empty for a route with no parent. */
  readonly gateway: string;
  /** Its port, or else its name. Undefined stands for every listener of the Gateway. */
  readonly place?: unknown;
  /** Empty for any. */
  readonly hostname: string;
  /** The Gateway's listeners, as they are written. */
  readonly all: readonly unknown[];
}

export interface Refusal {
  readonly message: string;
  /** Set where it rests on a Gateway's absence, which a dump may have left out. */
  readonly isInferred?: true;
}

/** `*.example.com` takes any number of labels in place of its star, and the empty name takes everything. */
export const covers = (hostname: string, host: string) =>
  hostname === '' || hostname === host || (hostname.startsWith('*.') && host.endsWith(hostname.slice(1)));

export function hostnamesOf(route: KubeObject): string[] {
  const written = listAt(route, 'spec', 'hostnames').map(String);
  return written.length > 0 ? written : [''];
}

const hostnameOf = (listener: unknown) => textAt(listener, 'hostname') ?? '';

/** Of the listeners on one port, only that with the most specific hostname gets a request. */
export function hears({ hostname, place, all }: Listener, host: string): boolean {
  const isBetter = (other: unknown) => {
    const name = hostnameOf(other);
    const isCloser = name === host || (hostname !== host && name.length > hostname.length);
    return valueAt(other, 'port') === place && name !== hostname && covers(name, host) && isCloser;
  };
  return covers(hostname, host) && !all.some(isBetter);
}

export const overlap = (a: Listener, b: Listener) =>
  a.gateway === b.gateway && (a.place === b.place || a.place === undefined || b.place === undefined);

/** The `parentRefs` of a route, with their defaults. */
export const parentsOf = (route: KubeObject) =>
  listAt(route, 'spec', 'parentRefs').map((ref) => ({
    kind: textAt(ref, 'kind') ?? 'Gateway',
    name: textAt(ref, 'name'),
    namespace: textAt(ref, 'namespace') ?? namespaceOf(route),
    hasOwnNamespace: !!textAt(ref, 'namespace'),
    section: textAt(ref, 'sectionName'),
    port: valueAt(ref, 'port'),
  }));
type Parent = ReturnType<typeof parentsOf>[number];

/** Istio has a kind of this name too. */
const isOfGatewayApi = ({ apiVersion }: KubeObject) => apiVersion.startsWith('gateway.');

/** What a controller asks of a listener, in order, each with what is wrong with the Gateway if no listener is left. */
function testsFor(route: KubeObject, { namespace, section, port }: Parent, view: ClusterView) {
  const protocols = route.kind === 'HTTPRoute' ? ['HTTP', 'HTTPS'] : [textAt(route, 'spec', 'protocol') ?? 'TCP'];
  const isNamed = (listener: unknown) =>
    (section ?? textAt(listener, 'name')) === textAt(listener, 'name') &&
    (port ?? valueAt(listener, 'port')) === valueAt(listener, 'port');
  const takesKind = (listener: unknown) => {
    const kinds = listAt(listener, 'allowedRoutes', 'kinds');
    // F5 has moved its own kind between groups.
    const isOwn = (each: unknown) =>
      textAt(each, 'kind') === route.kind &&
      (route.kind !== 'HTTPRoute' || (textAt(each, 'group') ?? groupOf(route)) === groupOf(route));
    return kinds.length === 0 || kinds.some(isOwn);
  };
  const takesProtocol = (listener: unknown) => protocols.includes(textAt(listener, 'protocol') ?? protocols[0] ?? '');
  const takesNamespace = (listener: unknown) => {
    const namespaces = valueAt(listener, 'allowedRoutes', 'namespaces');
    const from = textAt(namespaces, 'from') ?? 'Same';
    if (from === 'Selector') return selectsNamespace(valueAt(namespaces, 'selector'), namespaceOf(route), view);
    return from === 'All' || (from === 'Same' && namespace === namespaceOf(route));
  };
  const sharesHost = (listener: unknown) => {
    const own = hostnameOf(listener);
    return hostnamesOf(route).some((hostname) => covers(own, hostname) || covers(hostname, own));
  };
  return [
    [isNamed, `has no listener ${[section, port && `on port ${port}`].filter(Boolean).join(' ')}`],
    [takesKind, `allows no ${route.kind}`],
    [takesProtocol, `has no listener for it with the protocol ${listOf(protocols)}`],
    [takesNamespace, `allows no route from ${namespaceOf(route)}`],
    [sharesHost, `has no listener for the hostname ${listOf(hostnamesOf(route))}`],
  ] as const;
}

/** A Gateway is often another team's, so only a namespace whose Gateways are among the objects can show a fault. */
function listenersOf(route: KubeObject, parent: Parent, view: ClusterView): Listener[] | Refusal {
  const { kind, name, namespace } = parent;
  const inferred = (message: string): Refusal => ({ message, isInferred: true });
  const isCandidate = (each: KubeObject) =>
    kind === 'Gateway' && isOfGatewayApi(each) && (each.metadata.namespace ?? namespaceOf(route)) === namespace;
  const named = view.get('Gateway', namespace, name);
  const isFound = named && isCandidate(named);
  const others = isFound ? [] : view.list('Gateway', namespace).filter(isCandidate);
  if (others.length > 0)
    return inferred(`there is no Gateway ${name}, only ${someOf(others.map(({ metadata }) => metadata.name))}`);
  if (!named && kind === 'Gateway' && !parent.hasOwnNamespace) {
    const elsewhere = view.list(kind).find((each) => each.metadata.name === name && isOfGatewayApi(each));
    if (elsewhere) return inferred(`the Gateway ${name} is in ${namespaceOf(elsewhere)}, and not in ${namespace}`);
  }
  const gateway = `${namespace}/${name}`;
  const all = isFound ? listAt(named, 'spec', 'listeners') : [];
  if (all.length === 0) return [{ gateway, place: parent.section ?? parent.port, hostname: '', all }];
  let left = all;
  for (const [passes, fault] of testsFor(route, parent, view)) {
    left = left.filter(passes);
    if (left.length === 0) return { message: `the Gateway ${name} ${fault}` };
  }
  return left.map((each) => ({ gateway, place: valueAt(each, 'port'), hostname: hostnameOf(each), all }));
}

export const NO_PARENT: Listener = { gateway: '', hostname: '', all: [] };

/** The listeners that take a route, or why none does. */
export function attachmentOf(route: KubeObject, view: ClusterView): { listeners: Listener[]; refusal?: Refusal } {
  const outcomes = parentsOf(route).map((parent) => listenersOf(route, parent, view));
  const listeners = outcomes.flatMap((outcome) => (Array.isArray(outcome) ? outcome : []));
  if (listeners.length > 0) return { listeners };
  const hasGateways = view.list('Gateway').some(isOfGatewayApi);
  if (!hasGateways || valueAt(route, 'spec', 'useDefaultGateways')) return { listeners: [NO_PARENT] };
  return { listeners, refusal: (outcomes[0] as Refusal | undefined) ?? { message: 'it has no parentRefs' } };
}
