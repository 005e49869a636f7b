import type { MemberView } from '../../../mocks/ingress/route-state.ts';
import { sum } from '../../../platform/numbers.ts';
import { routeName, ruleIndex } from '../declaration.ts';
import { boundedBy, defineCheck, NO_ROUTE, NUMBERS, noData } from './check.ts';
import { annotationGaps, emptyRuleGaps, lapseGaps, specsOn, throughout } from './gaps.ts';

const NO_DECISION = 'the analyzer made no decision';

/** What some pods gain, the others lose, so each point is counted once. */
function pointsMoved(before: readonly MemberView[], after: readonly MemberView[]): number {
  const changes = new Map<string, number>();
  for (const { pod, percent } of before) changes.set(pod, (changes.get(pod) ?? 0) - percent);
  for (const { pod, percent } of after) changes.set(pod, (changes.get(pod) ?? 0) + percent);
  return sum([...changes.values()].map(Math.abs)) / 2;
}

export const weightMovement = defineCheck({
  description: 'The mean points of weight, out of 100, that change hands in a schedule period. With no `rule`, rule 0.',
  fields: { route: routeName, rule: ruleIndex, ...NUMBERS.fields },
  ...boundedBy(NUMBERS),
  title: () => 'points of weight moved a cycle',
  gaps(check, { fromMs, untilMs }, recording) {
    const isMeantToDecide = specsOn(check.route, recording).length > 0 && !recording.foreignAnalyzer;
    const decisions = recording.decisionsOn(check.route);
    const hasDecided = decisions.some(({ atMs }) => atMs >= fromMs && atMs < untilMs);
    return [
      ...annotationGaps(check, recording),
      ...throughout(isMeantToDecide && !hasDecided && NO_DECISION),
      ...(isMeantToDecide ? lapseGaps(decisions, { fromMs, untilMs }, recording, NO_DECISION) : []),
      ...emptyRuleGaps(check, recording),
    ];
  },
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
