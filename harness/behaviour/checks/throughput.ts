import { A_BOUND, boundProblems, TOKEN_RATES } from './bounds.ts';
import { anyRoute, defineCheck, onRoute } from './check.ts';
import { requestGaps } from './gaps.ts';

export const throughput = defineCheck({
  description: 'Output tokens a second.',
  fields: { ...anyRoute, ...TOKEN_RATES.fields },
  needsOneOf: [A_BOUND],
  problems: boundProblems,
  title: (check) => `throughput${onRoute(check)}`,
  expected: TOKEN_RATES.expected,
  spansRules: true,
  gaps: (check, window, recording) => requestGaps(recording.requestsIn(window, check)),
  judge(check, window, recording) {
    return TOKEN_RATES.verdict(recording.requestsIn(window, check).outputTokensPerSecond(window), check);
  },
});
