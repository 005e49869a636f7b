import type { RouteRef } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import type { Field } from '../document/field.ts';
import type { Backends } from './backends.ts';
import type { Routes } from './routes.ts';

/** What load, events and checks may refer to. */
export interface Names {
  readonly routes: Routes;
  readonly backends: Backends;
}

/**
 * Checks that the `route`, `rule`, `pod` and `backend` among an item's `valid` fields exist and belong together, and
 * returns the route. With no `rule` and no `defaultRule`, any rule of the route will do.
 */
export function resolveSubject(
  item: Field,
  valid: Readonly<Record<string, unknown>>,
  { routes, backends }: Names,
  defaultRule?: number,
): RouteRef | undefined {
  const fieldOf = (key: string) => item.at(key).holding(valid[key]);
  const [podOwner, named] = [backends.findByPod(fieldOf('pod')), backends.find(fieldOf('backend'))];
  backends.find(fieldOf('versus').at('backend'));
  if (valid.pod !== undefined && valid.backend !== undefined) {
    item.at('backend').report('cannot go with pod; give only one of pod or backend', 'key');
  }
  const route = routes.find(fieldOf('route'));
  if (!route) {
    const isAlone = item.at('rule').isGiven && valid.rule !== undefined && !item.at('route').isGiven;
    return isAlone ? item.at('rule').report('needs a route', 'key') : undefined;
  }
  const rule = typeof valid.rule === 'number' ? valid.rule : defaultRule;
  if (item.at('rule').isGiven && valid.rule === undefined) return route.ref;
  if (rule !== undefined && !routes.checkRule(route, rule, item.at('rule'))) return route.ref;

  const meant = podOwner ?? named;
  const refs = route.versions.flatMap((rules) => (rule === undefined ? rules.flat() : (rules[rule] ?? [])));
  const members = [...new Set(refs.map(({ name }) => name))];
  const isOnRoute = meant?.some(({ services }) => services.some((name) => members.includes(name)));
  if (meant && !isOnRoute && routes.isComplete && members.every((name) => backends.named(name).length > 0)) {
    const key = podOwner ? 'pod' : 'backend';
    const isOneOfSeveral = rule !== undefined && route.versions.some((rules) => rules.length > 1);
    const where = `${isOneOfSeveral ? `rule ${rule} of ` : ''}route ${route.ref.name}`;
    item.at(key).report(`${valid[key]} is not on ${where}, which has ${listOf(members, 'and') || 'no backends'}`);
  }
  return route.ref;
}
