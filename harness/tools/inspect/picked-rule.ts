import { textAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { type BackendRef, PICKER_KIND, POOL_KIND } from '../../../platform/routes.ts';
import { finding, type InspectedBackend } from '../../../reports/inspect/result.ts';
import { pickerFaultsOf } from '../../input/cluster/backend-faults.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { weightsOf } from './annotations.ts';
import { backendFindings } from './backend-findings.ts';
import type { inspectRule } from './inspect-rule.ts';
import { kubectlGet, percentOf } from './wording.ts';

function pickerOf(pool: BackendRef, view: ClusterView): string {
  const [{ namespace, name }, own] = [pool, view.pickerOf(pool)];
  if (own) return `the ${PICKER_KIND} ${own.metadata.name}`;
  const named = textAt(view.get(POOL_KIND, namespace, name), 'spec', 'endpointPickerRef', 'name');
  return `the endpoint picker${named ? ` ${named}` : ''}`;
}

/** A rule that leads to an InferencePool. Declared weights divide it among its backends, and the annotation plays no part. */
export function inspectPickedRule(rule: readonly BackendRef[], view: ClusterView): ReturnType<typeof inspectRule> {
  const total = sum(rule.map(({ weight }) => weight));
  const backends = rule.map(({ name, namespace, weight, isPool }): InspectedBackend => {
    const { from = null, members = [] } = view.membersOf(namespace, name) ?? {};
    const percent = total > 0 ? percentOf(weight / total) : 0;
    return {
      name,
      namespace,
      isPool,
      declaredWeight: weight,
      declaredPercent: percent,
      effectivePercent: percent,
      membersFrom: from,
      members: members.map(({ address, pod = null, ready }) => ({
        address,
        pod,
        ready,
        weight: null,
        effectivePercent: null,
      })),
    };
  });
  const pools = rule.filter(({ isPool }) => isPool);
  const findings = [
    ...pools.map((pool) =>
      finding(
        'endpoint-picker',
        `${pickerOf(pool, view)} chooses a pod of the ${POOL_KIND} ${pool.name} for each request; weights play no part`,
      ),
    ),
    ...pickerFaultsOf(rule, view).map(({ code, message }) =>
      finding(code, `${message}, so BNK would not serve the rule`),
    ),
    ...backendFindings(backends, weightsOf(null), new Set(), false),
  ];
  const gaps = backends
    .filter(({ membersFrom }) => membersFrom === null)
    .map(({ name, namespace }) => ({
      message: `which pods ${name} has`,
      command: kubectlGet('inferencepools,pods', namespace ?? undefined),
    }));
  const evidence = 'an endpoint picker chooses the pods';
  return { scope: 'undetermined', evidence, isScopeOpen: false, backends, unplaced: [], readings: [], findings, gaps };
}
