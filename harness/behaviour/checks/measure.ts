import * as z from 'zod';
import { POLICIES } from '../../../mocks/ingress/settings.ts';
import { memoize } from '../../../platform/grouping.ts';
import { routeId } from '../../../platform/routes.ts';
import type { Recording } from '../../model/recording.ts';
import { type CheckNeeds, type Scenario, type Subject, targetsOf, type Window } from '../../model/scenario.ts';
import type { Tally } from '../../model/tally.ts';
import { backendName, podName } from '../declaration.ts';
import { anyRoute, type Bounds, boundedBy, type Gap, noData, RATIOS, type Scale, type Verdict } from './check.ts';
import { podGaps, throughout } from './gaps.ts';

/** All requests, or those of a route, a backend or a pod. */
export const someRequests = { ...anyRoute, pod: podName.optional(), backend: backendName.optional() };

const A_RIVAL = `expected a policy (${POLICIES.join(', ')}), or {backend: NAME}`;
export const versus = z
  .union([z.enum(POLICIES), z.strictObject({ backend: backendName })], A_RIVAL)
  .optional()
  .describe('A policy to run on the same arrivals, or `{backend: NAME}`. `min` and `max` then bound the ratio to it.');

export interface Measured extends Subject, Bounds {
  readonly versus?: z.output<typeof versus>;
}

export const nameOfRival = (rival: NonNullable<Measured['versus']>) =>
  typeof rival === 'string' ? rival : rival.backend;

function needsOf({ pod, backend, versus }: Measured): CheckNeeds {
  return typeof versus === 'object'
    ? { members: [{ pod, backend }, versus] }
    : { members: [{ pod, backend }], rival: versus };
}

/** The requests that `versus` names. */
export function rivalOf({ versus, ...subject }: Measured, window: Window, recording: Recording): Tally | undefined {
  if (typeof versus === 'object') return recording.outcomesIn(window, { ...subject, pod: undefined, ...versus });
  return versus && (recording.rivals.get(versus) ?? recording).outcomesIn(window, subject);
}

const divertedIn = memoize(({ load }: Scenario) => load.flatMap(targetsOf).filter(({ target }) => target.inPlaceOf));

export function measureGaps(check: Measured, window: Window, recording: Recording): Gap[] {
  const member = check.pod ?? check.backend;
  const absences = podGaps(check, recording);
  const diversions = divertedIn(recording.scenario).flatMap(({ target: { inPlaceOf }, fromMs, untilMs }) => {
    const isOwn = inPlaceOf && check.route && routeId(inPlaceOf) === routeId(check.route);
    return isOwn ? { fromMs, untilMs, why: `another route took the requests of ${inPlaceOf.name}` } : [];
  });
  if (recording.outcomesIn(window, check).requests === 0) {
    return [...absences, ...diversions, ...throughout(member ? `no request reached ${member}` : 'no request arrived')];
  }
  const isUnmatched = rivalOf(check, window, recording)?.requests === 0;
  return [
    ...absences,
    ...diversions,
    ...throughout(
      isUnmatched && check.versus && `there was no request to compare with for ${nameOfRival(check.versus)}`,
    ),
  ];
}

/** Of the median latency. A client that has waited this long is stuck, and not just queued. */
const STUCK_LATENCIES = 10;

/** Clients that wait for ever send nothing more, so the few requests that hang are lost among those before them. */
export function speedGaps(check: Measured, window: Window, recording: Recording): Gap[] {
  const stalls = recording.loadsOf(check, window).flatMap((load) => {
    if (load.arrivals.kind !== 'concurrency') return [];
    const sinceMs = recording.stuckSinceMs.get(load)?.toSorted((a, b) => a - b) ?? [];
    const fromMs = sinceMs[Math.floor(load.arrivals.clients / 2)];
    if (fromMs === undefined) return [];
    const usualMs = recording.outcomesIn(window, check).latency.percentileMs(50) ?? Infinity;
    const untilMs = Math.min(load.untilMs, recording.scenario.durationMs);
    const isStuck = untilMs - fromMs > STUCK_LATENCIES * usualMs;
    return isStuck ? { fromMs, untilMs, why: 'most clients waited for answers that never came' } : [];
  });
  return [...measureGaps(check, window, recording), ...stalls];
}

export function ratioVerdict(
  own: number,
  theirs: number | null,
  check: Measured,
  format: (value: number) => string,
): Verdict {
  const rival = check.versus && nameOfRival(check.versus);
  if (!theirs)
    return noData(
      `${rival} had ${theirs === null ? 'no value' : format(0)}, against ${format(own)}, so there is no ratio`,
    );
  const verdict = RATIOS.verdict(own / theirs, check);
  return { ...verdict, saw: `${verdict.saw} (${format(own)} against ${format(theirs)})` };
}

/** The common part of a check on what became of some requests. */
export const onRequests = (scale: Scale) =>
  ({ ...boundedBy(scale), needs: needsOf, spansRules: true, gaps: measureGaps }) as const;

/** The same for one that takes `versus`, with which its bounds are on a ratio and have no unit. */
export const comparable = (scale: Scale) => ({
  ...onRequests(scale),
  variant: { when: 'versus', fields: RATIOS.fields },
  expected: (check: Measured) => (check.versus ? RATIOS : scale).expected(check),
});
