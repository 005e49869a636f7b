import { sum } from '../../../platform/numbers.ts';
import { isSubject } from '../../model/tally.ts';
import { A_MEMBER, boundedBy, defineCheck, noData, PERCENTS, routeMember } from './check.ts';
import { trafficGaps } from './gaps.ts';

export const share = defineCheck({
  description: 'The percent of admitted requests that went to a pod or backend.',
  fields: { ...routeMember, ...PERCENTS.fields },
  ...boundedBy(PERCENTS, A_MEMBER),
  title: () => 'share',
  spansRules: true,
  gaps: (check, _, recording) => trafficGaps(check, recording),
  judge(check, window, recording) {
    const pods = [...recording.requestsIn(window, check).pods];
    const admitted = sum(pods.map(([, pod]) => pod.admitted));
    if (admitted === 0) return noData('no request was admitted in the window');
    const own = sum(pods.map(([name, pod]) => (isSubject(check, name, pod.backends) ? pod.admitted : 0)));
    return PERCENTS.verdict((100 * own) / admitted, check);
  },
});
