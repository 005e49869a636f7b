import { sum } from '../../../platform/numbers.ts';
import { backendName, routeName, ruleIndex } from '../declaration.ts';
import { boundedBy, defineCheck, membersMeant, NUMBERS, noData } from './check.ts';
import { emptyRuleGaps, podGaps, routeGaps } from './gaps.ts';

export const relativeWeight = defineCheck({
  description:
    "Each pod's mean weight over the window, where 1 is an even part of the rule's traffic, or of the backend's. With no `rule`, rule 0.",
  fields: { route: routeName, rule: ruleIndex, backend: backendName.optional(), ...NUMBERS.fields },
  ...boundedBy(NUMBERS),
  title: () => 'relative weight of each pod',
  gaps: (check, _, recording) => [
    ...routeGaps(check, recording),
    ...podGaps({ backend: check.backend }, recording),
    ...emptyRuleGaps(check, recording),
  ],
  judge(check, window, recording) {
    const views = recording.viewsIn(check.route, window);
    const pods = new Map<string, { weightedMs: number; presentMs: number }>();
    for (const [index, { atMs, view }] of views.entries()) {
      const spanMs = (views[index + 1]?.atMs ?? window.untilMs) - atMs;
      const members = view.rules[check.rule ?? 0] ?? [];
      const peers = check.backend === undefined ? members : membersMeant(check, members, recording);
      const even = sum(peers.map(({ percent }) => percent)) / peers.length;
      for (const { pod, percent } of peers) {
        const { weightedMs = 0, presentMs = 0 } = pods.get(pod) ?? {};
        pods.set(pod, { weightedMs: weightedMs + spanMs * (percent / even || 0), presentMs: presentMs + spanMs });
      }
    }
    const means = [...pods].map(([pod, { weightedMs, presentMs }]) => ({ pod, mean: weightedMs / presentMs }));
    if (means.length === 0) return noData('the route had no such pod in the window');
    const margin = ({ mean }: { mean: number }) =>
      Math.min(mean - (check.min ?? -Infinity), (check.max ?? Infinity) - mean);
    const { pod, mean } = means.reduce((worst, next) => (margin(next) < margin(worst) ? next : worst));
    const verdict = NUMBERS.verdict(mean, check);
    return { ...verdict, saw: `${verdict.saw} for ${pod}` };
  },
});
