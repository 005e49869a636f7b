import { splitOf } from '../../../platform/annotations/split.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { backendRefsByRule, isPicked, POOL_KIND, type RouteKind } from '../../../platform/routes.ts';
import { type Finding, finding, type InspectedRoute, type SplitReading } from '../../../reports/inspect/result.ts';
import { faultOfBackend } from '../../input/cluster/backend-faults.ts';
import { attachmentOf } from '../../input/cluster/gateways.ts';
import { complaintsOf, isBackendNotFound } from '../../input/cluster/statuses.ts';
import type { DumpedObject } from '../../input/cluster/versions.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import type { BareAnnotation } from '../../input/dump/dump.ts';
import { LIMITS } from '../../model/limits.ts';
import { claimFindings, deletionFindings } from './analyzers.ts';
import { keyStyleOf, numberTypesOf, scopeOf } from './annotation-style.ts';
import { annotationOf, capacityOf, problemFindings, sourceOf, versionsOfWeights, weightsOf } from './annotations.ts';
import { attribute } from './attribution.ts';
import { inspectPickedRule, inspectRule } from './inspect-rule.ts';
import { layoutsOf } from './readings.ts';
import { kubectlGet, percentOf, ROUTE_RESOURCES } from './wording.ts';

/** What in a rule's own `backendRefs` stands in the way of a split. */
function flawsOf(rule: unknown): { obstacle: string | undefined; findings: Finding[] } {
  let obstacle: string | undefined;
  const findings: Finding[] = [];
  for (const ref of listAt(rule, 'backendRefs')) {
    const [name, kind, weight] = [textAt(ref, 'name'), textAt(ref, 'kind') ?? 'Service', valueAt(ref, 'weight') ?? 1];
    if (name === undefined) obstacle = 'a backend has no name';
    else if (kind !== 'Service' && kind !== POOL_KIND && weight !== 0)
      obstacle = `the backend ${name} is of kind ${kind}, not Service`;
    if (typeof weight === 'number' && Number.isInteger(weight) && weight >= 0 && weight <= LIMITS.weight) continue;
    const message = `${name} is declared with weight ${JSON.stringify(weight)}, not a whole number from 0 to ${LIMITS.weight}`;
    findings.push(finding('bad-weight', message));
    obstacle = 'a declared weight is impossible';
  }
  return { obstacle, findings };
}

/** One entry for each rule. `claimants` are the analyzers that name the route. */
export function inspectRoute(route: KubeObject, claimants: readonly string[], view: ClusterView): InspectedRoute[] {
  const kind = route.kind as RouteKind;
  const declared = backendRefsByRule(route);
  // A route with no rule may still carry weights.
  const rules = declared.length > 0 ? declared : [[]];
  const weights = weightsOf(annotationOf(route, WEIGHTS_ANNOTATION));
  const attribution = attribute(rules, weights, view);
  const subject = { rules, weights, attribution, layouts: layoutsOf(attribution, weights, view) };
  const keyStyle = keyStyleOf(weights, attribution);
  const numbers = numberTypesOf(weights);
  const capacity = capacityOf(route);
  const versions = view.versionsOf(route);
  const distinct = versionsOfWeights(versions);
  const history = distinct.length > 1 ? distinct : [];
  const status = statusFindings(route, view);
  const shared = [
    ...status.shared,
    ...problemFindings(weights),
    ...capacity.findings,
    ...claimFindings(claimants, weights.text !== null, view).filter(
      ({ code }) => code !== 'no-annotation' || !rules.every(isPicked),
    ),
    ...deletionFindings(route),
  ];
  const otherRoutes = {
    message: 'a route of several backends, weighted by the same analyzer, would show what its numbers divide',
    command: kubectlGet(ROUTE_RESOURCES[kind]),
  };

  return rules.map((refs, rule) => {
    const flaws = flawsOf(valueAt(route, 'spec', 'rules', rule));
    const inspected = isPicked(refs) ? inspectPickedRule(refs, view) : inspectRule(refs, subject, flaws.obstacle);
    const { scope, backends, unplaced, readings } = inspected;
    return {
      name: route.metadata.name,
      namespace: namespaceOf(route),
      kind,
      rule,
      source: sourceOf((versions.at(-1) as DumpedObject).place),
      annotation: weights.text,
      keys: keyStyle.keys,
      scope,
      numberTypes: numbers.types,
      evidence: { keys: keyStyle.evidence, scope: inspected.evidence, numberTypes: numbers.evidence },
      backends,
      unplaced,
      readings,
      capacityReduction: capacity.limit,
      analyzers: claimants,
      history,
      findings: [...shared, ...(status.byRule[rule] ?? []), ...flaws.findings, ...inspected.findings],
      gaps: [...inspected.gaps, ...(inspected.isScopeOpen ? [otherRoutes] : [])],
    };
  });
}

function serviceFindings(route: KubeObject, rule: number, view: ClusterView): Finding[] {
  const written = listAt(route, 'spec', 'rules', rule, 'backendRefs');
  return (backendRefsByRule(route)[rule] ?? []).flatMap((ref) => {
    const isSame = (each: unknown) =>
      textAt(each, 'name') === ref.name && (textAt(each, 'namespace') ?? namespaceOf(route)) === ref.namespace;
    const faults = written.filter(isSame).flatMap((each) => faultOfBackend(ref, valueAt(each, 'port'), view) ?? []);
    return [...new Map(faults.map((fault) => [fault.message, fault])).values()].map(({ message, isInferred }) =>
      isInferred || ref.weight === 0
        ? finding('missing-service', message, 'warning')
        : finding('missing-service', `${message}, so its share of requests fails`),
    );
  });
}

/** Whether each rule's Services exist, and what the Gateway's controller says of the route. */
function statusFindings(route: KubeObject, view: ClusterView): { shared: Finding[]; byRule: Finding[][] } {
  const byRule = listAt(route, 'spec', 'rules').map((_, rule) => serviceFindings(route, rule, view));
  const shared = complaintsOf(route).flatMap((complaint) => {
    const { text, parent, isOutdated } = complaint;
    if (isBackendNotFound(complaint) && byRule.flat().length > 0) return [];
    const message = `its status${parent ? ` for ${parent}` : ''} says ${text}${isOutdated ? '; the spec has changed since' : ''}`;
    const code = isBackendNotFound(complaint) ? 'missing-service' : 'route-not-accepted';
    return finding(code, message, isOutdated && 'warning');
  });
  const parents = valueAt(route, 'status', 'parents');
  if (Array.isArray(parents) && parents.length === 0) {
    const message = "its status lists no parent, so no Gateway's controller has taken it";
    shared.push(finding('route-not-accepted', message, 'warning'));
  }
  // A controller's own word counts for more than our reading of its Gateway.
  const { refusal } = Array.isArray(parents) ? {} : attachmentOf(route, view);
  if (refusal) {
    const message = `${refusal.message}, so it gets no traffic`;
    shared.push(finding('route-not-accepted', message, refusal.isInferred && 'warning'));
  }
  return { shared, byRule };
}

const NEEDS = {
  route: 'with no route, the backends that the keys stand for and their declared weights are unknown',
  backend: 'the declared weights divide the route, and only the route has them',
  undetermined: 'the numbers may divide the route or only their own backend; the split depends on it',
};

/** An annotation with no route. Each key takes the place of a backend. */
export function inspectBare({ text, place }: BareAnnotation, view: ClusterView): InspectedRoute {
  const weights = weightsOf(text);
  const { scope, evidence } = scopeOf(weights, [...weights.byKey.keys()]);
  const numbers = numberTypesOf(weights);
  const pools = [...weights.byKey].map(([name, entries]) => ({
    name,
    namespace: '',
    weight: 1,
    members: entries.map(({ address }) => ({ id: address, address, namespace: '', pod: undefined })),
  }));
  const split = [...groupBy(splitOf(pools, weights.entries, 'route'), ({ backend }) => backend).values()];
  const reading = (each: SplitReading['scope']): SplitReading => {
    const percent = (share: number) => (each === 'route' ? percentOf(share) : null);
    return {
      scope: each,
      assumes: each === 'route' ? ['the annotation lists every pod'] : [],
      backends: split.map((shares) => ({
        percent: percent(sum(shares.map(({ share }) => share))),
        members: shares.map(({ share }) => percent(share)),
      })),
    };
  };
  const settled = scope === 'route' ? reading(scope).backends : [];
  const isReadable = weights.problems.length === 0 && weights.entries.length > 0;
  return {
    name: null,
    namespace: null,
    kind: null,
    rule: 0,
    source: sourceOf(place),
    annotation: text,
    keys: 'undetermined',
    scope,
    numberTypes: numbers.types,
    evidence: { keys: 'there is no route to compare them with', scope: evidence, numberTypes: numbers.evidence },
    backends: [...weights.byKey].map(([name, entries], index) => ({
      name,
      namespace: null,
      declaredWeight: null,
      declaredPercent: null,
      effectivePercent: settled[index]?.percent ?? null,
      membersFrom: 'annotation',
      members: entries.map(({ address, weight }, position) => ({
        address,
        pod: view.podAt(address)?.pod ?? null,
        ready: view.podAt(address)?.ready ?? null,
        weight,
        effectivePercent: settled[index]?.members[position] ?? null,
      })),
    })),
    unplaced: [],
    readings: scope === 'undetermined' && isReadable ? [reading('route'), reading('backend')] : [],
    capacityReduction: null,
    analyzers: [],
    history: [],
    findings: [
      ...problemFindings(weights),
      ...(isReadable && scope !== 'route' ? [finding('undetermined', NEEDS[scope])] : []),
    ],
    gaps: [
      { message: NEEDS.route, command: kubectlGet(`${ROUTE_RESOURCES.HTTPRoute},endpointslices`) },
      { message: 'or, if it is from an L4Route', command: kubectlGet(`${ROUTE_RESOURCES.L4Route},endpointslices`) },
    ],
  };
}
