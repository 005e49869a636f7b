import { backendName } from '../declaration.ts';
import { boundedBy, COUNTS, defineCheck, eventually } from './check.ts';

export const readyPods = defineCheck({
  description: "How many of a backend's pods are ready.",
  fields: { backend: backendName, ...COUNTS.fields, eventually },
  ...boundedBy(COUNTS),
  title: () => 'ready pods',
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
