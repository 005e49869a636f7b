import { groupBy } from '../../../platform/grouping.ts';
import { clamp, mean, median, round, sum } from '../../../platform/numbers.ts';
import type { Finding } from '../../../reports/inspect/result.ts';
import { nameOf } from './backend-findings.ts';
import { episodeFinding, isQueued, type RecordedPod } from './recorded-pods.ts';
import { type Episode, episodeOf, type Step, whenOf } from './recording.ts';

/** How many times slower than a peer. Equal pods stay well inside it. */
const SLOW = 1.3;
/** How many times slower than in its own first steps. */
const SLOWED = 1.5;
/** Loads that differ by less than this factor count as the same. */
const LIKE_LOAD = 1.15;
const FIRST_STEPS = 3;
/** A pod that is twice as slow counts as spared if its traffic is cut by 2 ** 0.4. With 1 it would have to be halved. */
const SPARED = 0.4;
/** Fewer tokens in a step, or requests in an episode, show the requests more than the pod. */
const MIN_TOKENS = 50;
const MIN_REQUESTS = 10;
/** The part of a gap between tokens that is due to load: what is assumed where the load never varies, and its bounds. */
const LOAD_PART = { usual: 0.25, least: 0.1, most: 0.8 };
/** The assumption counts for as much as one step whose load is this far from the mean. */
const ASSUMED_SPREAD = 0.2;
/** The slope is uncertain, so traffic beyond the peer's excuses this many times what it predicts. */
const BENEFIT_OF_DOUBT = 2;

/** A pod's decoding in one step. */
interface Pace {
  readonly pod: RecordedPod;
  readonly step: Step;
  /** Of one request: 1 / ITL. */
  readonly stepsPerSecond: number;
  readonly tokensPerSecond: number;
}

interface Comparison extends Pick<Step, 'fromMs' | 'untilMs'> {
  readonly own: Pace;
  readonly peer: Pace;
  /** How many times slower it is, with load allowed for. */
  readonly ratio: number;
}

function pacesOf(pod: RecordedPod): Pace[] {
  return pod.steps.flatMap((step) => {
    const { gapSeconds, tokensPerSecond = 0, seconds = 0, started = 0 } = step.activity ?? {};
    const isTimed = step.server?.gapSeconds !== undefined && tokensPerSecond * seconds - started >= MIN_TOKENS;
    return isTimed && gapSeconds ? { pod, step, stepsPerSecond: 1 / gapSeconds, tokensPerSecond } : [];
  });
}

/**
 * A step takes `a + b × batch`, so a pod makes `speed − slope × tokens a second` steps a second. A slowdown stretches
 * both terms, which lowers the speed and leaves the slope. This is the slope, from how one pod answers to its load.
 */
function slopeOf(paces: readonly Pace[]): number {
  const [load, pace] = [mean(paces.map((one) => one.tokensPerSecond)), mean(paces.map((one) => one.stepsPerSecond))];
  const slopeAt = (loadPart: number) => (loadPart / (1 - loadPart)) * (pace / load);
  const assumed = (ASSUMED_SPREAD * load) ** 2;
  const covariance = sum(paces.map((one) => (one.tokensPerSecond - load) * (pace - one.stepsPerSecond)));
  const variance = sum(paces.map((one) => (one.tokensPerSecond - load) ** 2));
  const slope = (covariance + assumed * slopeAt(LOAD_PART.usual)) / (variance + assumed);
  return clamp(slope, slopeAt(LOAD_PART.least), slopeAt(LOAD_PART.most));
}

/** Sets each pod against the one at the upper quartile of speed, step by step, so that most of a pool may be slow. */
function compare(pods: readonly RecordedPod[]): Map<RecordedPod, Comparison[]> {
  const paces = pods.map(pacesOf).filter((own) => own.length > 0);
  const slope = median(paces.map(slopeOf));
  const speedOf = ({ stepsPerSecond, tokensPerSecond }: Pace) => stepsPerSecond + slope * tokensPerSecond;
  const comparisons = [...groupBy(paces.flat(), ({ step }) => step.untilMs)]
    .filter(([, together]) => together.length > 1)
    .sort(([a], [b]) => a - b)
    .flatMap(([, together]) => {
      const fastest = together.toSorted((a, b) => speedOf(b) - speedOf(a));
      const quartile = (together.length - 1) >> 2;
      return together.map((own) => {
        const peer = fastest[fastest[quartile] === own ? quartile + 1 : quartile] as Pace;
        const excuse = (BENEFIT_OF_DOUBT - 1) * slope * Math.max(0, own.tokensPerSecond - peer.tokensPerSecond);
        const ratio = Math.min(speedOf(peer) / (speedOf(own) + excuse), peer.stepsPerSecond / own.stepsPerSecond);
        return { fromMs: own.step.fromMs, untilMs: own.step.untilMs, own, peer, ratio };
      });
    });
  return groupBy(comparisons, ({ own }) => own.pod);
}

function slowEpisode(comparisons: readonly Comparison[] = [], usualRatio = 1): Episode<Comparison> | undefined {
  const episode = episodeOf(comparisons, ({ ratio }) => Math.log(clamp(ratio / usualRatio, 1, SLOW ** 2) / SLOW));
  const requests = sum(episode?.items.map(({ own }) => own.step.activity?.started ?? 0) ?? []);
  return requests >= MIN_REQUESTS ? episode : undefined;
}

/** A pod that has fallen behind its own start, at no more load, while its peers have not. It needs no peer of its kind. */
function slowdownOf(comparisons: readonly Comparison[] = []): Episode<Comparison> | undefined {
  const start = comparisons.slice(0, FIRST_STEPS);
  const episode = slowEpisode(comparisons, mean(start.map(({ ratio }) => ratio)));
  if (!episode?.hasOnset) return undefined;
  const change = (key: 'stepsPerSecond' | 'tokensPerSecond') =>
    mean(episode.items.map(({ own }) => own[key])) / mean(start.map(({ own }) => own[key]));
  return change('stepsPerSecond') <= 1 / SLOWED && change('tokensPerSecond') <= LIKE_LOAD ? episode : undefined;
}

function describe(pod: RecordedPod, episode: Episode<Comparison>, trouble: string): string {
  const [own, peer] = (['own', 'peer'] as const).map((side) => {
    const paces = episode.items.map((item) => item[side]);
    const tokens = sum(paces.map((one) => one.tokensPerSecond));
    const itlMs = (1000 * sum(paces.map((one) => one.tokensPerSecond / one.stepsPerSecond))) / tokens;
    return `${round(itlMs, 1)} ms at ${Math.round(tokens / paces.length)} tokens/s`;
  });
  const waiting = Math.round(median(episode.items.map(({ own }) => own.step.activity?.waiting ?? 0)));
  return (
    `${nameOf(pod.member)} ${trouble} ${whenOf(episode)}: its mean ITL is ${own}, where a peer's is ${peer}` +
    (waiting > 0 ? `, and ${waiting} requests wait` : '')
  );
}

/** `pool` serves one model. A slower kind of GPU is no fault, so long as it is given less and keeps up. */
export function slowPodFindings(pool: readonly RecordedPod[]): Finding[] {
  const withAll = compare(pool);
  const withAlike = new Map([...groupBy(pool, ({ build }) => build).values()].flatMap((alike) => [...compare(alike)]));
  return pool.flatMap((pod) => {
    const amongAlike = pod.isGpuShared ? undefined : slowEpisode(withAlike.get(pod));
    const slowdown = pod.isGpuShared || (amongAlike && pod.isGpuKnown) ? undefined : slowdownOf(withAll.get(pod));
    const episode = slowdown ?? amongAlike ?? slowEpisode(withAll.get(pod));
    if (!episode) return [];
    const usual = (figure: (item: Comparison) => number) => median(episode.items.map(figure));
    const message = describe(pod, episode, slowdown ? 'has slowed' : 'is slower than its peers');
    const queues = usual(({ own, peer }) => Number(isQueued(own.step) && !isQueued(peer.step))) > 0;
    if (queues || slowdown || (amongAlike && pod.isGpuKnown))
      return episodeFinding('slow-pod', [pod], episode, message);

    const traffic = usual(({ own, peer }) => own.tokensPerSecond / peer.tokensPerSecond);
    const unspared = `${message}; it gets about as much traffic as they do, or more`;
    if (!amongAlike) {
      const isUnspared = traffic >= 1 / LIKE_LOAD && !episode.isOver && !pod.isGpuShared;
      return isUnspared
        ? episodeFinding('slow-pod', [pod], episode, `${unspared}, on other hardware or settings`, 'warning')
        : [];
    }
    if (traffic * usual(({ ratio }) => ratio) ** SPARED > 1)
      return episodeFinding('slow-pod', [pod], episode, unspared);
    const doubt = 'it is given less and keeps up, and the dump does not say whether its GPU is of a slower kind';
    return episodeFinding('slow-pod', [pod], episode, `${message}; ${doubt}`, 'info');
  });
}
