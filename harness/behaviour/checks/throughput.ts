import { A_BOUND, boundProblems, noData, TOKEN_RATES } from './bounds.ts';
import { anyRoute, defineCheck, NO_REQUESTS, onRoute } from './check.ts';

export const throughput = defineCheck({
  description: 'Output tokens a second.',
  fields: { ...anyRoute, ...TOKEN_RATES.fields },
  needsOneOf: [A_BOUND],
  problems: boundProblems,
  title: (check) => `throughput${onRoute(check)}`,
  expected: TOKEN_RATES.expected,
  judge(check, window, recording) {
    const tally = recording.requestsIn(window, check);
    return tally.requests === 0 ? noData(NO_REQUESTS) : TOKEN_RATES.verdict(tally.outputTokensPerSecond(window), check);
  },
});
