import { emptyBackendMessage } from '../../../../mocks/ingress/route-state.ts';
import { groupOf, type KubeObject, namespaceOf, objectId } from '../../../../platform/cluster.ts';
import { groupBy } from '../../../../platform/grouping.ts';
import { listAt, textAt } from '../../../../platform/json.ts';
import type { Problem } from '../../../../platform/problems.ts';
import {
  type BackendRef,
  backendRefsByRule,
  isRouteKind,
  POOL_KIND,
  type RouteRef,
  routeId,
} from '../../../../platform/routes.ts';
import { countOf, listOf, shown, unknownWord } from '../../../../platform/wording.ts';
import type { BackendPlan } from '../../../model/scenario.ts';
import { faultOfBackend, pickerFaultsOf } from '../../cluster/backend-faults.ts';
import type { ClusterView } from '../../cluster/view.ts';
import type { Field } from '../../document/field.ts';
import type { Manifest, Manifests } from './manifests.ts';
import { routesAmong } from './manifests.ts';

export interface KnownRoute {
  readonly ref: RouteRef;
  /** The backends of each rule: as the run starts, and then after each `apply`. */
  readonly versions: BackendRef[][][];
}

/** A place where a route names a Service. */
export interface Mention {
  readonly name: string;
  readonly namespace: string;
  readonly field: Field;
}

const qualified = ({ namespace, name }: RouteRef) => `${namespace}/${name}`;

/** Every route that exists at some time in the run. */
export class Routes {
  readonly isComplete: boolean;
  readonly mentions: Mention[] = [];
  private readonly byId = new Map<string, KnownRoute>();
  private byName: ReadonlyMap<string, KnownRoute[]> | undefined;

  constructor({ kept, isComplete }: Manifests) {
    this.isComplete = isComplete;
    for (const { object, field } of kept) {
      if (!isRouteKind(object.kind)) continue;
      const ref = { kind: object.kind, namespace: namespaceOf(object), name: object.metadata.name };
      const versions = [...(this.get(ref)?.versions ?? []), backendRefsByRule(object)];
      this.byId.set(routeId(ref), { ref, versions });
      for (const rule of field.items('spec', 'rules')) {
        for (const backendRef of rule.items('backendRefs')) this.addMention(ref, backendRef);
      }
    }
  }

  get all(): KnownRoute[] {
    return [...this.byId.values()];
  }

  get(ref: RouteRef): KnownRoute | undefined {
    return this.byId.get(routeId(ref));
  }

  /** The route that a field names, as `name` or `namespace/name`. */
  find(field: Field): KnownRoute | undefined {
    const { text } = field;
    if (text === undefined) return undefined;
    const nameOf = ({ ref }: KnownRoute) => (text.includes('/') ? qualified(ref) : ref.name);
    this.byName ??= groupBy(this.all, ({ ref }) => ref.name);
    const found = (this.byName.get(text.slice(text.indexOf('/') + 1)) ?? []).filter((route) => nameOf(route) === text);
    if (found.length > 1) {
      const advice = new Set(found.map(({ ref }) => ref.namespace)).size > 1 ? 'write namespace/name' : 'rename one';
      return field.report(`${shown(text)} could be ${listOf(found.map(({ ref }) => routeId(ref)))}; ${advice}`);
    }
    if (found.length === 0 && this.isComplete) field.report(unknownWord('route', text, this.all.map(nameOf)));
    return found[0];
  }

  /** Reports a rule that the route never has. */
  checkRule({ ref, versions }: KnownRoute, rule: number, field: Field): boolean {
    const count = Math.max(...versions.map((rules) => rules.length));
    if (rule >= count && this.isComplete) {
      field.report(`there is no rule ${rule}: route ${ref.name} has ${countOf(count, 'rule')}, counted from 0`);
    }
    return rule < count;
  }

  private addMention(route: RouteRef, backendRef: Field): void {
    const field = backendRef.at('name');
    if (field.text === undefined) return;
    const kind = backendRef.at('kind').text ?? 'Service';
    if (kind === 'Service' || kind === POOL_KIND) {
      this.mentions.push({ name: field.text, namespace: backendRef.at('namespace').text ?? route.namespace, field });
      return;
    }
    const message = `${routeId(route)} names the ${kind} ${field.text}, which gets no traffic: only Services and InferencePools do`;
    field.note('backend-not-a-service', message, 'warning');
  }
}

const ruleOf = (route: KubeObject, index: number) => `rule ${index} of ${objectId(route)}`;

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
  const textOf = (key: string) => field.at(key).text;
  const [name = '', namespace = namespaceOf(route)] = [textOf('name'), textOf('namespace')];
  const [kind = 'Service', group] = [textOf('kind'), textOf('group')];
  if (kind !== 'Service' && kind !== POOL_KIND) return undefined;
  const ref: BackendRef = { namespace, name, weight: 1, ...(kind === POOL_KIND && { isPool: true }) };
  if (kind === 'Service' && group && group !== 'core') {
    const message = `the group ${group} of backend ${name} in ${owner} is not modelled: it is taken for a Service`;
    field.at('group').warn('not-modelled', message);
  }
  const warn = (code: string, fault: string) => {
    const detail = `${kind} ${namespace}/${name}: ${fault}`;
    field.warn(code, `${fault}, so a cluster would fail its share of ${owner}`, detail);
  };
  if (ref.isPool && !group) warn('missing-service', `the ${POOL_KIND} ${name} is named without its group`);
  if (namespace !== namespaceOf(route) && !isGranted(route, ref, view)) {
    const reach = `${route.kind}s of ${namespaceOf(route)} reach the ${kind} ${name}`;
    warn('no-reference-grant', `no ReferenceGrant in ${namespace} lets ${reach}`);
  }
  const fault = faultOfBackend(ref, field.at('port').value, view);
  if (fault && field.at('weight').value !== 0) warn('missing-service', fault.message);
  else if (ref.isPool && !view.get(POOL_KIND, namespace, name)) {
    const message = `the ${POOL_KIND} ${name} of ${owner} is not in the manifests; this run serves it`;
    field.warn('missing-pool', message, `${kind} ${name}`);
  }
  return fault?.hasNoPods && { ...field.at('name').place(), message: `${fault.message} (missing-service)` };
}

function checkPools({ object, field }: Manifest, view: ClusterView): void {
  const [rules, written] = [backendRefsByRule(object), field.at('spec', 'rules')];
  for (const [index, refs] of rules.entries())
    for (const { code, message } of pickerFaultsOf(refs, view))
      written.at(index).warn(code, `${message}, so BNK would not serve ${ruleOf(object, index)}`, message);
  for (const { name } of rules.flat().filter(({ isPool }) => isPool)) {
    const pool = `the InferencePool ${name} of ${objectId(object)}`;
    if (object.kind !== 'HTTPRoute') written.report(`${pool} needs an HTTPRoute, since a picker reads each request`);
    const message = `an endpoint picker, with llm-d's scoring and not F5's, chooses the pods of ${pool}; weights play no part`;
    field.note('endpoint-picker', message);
  }
}

/**
 * Follows each route down to its pods, and warns of what a cluster would not serve.
 * Returns, by name, why a backend is left with no pods.
 */
export function warnOfRoutes({ kept }: Manifests, view: ClusterView): ReadonlyMap<string, Problem> {
  const causes = new Map<string, Problem>();
  for (const manifest of routesAmong(kept)) {
    checkPools(manifest, view);
    const { object, field, isShortForm } = manifest;
    for (const [index, rule] of isShortForm ? [] : field.items('spec', 'rules').entries())
      for (const ref of rule.items('backendRefs')) {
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
  for (const { object, field } of routesAmong(kept)) {
    for (const [rule, refs] of backendRefsByRule(object).entries()) {
      const isAlone = refs.every(({ name, weight }) => empty.has(name) || weight === 0);
      for (const { name } of refs.filter(({ name, weight }) => empty.has(name) && weight > 0)) {
        const message = isAlone
          ? `${name} has no pod, so rule ${rule} fails every request until it has one`
          : emptyBackendMessage(name, rule);
        field.note('empty-backend', `${object.metadata.name}: ${message}`, 'warning');
      }
    }
  }
}
