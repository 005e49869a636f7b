import { isDeepStrictEqual } from 'node:util';
import { specOf } from '../../../analyzer/controller/claims.ts';
import { ANALYZER_KIND, type AnalyzerSpec } from '../../../analyzer/spec.ts';
import { namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { backendRefsByRule, isPicked, isRouteKind, routeId } from '../../../platform/routes.ts';
import type { BackendPlan, Scenario } from '../../model/scenario.ts';
import { backendsNamed, workloadsOfRule } from '../../model/scenario.ts';

/** A rule that can take traffic. */
export interface StarterTarget {
  /** How load and checks name it. */
  readonly subject: { readonly route: string; readonly rule?: number };
  readonly members: readonly { readonly backend: BackendPlan; readonly weight: number }[];
  readonly isWeighed: boolean;
}

export const analyzersOf = ({ objects }: Scenario): AnalyzerSpec[] =>
  objects
    .filter(({ kind }) => kind === ANALYZER_KIND)
    .map(specOf)
    .filter((spec) => typeof spec === 'object');

export function targetsOf(scenario: Scenario): StarterTarget[] {
  const weighed = new Set(analyzersOf(scenario).flatMap(({ applications }) => applications.map(routeId)));
  const routes = scenario.objects.filter(({ kind }) => isRouteKind(kind));
  return routes.flatMap((object) => {
    const { kind, metadata } = object;
    const hasNamesake = routes.some((other) => other !== object && other.metadata.name === metadata.name);
    const route = hasNamesake ? qualifiedName(object) : metadata.name;
    const isWeighed =
      isRouteKind(kind) && weighed.has(routeId({ kind, namespace: namespaceOf(object), name: metadata.name }));
    return backendRefsByRule(object).flatMap((refs, rule, rules) => {
      const members = workloadsOfRule(refs, (name) => backendsNamed(scenario.backends, name));
      // A picker treats a request alike whichever rule brought it.
      const isRepeat = isPicked(refs) && rules.slice(0, rule).some((earlier) => isDeepStrictEqual(earlier, refs));
      return members.length > 0 && !isRepeat
        ? [{ subject: { route, ...(rules.length > 1 && { rule }) }, members, isWeighed: isWeighed && !isPicked(refs) }]
        : [];
    });
  });
}
