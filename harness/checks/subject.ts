import * as z from 'zod';
import type { RouteSubject } from '../run/recording.ts';
import type { FieldProblem } from '../scenario/scenario.ts';

const rule = z.int().min(0).optional();

/** One route, or with none every request. */
export const anyRoute = { route: z.string().optional(), rule };

/** A pod or a backend on a route. */
export const routeMember = { route: z.string(), rule, pod: z.string().optional(), backend: z.string().optional() };

export interface MemberSubject {
  readonly pod?: string | undefined;
  readonly backend?: string | undefined;
}

export function memberProblems({ pod, backend }: MemberSubject): FieldProblem[] {
  return pod === undefined && backend === undefined ? [{ message: 'needs a pod or a backend' }] : [];
}

export function isSubject(subject: MemberSubject, pod: string, backend: string): boolean {
  return subject.pod === undefined ? subject.backend === backend : subject.pod === pod;
}

/** Such as ` on chat`, or nothing. */
export function onRoute({ route, rule }: RouteSubject): string {
  if (!route) return '';
  const name = route.namespace === 'default' ? route.name : `${route.namespace}/${route.name}`;
  return ` on ${rule === undefined ? '' : `rule ${rule} of `}${name}`;
}

export const NO_REQUESTS = 'no request arrived in the window';
export const NO_ROUTE = 'the route did not exist in the window';
