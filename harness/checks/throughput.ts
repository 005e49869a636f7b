import { noData, TOKEN_RATES } from './bounds.ts';
import { defineCheck } from './check.ts';
import { anyRoute, NO_REQUESTS, onRoute } from './subject.ts';

export const throughput = defineCheck({
  fields: { ...anyRoute, ...TOKEN_RATES.fields },
  problems: TOKEN_RATES.problems,
  subject: (check) => `throughput${onRoute(check)}`,
  expected: TOKEN_RATES.expected,
  judge(check, window, recording) {
    const tally = recording.requestsIn(window, check);
    return tally.requests === 0 ? noData(NO_REQUESTS) : TOKEN_RATES.verdict(tally.outputTokensPerSecond(window), check);
  },
});
