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
  judge(check, { fromMs, untilMs }, { podChanges }) {
    const ready = new Set<string>();
    // By time, so that of several changes at one instant only the outcome counts.
    const counts = new Map([[fromMs, 0]]);
    for (const { atMs, pod, backend, state } of podChanges) {
      if (backend !== check.backend || atMs >= untilMs) continue;
      if (state === 'ready') ready.add(pod);
      else ready.delete(pod);
      counts.set(Math.max(atMs, fromMs), ready.size);
    }
    const moments = Array.from(counts, ([atMs, count]) => ({ atMs, values: [count] }));
    return COUNTS.verdictOver(moments, check, 'the window is empty');
  },
});
