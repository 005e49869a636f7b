import { groupBy } from '../../../platform/grouping.ts';
import { median, round } from '../../../platform/numbers.ts';
import { someOf } from '../../../platform/wording.ts';
import type { Finding } from '../../../reports/inspect/result.ts';
import { nameOf } from './backend-findings.ts';
import { describe, hasRoom, isOverloaded } from './overload.ts';
import { episodeFinding, isQueued, loadIn, type RecordedPod } from './recorded-pods.ts';
import { episodeOf, heldIn, isSilent, medianOver, type Step, vote, whenOf } from './recording.ts';

/** A cache admits no more before it is quite full, since a whole prompt must fit. */
const BINDING_CACHE = 0.85;
const FULL_BATCH = 0.95;
/** Below this, the wait for a first token may be no more than the prompt's own time. */
const MIN_WAIT_SECONDS = 1;
/** How many times its peers' a pod's TTFT must be, in steps of its own, to show a wait that they do not have. */
const LATE = 3;
/** Tensor cores are never active for much more of the time, and decoding alone leaves them far below it. */
const BUSY_TENSOR = 0.7;
const AHEAD_ADVICE = 'look at the CPU of the API server, which tokenises them';

/** The mean number of requests that await a first token, by Little's law. */
const awaitingIn = ({ before, server, activity }: Step) =>
  activity && ((server?.firstTokenSeconds ?? 0) - (before?.firstTokenSeconds ?? 0)) / activity.seconds;

const ttftSecondsIn = (step: Step) =>
  step.activity?.started ? ((awaitingIn(step) ?? 0) * step.activity.seconds) / step.activity.started : undefined;

/** Of those, the ones that the engine's gauges do not count: they wait in the API server, or on their way from it. */
function unseenIn(step: Step): number {
  const { before, server, activity } = step;
  if (server?.waiting === undefined || (ttftSecondsIn(step) ?? 0) < MIN_WAIT_SECONDS) return 0;
  // A request that has been admitted waits out the step under way, and then its own.
  const admitted = activity ? (2 * (activity.gapSeconds ?? 0) * activity.started) / activity.seconds : 0;
  // Twice the gauge, since it is read only at the scrapes.
  return (awaitingIn(step) ?? 0) - admitted - 2 * Math.max(before?.waiting ?? 0, server.waiting);
}

const isQueuedAhead = (step: Step) =>
  isOverloaded({ waiting: unseenIn(step), running: step.server?.running, cacheUse: 0 });
const isBehind = (step: Step) => !isSilent(step) && (isQueued(step) || isQueuedAhead(step));

/** What keeps a pod from taking the requests that wait. */
function limitOf({ maxRunning, batchFlag, isGpuShared }: RecordedPod, steps: readonly Step[]): string {
  if (medianOver(steps, (step) => Number(isQueued(step))) === 0)
    return `requests wait ahead of the engine, or in bursts between scrapes: ${AHEAD_ADVICE}`;
  if (medianOver(steps, ({ gpu }) => gpu?.tensor) >= BUSY_TENSOR && !isGpuShared)
    return "the GPU's arithmetic is the limit, as its tensor cores are busy: add pods";
  const running = steps.map(({ server }) => server?.running ?? 0);
  const [typical, most] = [median(running), Math.max(...running)];
  const isAtLimit = maxRunning !== undefined && typical >= FULL_BATCH * maxRunning && most <= maxRunning;
  if (!isAtLimit && medianOver(steps, ({ server }) => server?.cacheUse) >= BINDING_CACHE)
    return 'the KV cache is the limit: give it more memory, or add pods';
  // With no flag to go by, a batch limit shows as a count that stays at its highest.
  if (isAtLimit || (most > 0 && typical >= most - Math.floor(0.02 * most) && most >= (maxRunning ?? 0)))
    return `the batch is the limit, at ${isAtLimit ? maxRunning : most} requests: raise ${batchFlag}, or add pods`;
  return "the GPU's arithmetic is the limit, as there is room for more requests: add pods";
}

function queueEvidence(pod: RecordedPod, { fromMs, untilMs }: Pick<Step, 'fromMs' | 'untilMs'>) {
  const steps = pod.steps.filter((step) => step.fromMs >= fromMs && step.untilMs <= untilMs && isBehind(step));
  const [waiting, running, cacheUse] = (['waiting', 'running', 'cacheUse'] as const).map((key) =>
    steps.some((step) => step.server?.[key] !== undefined)
      ? medianOver(steps, (step) => step.server?.[key])
      : undefined,
  );
  const ttft = medianOver(steps, ttftSecondsIn);
  const load = describe({ waiting, running, cacheUse }) + (ttft > 0 ? `, and a mean TTFT of ${round(ttft, 1)} s` : '');
  return { pod, steps, load, limit: limitOf(pod, steps) };
}

/** The steps of all the pods that serve, by time. */
function momentsOf(pool: readonly RecordedPod[]) {
  const serving = pool.flatMap(({ steps }) =>
    steps.filter((step) => step.server && !(isSilent(step) && heldIn(step) > 0)),
  );
  return [...groupBy(serving, ({ untilMs }) => untilMs).values()]
    .map((steps) => ({ ...(steps[0] as Step), steps }))
    .sort((a, b) => a.untilMs - b.untilMs);
}

/** A pool is full when at least half of the pods that serve are behind, and no other has room. */
export function fullPool(pool: readonly RecordedPod[]): Finding[] {
  const episode = episodeOf(momentsOf(pool), ({ steps }) => {
    const behind = steps.filter(isBehind);
    const beside = { waiting: 0, cacheUse: 0, running: medianOver(behind, ({ server }) => server?.running) };
    const isRoomy = (step: Step) => !isBehind(step) && hasRoom(loadIn(step), beside);
    // A wait ahead of one engine of two is that pod's own: it leaves the batch as it was, so its peer shows no room.
    const areEnough = behind.some(isQueued) ? 2 * behind.length >= steps.length : 2 * behind.length > steps.length;
    return vote(areEnough && !steps.some(isRoomy));
  });
  if (!episode) return [];
  const full = pool.map((pod) => queueEvidence(pod, episode)).filter(({ steps }) => steps.length > 0);
  const limits = [...groupBy(full, ({ limit }) => limit)].sort(([, a], [, b]) => b.length - a.length);
  const causes = limits.map(([limit, [first, ...others]]) => {
    const also =
      others.length > 0 ? ` (also ${someOf(others.map(({ pod }) => pod.member.pod ?? pod.member.address))})` : '';
    return `${first && nameOf(first.pod.member)} has ${first?.load}${also}; ${limit}`;
  });
  const pods = full.map(({ pod }) => pod);
  return [
    episodeFinding('pool-overloaded', pods, episode, `the pool is full ${whenOf(episode)}: ${causes.join('. ')}`),
  ];
}

/** A wait that the engine does not see makes a pod slow, however fast it decodes. */
export function queuesAhead(pool: readonly RecordedPod[]): Finding[] {
  const lateness = (step: Step) => step.activity?.gapSeconds && (ttftSecondsIn(step) ?? 0) / step.activity.gapSeconds;
  const usualByTime = new Map(
    momentsOf(pool).map(({ untilMs, steps }) => [untilMs, medianOver(steps, (step) => lateness(step) || undefined)]),
  );
  // More than one at a time, so it is not the reading of a long prompt.
  const isLate = (step: Step) =>
    unseenIn(step) > 1 && (lateness(step) ?? 0) >= LATE * (usualByTime.get(step.untilMs) || Infinity);
  return pool.flatMap((pod) => {
    const episode = episodeOf(pod.steps, (step) => step.activity && vote(isLate(step) || isQueuedAhead(step)));
    // Gauges can miss a short queue twice.
    if (!episode || (episode.items.length < 3 && !episode.items.every(isQueuedAhead))) return [];
    const [ttft, awaiting] = [medianOver(episode.items, ttftSecondsIn), medianOver(episode.items, awaitingIn)];
    const message =
      `requests wait ahead of the engine of ${nameOf(pod.member)} ${whenOf(episode)}: its mean TTFT is ${round(ttft, 1)} s, ` +
      `so ${round(awaiting, 1)} await a first token, where it counts ${medianOver(episode.items, ({ server }) => server?.waiting)} waiting; ${AHEAD_ADVICE}`;
    return episodeFinding('slow-pod', [pod], episode, message);
  });
}

export const isQueueAhead = ({ code, message }: Finding) => code === 'slow-pod' && message.endsWith(AHEAD_ADVICE);

export function lastingQueue(pod: RecordedPod): Finding[] {
  const episode = episodeOf(pod.steps, (step) => step.server && vote(isQueued(step) && !isSilent(step)));
  if (!episode) return [];
  const { load, limit } = queueEvidence(pod, episode);
  const message = `requests queue at ${nameOf(pod.member)} ${whenOf(episode)}: it has ${load}; ${limit}`;
  return [episodeFinding('overloaded-pod', [pod], episode, message, 'warning')];
}
