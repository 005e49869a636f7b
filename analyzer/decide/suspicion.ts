import { filterMap } from '../../platform/grouping.ts';
import { median } from '../../platform/numbers.ts';
import { errorsOf, type Track } from './track.ts';
import { TUNING } from './tuning.ts';

/** The evidence against a pod since it last served well. A pod that fails or hangs looks idle, and must not attract traffic. */
export interface Suspicion {
  /** Requests that it has failed, or should have had and shows no trace of. */
  readonly misses: number;
  /** How many misses are more than chance. */
  readonly tellingMisses: number;
  /** For how long it has done so. Of a sample with errors, only their part of it counts. */
  readonly seconds: number;
  readonly hasErrors: boolean;
  readonly isProved: boolean;
}

interface Pod {
  readonly track: Track;
  /** Of the traffic that it has been sent. */
  readonly share: number;
  readonly suspicion: Suspicion | undefined;
  readonly silence: number;
}

export const isSuspect = (suspicion: Suspicion | undefined) =>
  suspicion !== undefined && suspicion.misses >= suspicion.tellingMisses;

/** The requests a second that the pool gets. The median passes over traffic that bypasses the ingress. */
export function poolRateOf(pods: readonly Pod[]): number {
  const rates = filterMap(pods, ({ track: { activity }, share, suspicion }) =>
    activity && !isSuspect(suspicion) ? activity.started / activity.seconds / share : undefined,
  );
  return median(rates, 'upper');
}

/** The longest silence that has ended by itself, in misses, once a pod's suspicion has gone from `before` to `after`. */
export function longestSilence(known: number, before: Suspicion | undefined, after: Suspicion | undefined): number {
  return before && !before.hasErrors && !after
    ? Math.max(known, Math.min(before.misses, TUNING.silence.maxMisses))
    : known;
}

export function reviewSuspicions(pods: readonly Pod[], poolRate: number): (Suspicion | undefined)[] {
  const tellingSilence = Math.max(TUNING.tellingMisses, ...pods.map(({ silence }) => TUNING.silence.margin * silence));
  const suspicions = pods.map((pod) => withNewSample(pod, poolRate, tellingSilence));
  // Pods are scraped in turn, so a fault that seemed to be alone may turn out to be one of several.
  const recent = suspicions.filter(
    (suspicion) =>
      suspicion && suspicion.seconds < TUNING.patienceSeconds.several && (suspicion.hasErrors || isSuspect(suspicion)),
  );
  const patience = TUNING.patienceSeconds[recent.length > 1 ? 'several' : 'one'];
  return suspicions.map(
    (suspicion) => suspicion && { ...suspicion, isProved: isSuspect(suspicion) && suspicion.seconds >= patience },
  );
}

function withNewSample(
  { track, share, suspicion }: Pod,
  poolRate: number,
  tellingSilence: number,
): Suspicion | undefined {
  const { activity, isFresh } = track;
  if (!activity || !isFresh) return suspicion;
  const { seconds, tokensPerSecond, started, failures, running, waiting } = activity;
  const hasErrors = errorsOf(track) === 'fault';
  if (!hasErrors && tokensPerSecond !== 0) return undefined;
  const misses = hasErrors ? Math.max(0, failures - started) : Math.max(running + waiting, poolRate * share * seconds);
  return {
    misses: (suspicion?.misses ?? 0) + misses,
    tellingMisses: hasErrors ? TUNING.tellingMisses : (suspicion?.tellingMisses ?? tellingSilence),
    seconds: (suspicion?.seconds ?? 0) + (hasErrors ? (seconds * failures) / (failures + started) : seconds),
    hasErrors: hasErrors || suspicion?.hasErrors === true,
    isProved: false,
  };
}
