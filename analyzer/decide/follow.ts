import { clamp, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { courseOf, driftSinceScrape, type Trend } from './drift.ts';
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
interface Backdrop {
  readonly meanLevel: number;
  readonly noise: number;
  readonly neutralShare: number;
  readonly periodSeconds: number;
  readonly assumptions: Assumptions;
}

interface Followed {
  readonly after: Following;
  readonly reason: string;
}

/** A share that is still this far from being felt is on the move. */
const MOVING = 0.15;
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
  const pods = atOneMoment(scraped);
  const measured = pods.flatMap(({ before: { share, filter }, pressure }) =>
    pressure ? { share, level: pressure.level, filter: filter ?? startFilter(pressure.requests) } : [],
  );
  const meanLevel = sum(measured.map(({ share, level }) => share * level)) / sum(measured.map(({ share }) => share));
  const noise = poolNoise(measured.map(({ filter }) => filter));
  const backdrop = { meanLevel, noise, neutralShare: 1 / pods.length, periodSeconds, assumptions };
  return pods.map((pod) => followOne(pod, backdrop));
}

function atOneMoment(pods: readonly Pod[]): Pod[] {
  const courses = pods.map(({ before, pressure }) => courseOf(before.course, pressure));
  const drifts = driftSinceScrape(courses);
  return pods.map(({ before, pressure, isFresh }, index) => ({
    before: { ...before, course: courses[index] },
    pressure: pressure && { ...pressure, level: pressure.level + (drifts[index] as number) },
    isFresh,
  }));
}

function followOne(
  { before, pressure, isFresh }: Pod,
  { meanLevel, noise, neutralShare, periodSeconds, assumptions }: Backdrop,
): Followed {
  const { share } = before;
  if (!pressure)
    return { after: { ...before, feltShare: share }, reason: 'has no measured traffic yet, so it keeps its share' };
  const { backlog, lagSeconds, windowSeconds, requests } = pressure;
  const earlier = before.filter ?? startFilter(requests);
  const caughtUp = periodSeconds / (periodSeconds + lagSeconds + windowSeconds / 2);
  const trailing = before.feltShare * (share / before.feltShare) ** caughtUp;
  const feltShare = earlier.streak > 0 && backlog?.hasQueue ? Math.min(trailing, backlog.servedShare) : trailing;
  if (!isFresh) return { after: { ...before, feltShare }, reason: NO_NEW_SAMPLE };

  // Moves that have yet to show already answer part of the error, which must not be answered twice.
  const pending = Math.log(share / feltShare);
  const error = pressure.level - meanLevel;
  const { signal, filter } = sift(earlier, error, assumptions.noiseMargin * noise, Math.abs(pending) > MOVING);
  // A signal that turns straight into its opposite is our own overshoot.
  const gain = clamp(before.gain * (signal * earlier.streak < 0 ? 0.5 : 1.1), assumptions.minGain, assumptions.maxGain);
  // A pool near its limit magnifies chance beyond the square-root law, and magnifies our moves just as much.
  const sensitivity = assumptions.sensitivity * Math.max(1, noise * Math.sqrt(requests));
  // One short sample can be a burst that only this pod's scrape has caught, so it waits for the next to agree.
  const confidence =
    Math.abs(filter.streak) === 1 ? Math.min(1, windowSeconds / CONVINCING_SECONDS) : Math.sign(Math.abs(signal));
  const wanted =
    confidence * gain * (signal / sensitivity + pending) + assumptions.minGain * caughtUp * (error - signal);

  // A backlog drains at a little under what the pod can serve. Cutting deeper would only have to be undone.
  const isWorkingOff = signal > 0 && backlog && (backlog.isDraining || (backlog.hasQueue && filter.streak < PATIENCE));
  const least = isWorkingOff ? Math.min(share, DRAIN_SHARE * backlog.servedShare) : 0;
  const most = backlog ? Infinity : BLIND_GROWTH * Math.max(share, neutralShare);
  const next = clamp(share * Math.exp(-wanted), least, most);
  return {
    after: { ...before, share: next, feltShare, gain, error, filter },
    reason: `is at ${Math.exp(error).toFixed(2)}× the pool's load (${pressure.evidence}), so it ${verdictOn(next / share)}`,
  };
}

function verdictOn(factor: number): string {
  const change = Math.round((factor - 1) * 100);
  return change === 0 ? 'keeps its share' : `${change > 0 ? 'gains' : 'loses'} ${Math.abs(change)}% of its share`;
}
