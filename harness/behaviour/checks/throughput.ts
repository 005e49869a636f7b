import { formatDuration } from '../../../platform/duration.ts';
import type { Window } from '../../model/scenario.ts';
import type { Tally } from '../../model/tally.ts';
import { defineCheck, PERCENTS, TOKEN_RATES } from './check.ts';
import { comparable, ratioVerdict, rivalOf, someRequests, speedGaps, versus } from './measure.ts';

const rateCheck = (
  name: string,
  description: string,
  scale: typeof PERCENTS | typeof TOKEN_RATES,
  rateOf: (tally: Tally, window: Window) => number,
) =>
  defineCheck({
    description,
    fields: { ...someRequests, versus, ...scale.fields },
    ...comparable(scale),
    title: () => name,
    judge(check, window, recording) {
      const value = rateOf(recording.outcomesIn(window, check), window);
      const rival = rivalOf(check, window, recording);
      return rival ? ratioVerdict(value, rateOf(rival, window), check, scale.format) : scale.verdict(value, check);
    },
  });

export const throughput = rateCheck('throughput', 'Output tokens a second.', TOKEN_RATES, (tally, window) =>
  tally.outputTokensPerSecond(window),
);

const goodPart = rateCheck(
  'goodput',
  "The percent of all requests that were served within the `objective`'s `ttft` and `itl`.",
  PERCENTS,
  ({ good, requests }) => (100 * good) / requests,
);

export const goodput: typeof goodPart = {
  ...goodPart,
  gaps: speedGaps,
  judge(check, window, recording) {
    const verdict = goodPart.judge(check, window, recording);
    const { ttftMs, itlMs } = recording.limits;
    return { ...verdict, saw: `${verdict.saw} within ttft ${formatDuration(ttftMs)} and itl ${formatDuration(itlMs)}` };
  },
};
