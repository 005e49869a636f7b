import { isDeepStrictEqual } from 'node:util';
import { emptyBackendMessage } from '../../../mocks/ingress/route-state.ts';
import { groupOf, type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { listAt, mergePatch } from '../../../platform/json.ts';
import { backendRefsByRule, isRouteKind, POOL_KIND, type RouteKind } from '../../../platform/routes.ts';
import { nearest } from '../../../platform/wording.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import type { Manifest, Manifests } from './manifests.ts';

export const MODELLED_RULE_KEYS = ['name', 'matches', 'backendRefs', 'timeouts'];

/** The fields that a run models, or that do not affect where a rule's traffic goes. Any other is warned of. */
const KNOWN = {
  HTTPRoute: {
    spec: ['parentRefs', 'hostnames', 'rules', 'useDefaultGateways'],
    rule: MODELLED_RULE_KEYS,
  },
  L4Route: {
    spec: ['parentRefs', 'protocol', 'rules', 'pvaAccelerationMode', 'pvaDynamicClientPkts', 'pvaDynamicServerPkts'],
    rule: ['name', 'backendRefs'],
  },
};

/** What a run does in place of a field or filter. */
const INSTEAD: ReadonlyMap<string, string> = new Map([
  ['retry', 'the ingress makes one attempt'],
  ['sessionPersistence', 'every request is balanced afresh'],
  ['RequestMirror', 'no copy of a request is sent'],
  ['RequestRedirect', 'no request is redirected'],
]);
const ANY_PATH = { path: { type: 'PathPrefix', value: '/' } };

function warnUnmodelled(field: Field, owner: string, what: string, instead = 'the run goes on without it'): void {
  field.warn('not-modelled', `${what} of ${owner} is not modelled: ${instead}`);
}

function checkKeys(map: Field, known: readonly string[], owner: string): void {
  for (const key of map.keys().filter((key) => !known.includes(key) && map.at(key).isGiven)) {
    if (key === 'filters' && Array.isArray(map.at(key).value)) continue;
    const meant = nearest(key, known);
    warnUnmodelled(map.at(key), owner, key, INSTEAD.get(key) ?? (meant && `did you mean ${meant}?`));
  }
  for (const filter of map.at('filters').items()) {
    const type = filter.at('type').text ?? 'unnamed';
    warnUnmodelled(filter, owner, `the ${type} filter`, INSTEAD.get(type));
  }
}

/** A Service in another namespace takes a route's traffic only where a ReferenceGrant there allows it. */
function isGranted(route: KubeObject, namespace: string, service: string, others: readonly Field[]): boolean {
  const isFromRoute = (from: Field) =>
    from.at('kind').text === route.kind &&
    from.at('group').text === groupOf(route) &&
    from.at('namespace').text === namespaceOf(route);
  const isToService = (to: Field) =>
    to.at('kind').text === 'Service' && !to.at('group').text && (to.at('name').text ?? service) === service;
  return others.some(
    (grant) =>
      grant.at('kind').text === 'ReferenceGrant' &&
      (grant.at('metadata', 'namespace').text ?? 'default') === namespace &&
      grant.at('spec', 'from').items().some(isFromRoute) &&
      grant.at('spec', 'to').items().some(isToService),
  );
}

function checkBackendRef(ref: Field, route: KubeObject, owner: string, others: readonly Field[]): void {
  const [name = '', namespace = namespaceOf(route), group] = ['name', 'namespace', 'group'].map(
    (key) => ref.at(key).text,
  );
  checkKeys(ref, ['name', 'namespace', 'group', 'kind', 'port', 'weight'], `backend ${name} in ${owner}`);
  if ((ref.at('kind').text ?? 'Service') !== 'Service') return;
  if (group && group !== 'core')
    warnUnmodelled(ref.at('group'), `backend ${name} in ${owner}`, `the group ${group}`, 'it is taken for a Service');
  if (namespace === namespaceOf(route) || isGranted(route, namespace, name, others)) return;
  const fault = `no ReferenceGrant in ${namespace} lets ${owner} reach the Service ${name}`;
  ref.warn('no-reference-grant', `${fault}, so a cluster would fail its share; this run serves it`);
}

function checkRoute({ object, field }: Manifest, kind: RouteKind, others: readonly Field[]): void {
  const id = `${kind} ${qualifiedName(object)}`;
  const spec = field.at('spec');
  checkKeys(spec, KNOWN[kind].spec, id);
  if (spec.at('protocol').text === 'UDP')
    warnUnmodelled(spec.at('protocol'), id, 'the protocol UDP', 'it carries HTTP over TCP');
  const earlierMatches: unknown[] = [];
  for (const [index, rule] of spec.at('rules').items().entries()) {
    const owner = `rule ${index} of ${id}`;
    checkKeys(rule, KNOWN[kind].rule, owner);
    for (const ref of rule.at('backendRefs').items()) checkBackendRef(ref, object, owner, others);
    const written = listAt(rule.value, 'matches');
    const matches = (written.length > 0 ? written : [{}]).map((match) => mergePatch(ANY_PATH, match));
    if (
      kind === 'HTTPRoute' &&
      matches.every((match) => earlierMatches.some((earlier) => isDeepStrictEqual(earlier, match)))
    ) {
      rule.warn(
        'unreachable-rule',
        `${owner} matches only what an earlier rule does, so a cluster would send it nothing`,
      );
    }
    earlierMatches.push(...matches);
  }
}

function notePools({ object, field, isShortForm }: Manifest, others: readonly Field[]): void {
  for (const { name } of backendRefsByRule(object)
    .flat()
    .filter(({ isPool }) => isPool)) {
    const { findings } = field.origin;
    const pool = `the InferencePool ${name} of ${object.kind} ${qualifiedName(object)}`;
    if (object.kind !== 'HTTPRoute')
      field.at('spec', 'rules').report(`${pool} needs an HTTPRoute, since a picker reads each request`);
    findings.note(
      'info',
      'endpoint-picker',
      `an endpoint picker, with llm-d's scoring and not F5's, chooses the pods of ${pool}; weights play no part`,
    );
    const isPool = (other: Field) => other.at('kind').text === POOL_KIND && other.at('metadata', 'name').text === name;
    if (!isShortForm && !others.some(isPool))
      findings.note(
        'warning',
        'missing-pool',
        `${pool} is not in the manifests, so a cluster would fail its share; this run serves it`,
      );
  }
}

/** Names whatever the routes say that affects traffic, and that a run does not model. */
export function warnOfRoutes({ kept, others = [] }: Manifests): void {
  for (const manifest of kept) {
    const { kind } = manifest.object;
    if (!isRouteKind(kind)) continue;
    if (!manifest.isShortForm) checkRoute(manifest, kind, others);
    notePools(manifest, others);
  }
}

/** Of the backends that have no pod when their route comes. The ingress reports those that lose theirs later. */
export function warnOfEmptyBackends({ kept }: Manifests, backends: readonly BackendPlan[]): void {
  const empty = new Set(backends.filter(({ pods }) => pods === 0).map(({ name }) => name));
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
