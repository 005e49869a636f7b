import { formatDuration } from '../../../platform/duration.ts';
import { duration } from '../../../platform/fields.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import type { Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import type { Backends } from './backends/backends.ts';
import type { Routes } from './manifests/routes.ts';

export const WINDOW = {
  from: duration.optional().describe('When the window starts. By default, with the run.'),
  until: duration.optional().describe('When the window ends. By default, with the run.'),
};

/** Reports a moment at which the run is over. */
export function checkStart(field: Field, startMs: number, durationMs: number): void {
  if (startMs < durationMs) return;
  field.report(`${formatDuration(startMs)} is outside the run, which ends at ${formatDuration(durationMs)}`);
}

export function checkEnd(field: Field, startMs: number, endMs: number, durationMs: number): void {
  const end = formatDuration(endMs);
  if (endMs > durationMs) field.report(`${end} is outside the run, which ends at ${formatDuration(durationMs)}`);
  else if (endMs <= startMs) field.report(`${end} is not after the start, ${formatDuration(startMs)}`);
}

/** `from` and `until` of a map, which default to the whole run. */
export function readWindow(
  field: Field,
  { from = 0, until }: { from?: number; until?: number },
  durationMs: number,
): Window {
  checkStart(field.at('from'), from, durationMs);
  if (until !== undefined) checkEnd(field.at('until'), from, until, durationMs);
  return { fromMs: from, untilMs: until ?? durationMs };
}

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
    const isAlone = item.has('rule') && valid.rule !== undefined && !item.has('route');
    return isAlone ? item.at('rule').report('needs a route', 'key') : undefined;
  }
  const rule = typeof valid.rule === 'number' ? valid.rule : defaultRule;
  if (item.has('rule') && valid.rule === undefined) return route.ref;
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
