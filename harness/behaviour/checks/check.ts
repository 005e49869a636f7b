import type * as z from 'zod';
import type { Decision } from '../../../analyzer/ports/ports.ts';
import type { MemberView } from '../../../mocks/ingress/route-state.ts';
import type { Recording } from '../../model/recording.ts';
import type { CheckNeeds, Subject, Window } from '../../model/scenario.ts';
import { isSubject } from '../../model/tally.ts';
import { backendName, type Declaration, podName, type Resolved, routeName, ruleIndex } from '../declaration.ts';

export interface Verdict {
  readonly passed: boolean;
  readonly observed: number | readonly number[] | null;
  readonly saw: string;
  readonly atMs?: number;
}

/** A time in which a check could not observe its subject. */
export interface Gap extends Window {
  /** Such as `the route had no annotation`. */
  readonly why: string;
}

/** One kind of `expect[].check`. */
export interface CheckKind<Shape extends z.ZodRawShape = z.ZodRawShape> extends Declaration<Shape> {
  /** Such as `weight of llama-0 on chat`. */
  title(fields: Resolved<Shape>): string;
  /** Such as `at most 20%`. */
  expected(fields: Resolved<Shape>): string;
  needs?(fields: Resolved<Shape>): CheckNeeds;
  /** Where it could not observe its subject. It fails if one falls in its window, whatever it saw elsewhere. */
  gaps(fields: Resolved<Shape>, window: Window, recording: Recording): Gap[];
  /** Whether, given no `rule`, it counts the requests of all the route's rules. */
  readonly spansRules?: true;
  judge(fields: Resolved<Shape>, window: Window, recording: Recording): Verdict;
  /** What the analyzer's last decision says of a failure. By default, its reason for the subject's weight. */
  explain?(decision: Decision): string;
}

export const defineCheck = <Shape extends z.ZodRawShape>(kind: CheckKind<Shape>) => kind;

/** One route, or with none every request. */
export const anyRoute = { route: routeName.optional(), rule: ruleIndex };

/** A pod or a backend on a route. */
export const routeMember = {
  route: routeName,
  rule: ruleIndex,
  pod: podName.optional(),
  backend: backendName.optional(),
};
export const A_MEMBER = ['pod', 'backend'];

/** Such as ` on chat`, or nothing. */
export function onRoute({ route, rule }: Subject): string {
  if (!route) return '';
  const name = route.namespace === 'default' ? route.name : `${route.namespace}/${route.name}`;
  return ` on ${rule === undefined ? '' : `rule ${rule} of `}${name}`;
}

export const NO_ANNOTATION = 'the route had no annotation in the window';
export const NO_ROUTE = 'the route did not exist in the window';

/** The members of a rule that a check means. A backend is one of the rule's Services, or else a workload behind one. */
export function membersMeant(subject: Subject, members: readonly MemberView[], { backendsByPod }: Recording) {
  const isService = members.some(({ backend }) => backend === subject.backend);
  return members.filter(({ pod, backend }) =>
    isSubject(subject, pod, isService ? [backend] : (backendsByPod.get(pod)?.names ?? [])),
  );
}
