import { COUNTS } from './bounds.ts';
import { defineCheck } from './check.ts';
import { anyRoute, onRoute } from './subject.ts';

export const requests = defineCheck({
  fields: { ...anyRoute, ...COUNTS.fields },
  problems: COUNTS.problems,
  subject: (check) => `requests with an outcome${onRoute(check)}`,
  expected: COUNTS.expected,
  judge: (check, window, recording) => COUNTS.verdict(recording.requestsIn(window, check).requests, check),
});
