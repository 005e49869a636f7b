import type { MemberView } from '../../mocks/ingress/route-state.ts';
import { sum } from '../../platform/numbers.ts';
import { NUMBERS, noData } from './bounds.ts';
import { defineCheck } from './check.ts';
import { NO_ROUTE, onRoute, routeMember } from './subject.ts';

/** What some pods gain, the others lose, so each point is counted once. */
function pointsMoved(before: readonly MemberView[], after: readonly MemberView[]): number {
  const changes = new Map<string, number>();
  for (const { pod, percent } of before) changes.set(pod, (changes.get(pod) ?? 0) - percent);
  for (const { pod, percent } of after) changes.set(pod, (changes.get(pod) ?? 0) + percent);
  return sum([...changes.values()].map(Math.abs)) / 2;
}

export const weightMovement = defineCheck({
  fields: { route: routeMember.route, rule: routeMember.rule, ...NUMBERS.fields },
  problems: NUMBERS.problems,
  subject: (check) => `points of weight moved a cycle${onRoute(check)}`,
  expected: NUMBERS.expected,
  judge(check, window, recording) {
    const splits = recording.viewsIn(check.route, window).flatMap(({ view }) => {
      const members = view.rules[check.rule ?? 0];
      return members ? [members] : [];
    });
    if (splits.length === 0) return noData(NO_ROUTE);
    const points = sum(splits.map((split, index) => pointsMoved(splits[index - 1] ?? split, split)));
    return NUMBERS.verdict((points * recording.scenario.periodMs) / (window.untilMs - window.fromMs), check);
  },
});
