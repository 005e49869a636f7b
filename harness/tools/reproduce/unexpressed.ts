import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { readWeights } from '../../../platform/annotations/weights.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { routeId } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import { titleOf } from '../../../reports/inspect/blocks.ts';
import type { Finding, FindingCode, InspectedRoute, InspectResult } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { unmodelledFieldsOf } from '../../input/scenario/manifests.ts';
import { serves } from './checks.ts';
import type { DraftRoute } from './draft.ts';
import type { Hardware } from './hardware.ts';
import type { CheckedRule } from './subjects.ts';

/** The errors of `inspect` that make `--expect healthy` fail, by the checks of checks.ts. Any other cannot. */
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
  const own = new Set(
    route.rules.flatMap(({ refs }) => refs.flatMap(({ backend }) => backend.pods.map(({ address }) => address))),
  );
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
  return [
    ...new Set(
      errors.map(
        ({ code, subject, message }) =>
          `a scenario cannot express ${code}, so no check fails for it. ${subject}: ${message}`,
      ),
    ),
  ];
}

const titleOfRoute = (rule: InspectedRoute) => titleOf({ ...rule, rule: 0 });

/** What a dumped route and its Services say of the traffic, and the short form has no place for. */
export function unexpressedFields({ dumped, rules }: DraftRoute, view: ClusterView): string[] {
  const route = dumped && view.get(dumped.kind, dumped.namespace, dumped.name);
  if (!route) return [];
  const backends = rules.flatMap(({ refs }) => refs.map(({ backend }) => backend));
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
