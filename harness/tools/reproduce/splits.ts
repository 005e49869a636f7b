import { splitOf } from '../../../platform/annotations/split.ts';
import { readWeights, SCOPES, type Scope } from '../../../platform/annotations/weights.ts';
import { sum } from '../../../platform/numbers.ts';
import { assumed, type Draft, type DraftRoute, type DraftRule } from './draft.ts';

/** In percent of a rule's traffic, by name. Only ready pods are listed. */
export interface Split {
  readonly pods: ReadonlyMap<string, number>;
  readonly backends: ReadonlyMap<string, number>;
}

/** What the ingress makes of an annotation. With none, or one that it refuses, the declared weights hold. */
export function splitUnder(annotation: string | undefined, { refs }: DraftRule, scope: Scope): Split {
  const { entries, problems } = readWeights(annotation ?? '{}');
  const rule = refs.map(({ backend: { name, namespace, pods }, weight }) => ({
    name,
    namespace,
    weight,
    members: pods.flatMap(({ name, address, isReady }) => (isReady ? { id: name, pod: name, address, namespace } : [])),
  }));
  const shares = splitOf(rule, problems.length > 0 ? [] : entries, scope);
  const percentOf = (name: string) =>
    sum(shares.map(({ backend, share }) => (backend.name === name ? 100 * share : 0)));
  return {
    pods: new Map(shares.map(({ member, share }) => [member.id, 100 * share])),
    backends: new Map(rule.map(({ name }) => [name, percentOf(name)])),
  };
}

function dependsOnScope({ annotation, rules }: DraftRoute): boolean {
  return rules.some((rule) => {
    const [one, other] = SCOPES.map((scope) => splitUnder(annotation, rule, scope).pods) as [
      Split['pods'],
      Split['pods'],
    ];
    return [...one].some(([pod, percent]) => Math.abs(percent - (other.get(pod) ?? 0)) > 1e-6);
  });
}

/** The scenario's scope, and the routes that show the other one. */
export function chooseScope(
  { routes }: Draft,
  chosen: Scope | undefined,
): { scope: Scope; exceptions: DraftRoute[]; notes: string[] } {
  if (chosen) return { scope: chosen, exceptions: [], notes: [`The scope was chosen with --scope ${chosen}.`] };
  const shows = (scope: string) => (route: DraftRoute) =>
    route.rules.some(({ inspected }) => inspected.scope === scope);
  const sensitive = routes.filter(dependsOnScope);
  const [byRoute, byBackend] = SCOPES.map((scope) => sensitive.find(shows(scope)));
  const scope = !byRoute && (byBackend || routes.some(shows('backend'))) ? 'backend' : 'route';
  const exceptions =
    byRoute && byBackend ? routes.filter((route) => shows('backend')(route) && !shows('route')(route)) : [];
  const open = sensitive
    .filter((route) => !shows(scope)(route) && !exceptions.includes(route))
    .map(({ label }) => label);
  const other = scope === 'route' ? 'backend' : 'route';
  const guess = `${scope} scope. The dump leaves it undetermined for ${open.join(', ')}, where --scope ${other} gives another split.`;
  return { scope, exceptions, notes: open.length > 0 ? [assumed(guess)] : [] };
}
