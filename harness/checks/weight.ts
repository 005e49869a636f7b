import type { RouteView } from '../../mocks/ingress/route-state.ts';
import { sum } from '../../platform/numbers.ts';
import type { RouteSubject } from '../run/recording.ts';
import { eventually, NUMBERS, PERCENTS } from './bounds.ts';
import { defineCheck } from './check.ts';
import { isSubject, type MemberSubject, memberProblems, NO_ROUTE, onRoute, routeMember } from './subject.ts';

/** The subject's members in the named rule, or else in the first rule that has it. */
function membersOf({ rules }: RouteView, subject: MemberSubject & RouteSubject) {
  const byRule = rules.map((members) => members.filter(({ pod, backend }) => isSubject(subject, pod, backend)));
  return (subject.rule === undefined ? byRule.find((members) => members.length > 0) : byRule[subject.rule]) ?? [];
}

export const weight = defineCheck({
  fields: { ...routeMember, ...PERCENTS.fields, eventually },
  problems: (check) => [...memberProblems(check), ...PERCENTS.problems(check)],
  subject: (check) => `weight of ${check.pod ?? check.backend}${onRoute(check)}`,
  expected: PERCENTS.expected,
  judge(check, window, recording) {
    const moments = recording.viewsIn(check.route, window).map(({ atMs, view }) => ({
      atMs,
      values: view.rules.length === 0 ? [] : [sum(membersOf(view, check).map(({ percent }) => percent))],
    }));
    return PERCENTS.verdictOver(moments, check, NO_ROUTE);
  },
});

export const annotationWeight = defineCheck({
  fields: { ...routeMember, ...NUMBERS.fields, eventually },
  problems: (check) => [...memberProblems(check), ...NUMBERS.problems(check)],
  subject: (check) => `annotation weight of ${check.pod ?? check.backend}${onRoute(check)}`,
  expected: NUMBERS.expected,
  judge(check, window, recording) {
    const moments = recording.viewsIn(check.route, window).map(({ atMs, view }) => ({
      atMs,
      values:
        view.annotation === null || view.isUnreadable
          ? []
          : [sum(membersOf(view, check).map(({ written }) => written ?? 0))],
    }));
    return NUMBERS.verdictOver(moments, check, 'the route had no annotation in the window that could be read');
  },
});
