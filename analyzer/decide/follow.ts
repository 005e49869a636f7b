import { clamp, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { courseOf, crowdingOf, driftSinceScrape, type Trend, unrestOf } from './drift.ts';
import { type Filter, poolNoise, sift, startFilter } from './noise.ts';
import type { Pressure } from './pressure.ts';

/** The reason of a cycle that learnt nothing of the pod. */
export const NO_NEW_SAMPLE = 'has no new sample, so it keeps its share';

/** The feedback loop's memory of one pod. */
export interface Following {
  /** Its part of the pool's traffic. */
  readonly share: number;
  /** The share that its measurements reflect so far. It trails `share`, since requests and scrapes take time. */
  readonly feltShare: number;
  readonly gain: number;
  /** Its pressure above the pool's mean, when last measured. */
  readonly error: number | undefined;
  readonly filter: Filter | undefined;
  readonly course: Trend | undefined;
}

interface Pod {
  readonly before: Following;
  readonly pressure: Pressure | undefined;
  readonly isFresh: boolean;
}

/** What a pod's error is judged against. */
interface PoolState {
  readonly unrest: number;
  readonly noise: number;
  readonly crowding: number;
  readonly neutralShare: number;
  readonly periodSeconds: number;
  readonly assumptions: Assumptions;
}

interface Followed {
  readonly after: Following;
  /** Its share is meant as it is, and is not to be scaled with the others. */
  readonly isPinned: boolean;
  readonly reason: string;
}

/** A share that is still this far from being felt is on the move. */
const MOVING = 0.15;
/** An error of this size is no longer chance. */
const FAR = 1.2;
/** A pod is flooded at twice the pool's load, if it serves less than this part of its share. */
const [FLOODED, OVERFED] = [Math.LN2, 0.75];
/** A sample this long is believed on its own. */
const CONVINCING_SECONDS = 40;
/** Of what a pod serves. The rest of its work goes to its backlog. */
const DRAIN_SHARE = 0.62;
/** A queue that is still not draining after this many samples is fed by traffic that bypasses the ingress. */
const PATIENCE = 5;
/** The most that a full share grows in a step when no queue would show that it has grown too far. */
const BLIND_GROWTH = 1.25;

export function startFollowing(share: number): Following {
  return { share, feltShare: share, gain: 1, error: undefined, filter: undefined, course: undefined };
}

/** Moves each pod's share towards the one that would level the pool. The shares that it gives need normalising. */
export function follow(scraped: readonly Pod[], periodSeconds: number, assumptions: Assumptions): Followed[] {
  const pods = scraped.map((pod) => ({
    ...pod,
    before: { ...pod.before, course: courseOf(pod.before.course, pod.pressure) },
  }));
  const courses = pods.map(({ before, pressure }) => pressure && before.course);
  const [plain, drifted] = [errorsOf(pods, []), errorsOf(pods, driftSinceScrape(courses))];
  const poolState = {
    noise: poolNoise(
      pods.flatMap(({ before, pressure }) => (pressure ? (before.filter ?? startFilter(pressure.requests)) : [])),
    ),
    unrest: unrestOf(courses),
    crowding: crowdingOf(pods.map(({ before }) => before.course)),
    neutralShare: 1 / pods.length,
    periodSeconds,
    assumptions,
  };
  return pods.map((pod, index) => {
    // The drift is a guess, so it may excuse a difference but never make one.
    const [error, excused] = [plain[index] as number, drifted[index] as number];
    return followOne(pod, clamp(excused, Math.min(0, error), Math.max(0, error)), poolState);
  });
}

/** Each pod's pressure above the pool's mean. */
function errorsOf(pods: readonly Pod[], drifts: readonly number[]): number[] {
  const levels = pods.map(({ pressure }, index) => (pressure?.level ?? 0) + (drifts[index] ?? 0));
  const shares = pods.map(({ before, pressure }) => (pressure ? before.share : 0));
  const meanLevel = sum(levels.map((level, index) => level * (shares[index] as number))) / sum(shares);
  return levels.map((level) => level - meanLevel);
}

function followOne(
  { before, pressure, isFresh }: Pod,
  error: number,
  { noise, unrest, crowding, neutralShare, periodSeconds, assumptions }: PoolState,
): Followed {
  const { share } = before;
  if (!pressure)
    return {
      after: { ...before, feltShare: share },
      isPinned: true,
      reason: 'has no measured traffic yet, so it keeps its share',
    };
  const { backlog, lagSeconds, windowSeconds, requests } = pressure;
  const earlier = before.filter ?? startFilter(requests);
  // Chance cannot take a pod far from the others. One that is far is in another state, where the pool's slope says nothing.
  const feedback = crowding / (1 + (error / FAR) ** 4);
  const caughtUp = periodSeconds / (periodSeconds + lagSeconds + windowSeconds / 2);
  const trailing = before.feltShare * (share / before.feltShare) ** caughtUp;
  const feltShare = earlier.streak > 0 && backlog?.hasQueue ? Math.min(trailing, backlog.servedShare) : trailing;
  if (!isFresh) return { after: { ...before, feltShare }, isPinned: false, reason: NO_NEW_SAMPLE };

  // Moves that have yet to show already answer part of the error, which must not be answered twice.
  const pending = Math.log(share / feltShare);
  const { signal, filter } = sift(earlier, error, {
    margin: assumptions.noiseMargin * noise,
    leastMargin: assumptions.noiseMargin * unrest,
    isMoving: Math.abs(pending) > MOVING,
  });
  // A signal that turns straight into its opposite is our own overshoot.
  const gain = clamp(before.gain * (signal * earlier.streak < 0 ? 0.5 : 1.1), assumptions.minGain, assumptions.maxGain);
  // A pool near its limit magnifies chance beyond the square-root law, and magnifies our moves just as much.
  const sensitivity = assumptions.sensitivity * Math.max(1 / (1 - feedback), noise * Math.sqrt(requests));
  // One short sample can be a burst that only this pod's scrape has caught, so it waits for the next to agree.
  const confidence =
    Math.abs(filter.streak) === 1 ? Math.min(1, windowSeconds / CONVINCING_SECONDS) : Math.sign(Math.abs(signal));
  const wanted =
    confidence * gain * (signal / sensitivity + pending) + assumptions.minGain * caughtUp * (error - signal);

  // A backlog drains at a little under what the pod can serve. Cutting deeper would only have to be undone.
  const isWorkingOff = signal > 0 && backlog?.hasQueue && (backlog.isDraining || filter.streak < PATIENCE);
  const least = isWorkingOff ? Math.min(share, DRAIN_SHARE * backlog.servedShare) : 0;
  // However noisy the pool, a queue that grows on one pod shows that it is given more than it can serve.
  // One with most of the traffic is never far from the mean, which is mostly its own.
  const isFlooded =
    error > FLOODED * Math.min(1, 2 * (1 - share)) &&
    backlog?.hasQueue &&
    !backlog.isDraining &&
    backlog.servedShare < OVERFED * share;
  const ceiling = isFlooded ? backlog.servedShare : Infinity;
  const most = backlog ? ceiling : BLIND_GROWTH * Math.max(share, neutralShare);
  const next = clamp(share * Math.exp(-wanted), least, most);
  return {
    after: { ...before, share: next, feltShare, gain, error, filter },
    isPinned: next === ceiling,
    reason: `is at ${Math.exp(error).toFixed(2)}× the pool's load (${pressure.evidence}), so it ${verdictOn(next / share)}`,
  };
}

function verdictOn(factor: number): string {
  const change = Math.round((factor - 1) * 100);
  return change === 0 ? 'keeps its share' : `${change > 0 ? 'gains' : 'loses'} ${Math.abs(change)}% of its share`;
}
