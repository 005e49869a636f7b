import { type BackendPlan, everyTemplate } from '../../model/scenario.ts';
import { defineCheck, noData, PERCENTS } from './check.ts';
import { throughout } from './gaps.ts';
import { measureGaps, onRequests, someRequests } from './measure.ts';

export const cacheHits = defineCheck({
  description: 'The percent of the prompt tokens of completed requests that a prefix cache held.',
  fields: { ...someRequests, ...PERCENTS.fields },
  ...onRequests(PERCENTS),
  title: () => 'cache hits',
  gaps(check, window, recording) {
    const reached = new Set([...recording.outcomesIn(window, check).pods.values()].flatMap(({ backends }) => backends));
    const caches = ({ name, serves, profile }: BackendPlan) =>
      reached.has(serves?.frontend ?? name) && profile.prefixCaching;
    const isOff = reached.size > 0 && !everyTemplate(recording.scenario).some(caches);
    return [...measureGaps(check, window, recording), ...throughout(isOff && 'prefixCaching was off')];
  },
  judge(check, window, recording) {
    const { cacheHitPercent, requests } = recording.outcomesIn(window, check);
    return cacheHitPercent === null
      ? noData(`none of the ${requests} requests had an answer`)
      : PERCENTS.verdict(cacheHitPercent, check);
  },
});
