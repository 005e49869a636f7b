import type { RouteView } from '../../../mocks/ingress/route-state.ts';
import { readWeights } from '../../../platform/annotations/weights.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { routeName } from '../declaration.ts';
import { defineCheck, NO_ANNOTATION, noData } from './check.ts';
import { isWaitForCycle, routeGaps, unannotated, viewGaps } from './gaps.ts';

function faultOf(annotation: string): string | undefined {
  const { entries, problems } = readWeights(annotation);
  if (problems[0]) return problems[0].message;
  return entries.length > 0 && entries.every(({ weight }) => weight === 0) ? 'every weight is 0' : undefined;
}

function omitsEveryPod({ missingMembers, rules }: RouteView): string | false {
  const hasWeight = rules.flat().some(({ written, hasLeft }) => written !== undefined && !hasLeft);
  return missingMembers !== undefined && !hasWeight && 'the annotation omits every ready pod';
}

export const validWeights = defineCheck({
  description:
    'Every annotation can be read, and its weights are finite, not negative, not all 0, and some are for ready pods.',
  fields: { route: routeName },
  title: () => 'annotations',
  expected: () => 'valid weights',
  gaps: (check, _, recording) => [...routeGaps(check, recording), ...unannotated(check.route, recording)],
  judge(check, window, recording) {
    const written = recording.viewsIn(check.route, window).filter(({ view }) => view.annotation !== null);
    if (written.length === 0) return noData(NO_ANNOTATION);
    const faults = written.flatMap(({ atMs, view }) => {
      const fault = faultOf(view.annotation as string);
      return fault === undefined ? [] : [{ atMs, saw: `at ${formatDuration(atMs)} that ${fault}` }];
    });
    for (const gap of viewGaps(check.route, recording, omitsEveryPod)) {
      const atMs = Math.max(gap.fromMs, window.fromMs);
      if (isWaitForCycle(gap, recording) || atMs >= Math.min(gap.untilMs, window.untilMs)) continue;
      faults.push({ atMs, saw: `at ${formatDuration(atMs)} that ${gap.why}` });
    }
    return { passed: faults.length === 0, observed: faults.length, saw: 'valid weights', ...faults[0] };
  },
});
