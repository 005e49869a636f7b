import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { readWeights } from '../../../platform/annotations/weights.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { type JsonObject, listAt, textAt } from '../../../platform/json.ts';
import { clamp, mean, round, sum } from '../../../platform/numbers.ts';
import { routeId } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import { titleOf } from '../../../reports/inspect/blocks.ts';
import type { Finding, FindingCode, InspectedRoute, InspectResult } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { unmodelledFieldsOf } from '../../input/scenario/manifests/manifests.ts';
import { nearRange } from '../inspect/backend-findings.ts';
import { backendsOf, type DraftRoute, type Noted, podsIn, under } from './draft.ts';
import type { Hardware } from './hardware.ts';
import { type harmsOf, isOutage } from './incidents.ts';
import {
  type CheckedRule,
  declaredShares,
  hasUnreadyPod,
  isPickedRule,
  overridesDeclared,
  type Split,
} from './subjects.ts';

const WEIGHT_POINTS = 0.1;
const SHARE_POINTS = 2;
/** Of more pods than this in a rule, only the heaviest and the lightest are checked. */
const MAX_PODS = 12;
/** Before the analyzer's first weights can reach the ingress. */
const OPENING = { until: '100ms' };
/** On kind a pod takes a moment to turn unready, by when the analyzer has rounded the weights. */
const SLOW_OPENING = { until: '10s', eventually: true };

const OVERRIDDEN =
  'With route scope an analyzer levels the pods instead. To keep the declared shares, set annotation.scope and ' +
  'ingress.scope to backend.';
const RELIEVED =
  "The dump's metrics show these pods overloaded while others have room, so they must lose much of their lead.";

export const serves = ({ pods }: Split) => sum([...pods.values()]) > 0;
const between = (min: number, max: number) => ({
  min: round(clamp(min, 0, 100), 2),
  max: round(clamp(max, 0, 100), 2),
});
const around = (percent: number, points: number) => between(percent - points, percent + points);
const near = ({ above, below }: ReturnType<typeof nearRange>) => between(above + 0.01, below - 0.01);
const windowFrom = (fromMs: number) => (fromMs > 0 ? { from: formatDuration(fromMs) } : {});

/** The split that the dump shows. An analyzer that continues leaves it at once, so only its start can be checked. */
export function observedChecks(subject: CheckedRule, fromMs: number, continues: boolean): Noted[] {
  const { route, target, observed } = subject;
  const isSlow = continues && hasUnreadyPod(subject);
  const window = isSlow ? SLOW_OPENING : continues ? OPENING : windowFrom(fromMs);
  if (!serves(observed) && !continues) {
    return under('No pod can take a request.', [{ check: 'failed', ...target, ...window, min: 100 }]);
  }
  const ranked = [...observed.pods].sort(([, a], [, b]) => b - a);
  const listed = ranked.length > MAX_PODS ? [...ranked.slice(0, 1), ...ranked.slice(-1)] : [...observed.pods];
  const pods = listed.map(([pod, percent]) => ({ who: { pod }, percent }));
  const backends = [...observed.backends].map(([backend, percent]) => ({ who: { backend }, percent }));
  const checks = (check: string, points: number, members: { who: JsonObject; percent: number }[], when = window) =>
    members.map(({ who, percent }) => ({ check, ...target, ...who, ...when, ...around(percent, points) }));
  if (isPickedRule(subject)) {
    const note = "Where requests go. An endpoint picker, which is not F5's, chooses among a pool's pods.";
    return under(note, checks('share', SHARE_POINTS, backends, windowFrom(fromMs)));
  }

  const [problem] = readWeights(route.annotation ?? '{}').problems;
  const setting = problem
    ? `Our ingress refuses the annotation, so the declared weights hold: ${problem.message}.`
    : `The split that the ingress ${continues ? 'starts with' : 'is set to'}.`;
  const refusal = problem && !target.rule ? [{ check: 'notice', code: problem.code }] : [];
  const requested = continues ? [] : checks('share', SHARE_POINTS, backends.length > 1 ? backends : pods);
  return [
    ...under(setting, [
      ...refusal,
      ...checks('weight', isSlow ? SHARE_POINTS : WEIGHT_POINTS, pods.length > 0 ? pods : backends),
    ]),
    ...under('Where requests go.', requested),
  ];
}

/** Halfway from a pod's dumped share to an even one among those that it competes with, and at least a tenth less. */
function reliefOf(pod: string, { rule, observed, scope }: CheckedRule): number {
  const rivals = rule.refs
    .filter(({ backend, weight }) => weight > 0 && (scope === 'route' || backend.pods.some(({ name }) => name === pod)))
    .flatMap(({ backend }) => backend.pods.flatMap(({ name }) => observed.pods.get(name) ?? []));
  const percent = observed.pods.get(pod) ?? 0;
  return round(Math.min((percent + mean(rivals)) / 2, 0.9 * percent), 2);
}

/** What should hold, from `fromMs` on. */
export function healthyChecks(subject: CheckedRule, fromMs: number, suffered?: ReturnType<typeof harmsOf>): Noted[] {
  const { harms = [], usualTtft } = suffered ?? {};
  const { route, rule, target } = subject;
  const window = windowFrom(fromMs);
  const isAnnotated = route.annotation !== undefined && !isPickedRule(subject);
  const ofRoute = { route: target.route, ...window };
  // One annotation serves every rule, so a backend that another rule uses needs its weights.
  const used = new Set(
    route.rules.flatMap(({ refs }) => refs.flatMap(({ backend, weight }) => (weight > 0 ? backend : []))),
  );
  const drained = isAnnotated ? rule.refs.filter(({ backend }) => !used.has(backend)) : [];
  const wellFormed = [
    { check: 'valid-weights', ...ofRoute },
    { check: 'stale-addresses', ...ofRoute, max: 0 },
    { check: 'missing-members', ...ofRoute, max: 0 },
  ];
  const check = (name: string, who: JsonObject, limits: JsonObject) => ({
    check: name,
    ...target,
    ...who,
    ...window,
    ...limits,
  });
  const unweighted = drained.map(({ backend }) => check('annotation-weight', { backend: backend.name }, { max: 0 }));
  const shares = declaredShares(subject).map(([backend, percent]) =>
    check(isPickedRule(subject) ? 'share' : 'weight', { backend }, near(nearRange(percent))),
  );
  const sharesNote = subject.isByGraphs
    ? "Each graph is near its share of the workers' GPUs."
    : `Each backend is near its declared share.${subject.scope === 'route' && overridesDeclared(subject) ? ` ${OVERRIDDEN}` : ''}`;
  const ready = rule.refs.flatMap(({ backend, weight }) =>
    weight > 0 ? { check: 'ready-pods', backend: backend.name, ...window, min: 1 } : [],
  );
  const relieved = subject.favourites.map(({ name }) =>
    check('weight', { pod: name }, { max: reliefOf(name, subject) }),
  );
  // No analyzer can spare the first requests that meet a dead pod, nor the few with which it tries the pod again.
  const hadOutage = harms.some(({ incident }) => isOutage(incident));
  return [
    ...under(
      'The annotation can be read, and lists the ready pods and no others.',
      isAnnotated && !target.rule ? wellFormed : [],
    ),
    ...under('A drained backend has no weight.', unweighted),
    ...under(sharesNote, shares),
    ...under('Each backend that is to get requests has a ready pod.', ready),
    ...under(RELIEVED, relieved),
    ...harms.flatMap(({ items }) => items),
    ...under('First tokens come in good time.', usualTtft && harms.length === 0 ? [check('ttft', {}, usualTtft)] : []),
    ...under('Every request is served.', hadOutage ? [] : [check('failed', {}, { max: 0 })]),
  ];
}

/** The errors of `inspect` that make `--expect healthy` fail, by the checks above. Any other cannot. */
const FAILS: Partial<Record<FindingCode, (subject: CheckedRule) => boolean>> = {
  'bad-annotation': isUnreadable,
  'bad-weight': isUnreadable,
  'stale-address': hasStrays,
  'unattributed-key': hasStrays,
  'no-usable-member': ({ observed }) => !serves(observed),
  'overloaded-favourite': ({ favourites }) => favourites.length > 0,
  'missing-service': ({ rule }) =>
    rule.inspected.backends.some(
      ({ membersFrom, declaredWeight }) => membersFrom === 'Service' && declaredWeight !== 0,
    ),
};

function isUnreadable({ route }: CheckedRule): boolean {
  return readWeights(route.annotation ?? '{}').problems.length > 0;
}

function hasStrays({ route }: CheckedRule): boolean {
  const own = new Set(podsIn(route.rules).map(({ address }) => address));
  return readWeights(route.annotation ?? '{}').entries.some(({ address }) => !own.has(address));
}

/** The errors in a dump that its scenario will not fail for. With `isPartial`, the user chose among the routes. `checked` have checks of their own. */
export function unexpressedErrors(
  inspection: InspectResult,
  subjects: readonly CheckedRule[],
  isPartial: boolean,
  checked: ReadonlySet<Finding>,
): string[] {
  const byRule = new Map(subjects.map((subject) => [subject.rule.inspected, subject]));
  const analyzers = new Set(
    [...byRule.keys()].flatMap((rule) => rule.analyzers.map((name) => `${ANALYZER_KIND} ${name}`)),
  );
  const chosen = new Set([...byRule.keys()].map(titleOfRoute));
  const ofRoutes = inspection.routes
    .filter((rule) => !isPartial || chosen.has(titleOfRoute(rule)))
    .flatMap((rule) => {
      const subject = byRule.get(rule);
      const lost = rule.findings.filter((one) => !checked.has(one) && !(subject && FAILS[one.code]?.(subject)));
      return lost.map((each) => ({ ...each, subject: titleOfRoute(rule) }));
    });
  const others = inspection.findings.filter(({ subject }) => !isPartial || analyzers.has(subject));
  const errors = [...ofRoutes, ...others].filter(({ severity }) => severity === 'error');
  const lines = errors.map(
    ({ code, subject, message }) =>
      `a scenario cannot express ${code}, so no check fails for it. ${subject}: ${message}`,
  );
  return [...new Set(lines)];
}

const titleOfRoute = (rule: InspectedRoute) => titleOf({ ...rule, rule: 0 });

/** What a dumped route and its Services say of the traffic, and the short form has no place for. */
export function unexpressedFields({ dumped, rules }: DraftRoute, view: ClusterView): string[] {
  const route = dumped && view.get(dumped.kind, dumped.namespace, dumped.name);
  if (!route) return [];
  const backends = backendsOf(rules);
  const services = backends.flatMap(({ namespace, dumpedName }) => view.get('Service', namespace, dumpedName) ?? []);
  // A run follows these two in a manifest.
  const filters = listAt(route, 'spec', 'rules')
    .flatMap((rule) => listAt(rule, 'filters'))
    .flatMap((filter) => /^(URLRewrite|RequestRedirect)$/.exec(textAt(filter, 'type') ?? '')?.[0] ?? [])
    .map((type) => `the ${type} filter of ${routeId(dumped)}`);
  return [...[route, ...new Set(services)].flatMap(unmodelledFieldsOf), ...filters];
}

export function unmodelledOf(name: string, { unmodelled, workers }: Hardware): string[] {
  const own = unmodelled.length > 0 ? [`${listOf(unmodelled, 'and')}, of the pods of ${name}.`] : [];
  return [...own, ...workers.flatMap((worker) => unmodelledOf(worker.name, worker.hardware))];
}
