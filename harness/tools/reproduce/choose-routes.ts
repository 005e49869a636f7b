import { groupBy } from '../../../platform/grouping.ts';
import { UsageError } from '../../../platform/problems.ts';
import { countOf, unknownWord } from '../../../platform/wording.ts';
import type { InspectedRoute } from '../../../reports/inspect/result.ts';

/** The rules of one route. */
export type Rules = readonly [InspectedRoute, ...InspectedRoute[]];

const namesOf = ([{ namespace, name }]: Rules) => (name === null ? [] : [name, `${namespace}/${name}`]);
const matters = (rules: Rules) =>
  rules.some(
    ({ annotation, analyzers, findings }) =>
      annotation !== null ||
      analyzers.length > 0 ||
      findings.some(({ severity, code }) => severity === 'error' || code === 'endpoint-picker'),
  );

/** The routes that the user names, or else those with weights, an analyzer or an error. */
export function chooseRoutes(rules: readonly InspectedRoute[], wanted: readonly string[]) {
  const withBackends = rules.filter(({ backends, name }) => backends.length > 0 || name === null);
  const byRoute = groupBy(withBackends, (rule) =>
    rule.name === null ? rule : `${rule.kind} ${rule.namespace}/${rule.name}`,
  );
  const all = [...byRoute.values()] as unknown as Rules[];
  if (all.length === 0) {
    throw new UsageError(
      'nothing to reproduce: the dump holds no weights annotation, and no HTTPRoute or L4Route that names a Service',
    );
  }
  const known = all.flatMap(namesOf);
  for (const name of wanted) {
    if (!known.includes(name)) throw new UsageError(`--route: ${unknownWord('route', name, known)}`);
  }
  if (wanted.length > 0) {
    return { chosen: all.filter((route) => namesOf(route).some((name) => wanted.includes(name))), notes: [] };
  }
  const chosen = all.some(matters) ? all.filter(matters) : all;
  const others = all.length - chosen.length;
  const note = `Left out: ${countOf(others, 'route')} with no weights and no analyzer. --route takes any.`;
  return { chosen, notes: others > 0 ? [note] : [] };
}
