import { readWeights } from '../../../platform/annotations/weights.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { routeName } from '../declaration.ts';
import { noData } from './bounds.ts';
import { defineCheck, onRoute } from './check.ts';

function faultOf(annotation: string): string | undefined {
  const { entries, problems } = readWeights(annotation);
  if (problems[0]) return problems[0].message;
  return entries.length > 0 && entries.every(({ weight }) => weight === 0) ? 'every weight is 0' : undefined;
}

export const validWeights = defineCheck({
  description: 'Every annotation can be read, and its weights are finite, not negative and not all 0.',
  fields: { route: routeName },
  title: (check) => `annotations${onRoute(check)}`,
  expected: () => 'valid weights',
  judge(check, window, recording) {
    const written = recording.viewsIn(check.route, window).filter(({ view }) => view.annotation !== null);
    if (written.length === 0) return noData('the route had no annotation in the window');
    const faults = written.flatMap(({ atMs, view }) => {
      const fault = faultOf(view.annotation as string);
      return fault === undefined ? [] : [{ atMs, saw: `at ${formatDuration(atMs)} that ${fault}` }];
    });
    return { passed: faults.length === 0, observed: faults.length, saw: 'valid weights', ...faults[0] };
  },
});
