import { groupBy } from '../../../platform/grouping.ts';
import { textAt } from '../../../platform/json.ts';
import { SERVICE_NAME_LABEL } from '../../../platform/members.ts';
import { sum } from '../../../platform/numbers.ts';
import { type BackendRef, PICKER_KIND, POOL_KIND } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import { finding, type Gap, type InspectedBackend, type SplitReading } from '../../../reports/inspect/result.ts';
import { pickerFaultsOf } from '../../input/cluster/backend-faults.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { weightsOf } from './annotations.ts';
import { backendId } from './attribution.ts';
import { backendFindings, straysOf } from './backend-findings.ts';
import { agreed, type ReadingInput, readingsOf } from './readings.ts';
import { kubectlGet, percentOf } from './wording.ts';

function backendsOf(rule: readonly BackendRef[], readings: readonly SplitReading[], subject: ReadingInput) {
  const { attribution, weights } = subject;
  const declaredTotal = sum(rule.map(({ weight }) => weight));
  return rule.map((ref, index): InspectedBackend => {
    const { from = null, members = [] } = attribution.backends.get(backendId(ref)) ?? {};
    const isOwn = (key: string) => attribution.ties.get(key)?.backends.some((it) => backendId(it) === backendId(ref));
    return {
      name: ref.name,
      namespace: ref.namespace,
      declaredWeight: ref.weight,
      declaredPercent: declaredTotal > 0 ? percentOf(ref.weight / declaredTotal) : 0,
      effectivePercent: agreed(readings.map(({ backends }) => backends[index]?.percent)),
      membersFrom: from,
      members: members.map(({ address, pod = null, ready = null }, position) => {
        const written = weights.byAddress.get(address) ?? [];
        const own = written.length > 1 ? written.find(({ key }) => isOwn(key)) : undefined;
        const effectivePercent = agreed(readings.map(({ backends }) => backends[index]?.members[position]));
        return { address, pod, ready, weight: (own ?? written[0])?.weight ?? null, effectivePercent };
      }),
    };
  });
}

function endpointGaps(rule: readonly BackendRef[], { attribution, weights, layouts }: ReadingInput): Gap[] {
  const gaps = (backends: readonly { ref: BackendRef }[], describe: (names: string) => string) =>
    [...groupBy(backends, ({ ref }) => ref.namespace)].map(([namespace, own]) => {
      const names = own.map(({ ref }) => ref.name);
      const selector = `${SERVICE_NAME_LABEL}${names.length === 1 ? `=${names[0]}` : ` in (${names.join(',')})`}`;
      return { message: describe(someOf(names)), command: kubectlGet('endpointslices', namespace, selector) };
    });
  const seen = rule.flatMap((ref) => attribution.backends.get(backendId(ref)) ?? []);
  const unlisted = seen.filter(({ from }) => from === null || from === 'annotation');
  const doubted = seen.filter(({ from, isDated }) => isDated || (from === 'Pod' && layouts.length > 1));
  const consequence =
    weights.text === null
      ? 'the split assumes ready pods there'
      : 'stale addresses and pods left out cannot be found there';
  return [
    ...gaps(unlisted, (names) => `the dump has no endpoints of ${names}, so ${consequence}`),
    ...gaps(doubted, (names) => `the dump has no current endpoints of ${names}, so it may not show all the pods there`),
  ];
}

/** `obstacle` is what keeps the rule's split from being worked out at all. */
export function inspectRule(rule: readonly BackendRef[], subject: ReadingInput, obstacle: string | undefined) {
  const { weights, attribution, rules } = subject;
  const { scope, evidence, readings: possible } = readingsOf(rule, subject);
  const readings = obstacle === undefined ? possible : [];
  const backends = backendsOf(rule, readings, subject);
  const { unplaced, findings: strayFindings } = straysOf(rule, subject);
  const isSettled = backends.every((it) => [it, ...it.members].every((each) => each.effectivePercent !== null));
  const hasWeights = unplaced.length > 0 || backends.some(({ members }) => members.some((it) => it.weight !== null));
  const isScopeOpen = scope === 'undetermined' && hasWeights && weights.problems.length === 0 && rule.length > 0;

  const doubts = obstacle === undefined ? [] : [finding('undetermined', `the split cannot be told: ${obstacle}`)];
  if (isScopeOpen) {
    const outcome = isSettled ? 'both give the same split here' : 'the split depends on it';
    const message = `the numbers may divide the route or only their own backend; ${outcome}`;
    doubts.push(finding('undetermined', message, isSettled && 'info'));
  }
  if (!isSettled && weights.problems.length === 0) {
    const unseen = backends.filter(({ membersFrom }) => membersFrom === null).map(({ name }) => name);
    if (unseen.length > 0 || attribution.looseKeys.length > 0 || subject.layouts.length > 1) {
      const whose = someOf(unseen) || 'each backend';
      doubts.push(finding('undetermined', `the split cannot be told without knowing which pods belong to ${whose}`));
    }
  }
  const served = new Set(rules.flatMap((refs) => refs.filter(({ weight }) => weight > 0).map(backendId)));
  return {
    scope,
    evidence,
    isScopeOpen: isScopeOpen && !isSettled,
    backends,
    unplaced,
    readings: readings.length > 1 ? readings : [],
    findings: [...strayFindings, ...doubts, ...backendFindings(backends, weights, served, obstacle !== undefined)],
    gaps: endpointGaps(rule, subject),
  };
}

const UNWEIGHTED = { weight: null, effectivePercent: null };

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
      members: members.map(({ address, pod = null, ready }) => ({ address, pod, ready, ...UNWEIGHTED })),
    };
  });
  const pools = rule.filter(({ isPool }) => isPool);
  const findings = [
    ...pools.map((pool) => {
      const choice = `${pickerOf(pool, view)} chooses a pod of the ${POOL_KIND} ${pool.name} for each request`;
      return finding('endpoint-picker', `${choice}; weights play no part`);
    }),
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
