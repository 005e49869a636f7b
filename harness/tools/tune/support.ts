import { groupBy } from '../../../platform/grouping.ts';
import { formatPercent, mean } from '../../../platform/numbers.ts';
import { refuseAny } from '../../../platform/problems.ts';
import { throttles } from './candidates.ts';
import type { Measurement } from './measurement.ts';
import type { Plan } from './plan.ts';
import type { Standing } from './standings.ts';
import { didThrottle, doParametersMatter } from './verdict.ts';

/** With more errors than this under every candidate, goodput says more of their cause than of any setting. */
const MAX_ERRORS_PERCENT = 10;

const percentOf = (runs: readonly Measurement[], count: (run: Measurement) => number | undefined) =>
  mean(runs.map((run) => (100 * (count(run) ?? 0)) / run.requests));

/** What `run` would warn of in any of a scenario's runs: the first message of each code. */
export function warningsIn(runs: readonly Measurement[]): string[] {
  const all = runs.flatMap(({ warnings = [] }) => warnings);
  return Array.from(groupBy(all, ({ code }) => code).values(), ([{ message }]) => message);
}

/** Why requests fail under the candidate with the fewest errors. Undefined where none does. */
export function describeErrors(
  standings: readonly Standing[],
  scenario: number,
): { percent: number; text: string } | undefined {
  const [runs = []] = standings
    .map(({ runs }) => runs[scenario] ?? [])
    .sort((a, b) => percentOf(a, ({ errors }) => errors) - percentOf(b, ({ errors }) => errors));
  const percent = percentOf(runs, ({ errors }) => errors);
  if (!(percent > 0)) return undefined;
  const noMember = runs.flatMap(({ warnings = [] }) => warnings).find(({ code }) => code === 'no-member');
  const cause =
    percentOf(runs, ({ tooLong }) => tooLong) > percent / 2
      ? "they are too long for the model's context or the pod's KV cache"
      : (noMember?.message ?? 'pods that are down or failing answer them with errors');
  return {
    percent,
    text: `at least ${formatPercent(percent)} of requests fail under every candidate, which no setting can fix: ${cause}`,
  };
}

/** Throws `InputError` where the sweep shows that a scenario can support no advice. */
export function checkSupport({ scenarios }: Plan, standings: readonly Standing[]): void {
  const problems = scenarios.flatMap(({ file }, index) => {
    const errors = describeErrors(standings, index);
    return errors && errors.percent > MAX_ERRORS_PERCENT ? [{ file, message: errors.text }] : [];
  });
  refuseAny(problems);
}

/** Whether the pods were overloaded, and yet no candidate that could throttle ever did. Those were then never put to the test. */
export function isLadderUntried(standings: readonly Standing[]): boolean {
  const throttling = standings.filter(throttles);
  return (
    throttling.length > 0 &&
    !doParametersMatter(standings) &&
    !throttling.some(didThrottle) &&
    throttling.some(({ runs }) => runs.flat().some((run) => run.wasOverloaded))
  );
}
