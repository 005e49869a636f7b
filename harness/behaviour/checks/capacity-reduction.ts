import * as z from 'zod';
import { formatDuration } from '../../../platform/duration.ts';
import { percent } from '../../../platform/fields.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import type { Recording } from '../../model/recording.ts';
import type { Window } from '../../model/scenario.ts';
import { routeName, ruleIndex } from '../declaration.ts';
import { boundProblems, defineCheck, eventually, NO_ROUTE, noData, PERCENTS, type Verdict } from './check.ts';
import { reductionGaps } from './gaps.ts';

const describeSteps = (steps: readonly number[]) => (steps.length === 0 ? 'no step' : `the steps ${steps.join(', ')}`);

export const capacityReduction = defineCheck({
  description:
    "The route's capacity reduction, in percent. In place of bounds, `steps` is the exact list of values that it changed to.",
  fields: {
    route: routeName,
    rule: ruleIndex,
    ...PERCENTS.fields,
    eventually,
    steps: z.array(percent).optional().describe('The exact list of values that the reduction changed to.'),
  },
  needsOneOf: [['min', 'max', 'steps']],
  problems(check) {
    const isBounded = check.min !== undefined || check.max !== undefined;
    if (!check.steps) return boundProblems(check);
    return isBounded || check.eventually ? [{ field: 'steps', message: 'cannot go with min, max or eventually' }] : [];
  },
  title: () => 'capacity reduction',
  expected: (check) => (check.steps ? describeSteps(check.steps) : PERCENTS.expected(check)),
  explain: ({ reductionReason }) => `capacity reduction ${reductionReason ?? 'is not enabled'}`,
  gaps: ({ route }, _, recording) => reductionGaps(route, recording),
  judge(check, window, recording) {
    if (!check.steps) {
      const views = recording.viewsIn(check.route, window);
      const moments = views.map(({ atMs, view }) => ({ atMs, values: [view.capacityReduction] }));
      return PERCENTS.verdictOver(moments, check, NO_ROUTE);
    }
    const moves = reductionMoves(check.route, window, recording)?.filter(({ atMs }) => atMs >= window.fromMs);
    return moves ? judgeSteps(check.steps, moves, window.untilMs) : noData(NO_ROUTE);
  },
});

/** Each change of the reduction from the start of the run until the window ends. Undefined if there was no route. */
export function reductionMoves(route: RouteRef, { untilMs }: Window, recording: Recording) {
  const views = recording.viewsIn(route, { fromMs: 0, untilMs });
  const moves = views.map(({ atMs, view }, index) => ({
    atMs,
    from: views[index - 1]?.view.capacityReduction ?? 0,
    to: view.capacityReduction,
  }));
  return views.length === 0 ? undefined : moves.filter(({ from, to }) => from !== to);
}

function judgeSteps(
  expected: readonly number[],
  changes: readonly { atMs: number; to: number }[],
  untilMs: number,
): Verdict {
  const observed = changes.map(({ to }) => to);
  const wrong = changes.find((_, index) => observed[index] !== expected[index]);
  if (!wrong && observed.length === expected.length) return { passed: true, observed, saw: describeSteps(observed) };
  const atMs = wrong?.atMs ?? untilMs;
  const saw = `${describeSteps(observed)}${wrong ? ', going wrong at' : ' by'} ${formatDuration(atMs)}`;
  return { passed: false, observed, saw, atMs };
}
