import { backendName } from '../declaration.ts';
import { A_BOUND, boundProblems, COUNTS, eventually } from './bounds.ts';
import { defineCheck } from './check.ts';

export const readyPods = defineCheck({
  description: "How many of a backend's pods are ready.",
  fields: { backend: backendName, ...COUNTS.fields, eventually },
  needsOneOf: [A_BOUND],
  problems: boundProblems,
  title: ({ backend }) => `ready pods of ${backend}`,
  expected: COUNTS.expected,
  // Pods are counted as they come and go, so there is always a number.
  gaps: () => [],
  judge(check, { fromMs, untilMs }, recording) {
    const moments = recording
      .readyPodsOf(check.backend)
      .filter((span) => span.fromMs < untilMs && span.untilMs > fromMs)
      .map((span) => ({ atMs: Math.max(fromMs, span.fromMs), values: [span.value] }));
    return COUNTS.verdictOver(moments, check, 'the window is empty');
  },
});
