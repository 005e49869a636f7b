import * as z from 'zod';
import { LADDERS } from '../../../analyzer/decide/ladder.ts';
import { AGGRESSIVENESS, analyzerSpec } from '../../../analyzer/spec.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { routeName } from '../declaration.ts';
import { reductionMoves } from './capacity-reduction.ts';
import { defineCheck, NO_ROUTE, noData } from './check.ts';
import { reductionGaps, specsOn } from './gaps.ts';

export const ladder = defineCheck({
  description: "Capacity reduction moves one of the preset's steps at a time, and no sooner than its next evaluation.",
  fields: {
    route: routeName,
    aggressiveness: z.enum(AGGRESSIVENESS).describe('The preset whose steps and pace are expected.'),
  },
  title: () => 'moves of capacity reduction',
  expected: ({ aggressiveness }) => `the steps and pace of ${aggressiveness}`,
  gaps: ({ route }, _, recording) => reductionGaps(route, recording),
  judge(check, window, recording) {
    const moves = reductionMoves(check.route, window, recording);
    if (!moves) return noData(NO_ROUTE);
    const { steps, periods } = LADDERS[check.aggressiveness];
    const rungs = [0, ...steps];
    // Half a period is allowed for, since a real cluster delivers some changes later than others.
    const minGapMs = (periods - 0.5) * recording.scenario.periodMs;
    const faults = moves.flatMap(({ atMs, from, to }, index) => {
      const gapMs = atMs - (moves[index - 1]?.atMs ?? -Infinity);
      const isOneStep = rungs.includes(to) && Math.abs(rungs.indexOf(to) - rungs.indexOf(from)) === 1;
      if (atMs < window.fromMs || (isOneStep && gapMs >= minGapMs)) return [];
      const why = isOneStep ? `only ${formatDuration(gapMs)} after the last move` : 'which is not one step';
      return [{ atMs, saw: `${from}% to ${to}% at ${formatDuration(atMs)}, ${why}` }];
    });
    if (moves.some(({ atMs }) => atMs >= window.fromMs)) {
      return { passed: faults.length === 0, observed: faults.length, saw: 'no illegal move', ...faults[0] };
    }
    // With no move to go by, only the resource can say which ladder it is.
    const presets = specsOn(check.route, recording).map(
      (spec) => analyzerSpec.safeParse(spec).data?.script.dynamicCapacityReduction.aggressiveness,
    );
    if (presets.includes(check.aggressiveness)) return { passed: true, observed: 0, saw: 'no move at all' };
    return noData(`the reduction never moved, and the analyzer is not set to ${check.aggressiveness}`);
  },
});
