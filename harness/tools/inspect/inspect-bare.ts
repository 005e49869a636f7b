import { splitOf } from '../../../platform/annotations/split.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { sum } from '../../../platform/numbers.ts';
import { finding, type InspectedRoute, type SplitReading } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import type { BareAnnotation } from '../../input/dump/dump.ts';
import { numberTypesOf, scopeOf } from './annotation-style.ts';
import { problemFindings, sourceOf, weightsOf } from './annotations.ts';
import { kubectlGet, percentOf, ROUTE_RESOURCES } from './wording.ts';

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
