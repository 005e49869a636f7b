import type { RouteView } from '../../../mocks/ingress/route-state.ts';
import { sum } from '../../../platform/numbers.ts';
import type { Recording } from '../../model/recording.ts';
import type { Subject } from '../../model/scenario.ts';
import {
  A_MEMBER,
  boundedBy,
  defineCheck,
  eventually,
  membersMeant,
  NO_ROUTE,
  NUMBERS,
  PERCENTS,
  routeMember,
} from './check.ts';
import { annotationGaps, isWaitForCycle, podGaps, routeGaps, trafficGaps, viewGaps } from './gaps.ts';

/** The subject's members in the named rule, or else in the first rule that has it. */
function membersOf({ rules }: RouteView, subject: Subject, recording: Recording) {
  const byRule = rules.map((members) => membersMeant(subject, members, recording));
  return (subject.rule === undefined ? byRule.find((members) => members.length > 0) : byRule[subject.rule]) ?? [];
}

export const weight = defineCheck({
  description:
    "The percent of the rule's traffic that the ingress is set to send to a pod or backend. With no `rule`, the first rule that has it.",
  fields: { ...routeMember, ...PERCENTS.fields, eventually },
  ...boundedBy(PERCENTS, A_MEMBER),
  title: () => 'weight',
  gaps: (check, _, recording) => [...routeGaps(check, recording), ...trafficGaps(check, recording)],
  judge(check, window, recording) {
    const moments = recording.viewsIn(check.route, window).map(({ atMs, view }) => ({
      atMs,
      values: view.rules.length === 0 ? [] : [sum(membersOf(view, check, recording).map(({ percent }) => percent))],
    }));
    return PERCENTS.verdictOver(moments, check, NO_ROUTE);
  },
});

export const annotationWeight = defineCheck({
  description: 'The number in the annotation, summed for a backend.',
  fields: { ...routeMember, ...NUMBERS.fields, eventually },
  ...boundedBy(NUMBERS, A_MEMBER),
  title: () => 'annotation weight',
  gaps(check, _, recording) {
    // The ingress gives such a pod the mean weight, which is anything but a weight of 0.
    const omitted = viewGaps(check.route, recording, (view) => {
      const member = membersOf(view, check, recording).find(({ pod }) => view.missingMembers?.includes(pod));
      return member !== undefined && `the annotation omitted ${member.pod}`;
    });
    const lasting = omitted.filter((gap) => !isWaitForCycle(gap, recording));
    return [...annotationGaps(check, recording), ...podGaps(check, recording), ...lasting];
  },
  judge(check, window, recording) {
    const moments = recording.viewsIn(check.route, window).map(({ atMs, view }) => ({
      atMs,
      values:
        view.annotation === null || view.isUnreadable
          ? []
          : [sum(membersOf(view, check, recording).map(({ written }) => written ?? 0))],
    }));
    return NUMBERS.verdictOver(moments, check, 'the route had no annotation in the window that could be read');
  },
});
