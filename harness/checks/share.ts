import { sum } from '../../platform/numbers.ts';
import { noData, PERCENTS } from './bounds.ts';
import { defineCheck } from './check.ts';
import { isSubject, memberProblems, onRoute, routeMember } from './subject.ts';

export const share = defineCheck({
  fields: { ...routeMember, ...PERCENTS.fields },
  problems: (check) => [...memberProblems(check), ...PERCENTS.problems(check)],
  subject: (check) => `share of ${check.pod ?? check.backend}${onRoute(check)}`,
  expected: PERCENTS.expected,
  judge(check, window, recording) {
    const pods = [...recording.requestsIn(window, check).pods];
    const admitted = sum(pods.map(([, pod]) => pod.admitted));
    if (admitted === 0) return noData('no request was admitted in the window');
    const own = sum(pods.map(([name, pod]) => (isSubject(check, name, pod.backend) ? pod.admitted : 0)));
    return PERCENTS.verdict((100 * own) / admitted, check);
  },
});
