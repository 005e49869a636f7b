import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { parseDuration } from '../../../platform/duration.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { textAt } from '../../../platform/json.ts';
import { mean, median } from '../../../platform/numbers.ts';
import { someOf } from '../../../platform/wording.ts';
import {
  type Finding,
  finding,
  type InspectedMember,
  type InspectedRoute,
  type RouteVersion,
} from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { annotationOf, seenAtMs, versionsOfWeights } from './annotations.ts';
import { nameOf } from './backend-findings.ts';
import { FAVOURED, hasRoom, isOverloaded, type PodLoad, type PodLoads } from './overload.ts';
import { lengthOf, timeOf } from './recording.ts';

/** A fault, a recovery and another fault make three. */
const MIN_SWINGS = 4;
/** They must come within this many versions, or they may follow the time of day. */
const SWINGS_WITHIN = 60;
/** A swing moves a pod's weight by half of an even share or more. */
const SWING = 0.5;
/** A pod with less than this part of an even share has almost no weight. */
const STARVED = 0.15;
/** How long an analyzer is given to answer: this many of its periods, and no less than the time. */
const PATIENCE = { periods: 6, leastMs: 2 * 60_000 };
/** An overloaded pod whose weight falls below this part of what it was is being relieved, and is not reported. */
const RELIEF = 0.75;
/** A pod is nearly idle with this part of its peers' running requests, when they have at least `MIN_BUSY`. */
const IDLE_PART = 0.25;
const MIN_BUSY = 4;
const MAX_STEPS = 720;
const MIN_STEP_MS = 10_000;
const MIN_UNTIMED_VERSIONS = 3;

interface Pod {
  readonly member: InspectedMember;
  readonly namespace: string | null;
  /** Its weight in each version, as a multiple of the mean of the pods that it competes with. */
  readonly shares: readonly (number | undefined)[];
  /** Those pods have the same group. */
  readonly group: unknown;
}

const called = ({ member }: Pod) => nameOf(member);

function podsOf({ backends, scope }: InspectedRoute, versions: readonly RouteVersion[]): Pod[] {
  const weights = versions.map((version) => new Map(version.weights.map(({ address, weight }) => [address, weight])));
  const serving = backends.filter(({ declaredWeight }) => declaredWeight !== 0);
  return (scope === 'backend' ? serving.map((backend) => [backend]) : [serving]).flatMap((group) => {
    const members = group.flatMap(({ namespace, members }) =>
      members.flatMap((member) => (member.ready === false ? [] : { member, namespace, group })),
    );
    const means = weights.map((byAddress) =>
      mean(members.flatMap(({ member }) => byAddress.get(member.address) ?? [])),
    );
    const sharesOf = ({ address }: InspectedMember) =>
      weights.map((byAddress, at) =>
        byAddress.has(address) && means[at] ? (byAddress.get(address) as number) / means[at] : undefined,
      );
    return members.map((pod) => ({ ...pod, shares: sharesOf(pod.member) }));
  });
}

/** The version at which each large move began to show. Each is the other way from the last. */
function swingsOf(shares: Pod['shares']): number[] {
  const swings: number[] = [];
  let [low, high, direction] = [Infinity, -Infinity, 0];
  for (const [at, share] of shares.entries()) {
    if (share === undefined) continue;
    [low, high] = [Math.min(low, share), Math.max(high, share)];
    const turn = direction <= 0 && share - low >= SWING ? 1 : direction >= 0 && high - share >= SWING ? -1 : 0;
    if (turn === 0) continue;
    swings.push(at);
    [low, high, direction] = [share, share, turn];
  }
  return swings;
}

function oscillation(pods: readonly Pod[], versions: readonly RouteVersion[]): Finding[] {
  const swinging = pods
    .map((pod) => ({ pod, swings: swingsOf(pod.shares) }))
    .filter(({ swings }) =>
      swings.some((at, index) => (swings[index + MIN_SWINGS - 1] ?? Infinity) - at <= SWINGS_WITHIN),
    );
  const [worst] = swinging.toSorted((a, b) => b.swings.length - a.swings.length);
  if (!worst) return [];
  const own = versions.flatMap(
    ({ weights }) => weights.find(({ address }) => address === worst.pod.member.address)?.weight ?? [],
  );
  const [least, most] = [own.reduce((a, b) => Math.min(a, b)), own.reduce((a, b) => Math.max(a, b))];
  const others = swinging.filter((each) => each !== worst).map(({ pod }) => called(pod));
  const also = others.length > 0 ? `, and so ${others.length > 1 ? 'do those' : 'does that'} of ${someOf(others)}` : '';
  const swings = `swings ${worst.swings.length} times between ${least} and ${most} in ${versions.length} versions`;
  return [finding('oscillating-weights', `the weight of ${called(worst.pod)} ${swings}${also}`)];
}

interface PodState {
  readonly pod: Pod;
  readonly share: number;
  readonly load: PodLoad;
}

/** The pods that compete with each other, at one moment. */
const poolOf = (states: readonly PodState[]) => ({
  lightest: states.toSorted((a, b) => a.share - b.share),
  usualRunning: median(states.flatMap(({ share, load }) => (share < STARVED ? [] : (load.running ?? 0)))),
});
type Pool = ReturnType<typeof poolOf>;

/** Sets the weights that were in force against the metrics, moment by moment. */
function againstLoad(pods: readonly Pod[], versions: readonly RouteVersion[], loads: PodLoads, patienceMs: number) {
  const timesMs = versions.map(({ time }) => Date.parse(time ?? ''));
  const [fromMs, untilMs] = [Math.max(loads.span.fromMs, timesMs[0] ?? Number.NaN), loads.span.untilMs];
  if (timesMs.some(Number.isNaN) || !(untilMs - fromMs >= patienceMs)) return undefined;
  const stepMs = Math.max(MIN_STEP_MS, (untilMs - fromMs) / MAX_STEPS);
  const moments = Array.from({ length: Math.floor((untilMs - fromMs) / stepMs) + 1 }, (_, step) => {
    const atMs = fromMs + step * stepMs;
    const version = timesMs.findLastIndex((timeMs) => timeMs <= atMs);
    const states = pods.flatMap((pod): PodState[] => {
      const [share, load] = [pod.shares[version], loads.at(atMs, pod.namespace, pod.member)];
      return share === undefined || !load ? [] : [{ pod, share, load }];
    });
    const groups = groupBy(states, ({ pod }) => pod.group);
    const pools = new Map([...groups].map(([group, own]) => [group, poolOf(own)]));
    return { atMs, version, byPod: new Map(states.map((state) => [state.pod, state])), pools };
  });

  /** The longest time for which it held of a pod, if that is long enough. `first` is its state when that time began. */
  const longestOf = (pod: Pod, holds: (state: PodState, pool: Pool, first: PodState) => boolean) => {
    let [start, longest] = [0, { from: moments[0], until: moments[0], lengthMs: 0 }];
    for (const [at, moment] of moments.entries()) {
      const [state, from] = [moment.byPod.get(pod), moments[start]];
      if (!state || !from || !holds(state, moment.pools.get(pod.group) as Pool, from.byPod.get(pod) ?? state))
        start = at + 1;
      else if (moment.atMs - from.atMs > longest.lengthMs)
        longest = { from, until: moment, lengthMs: moment.atMs - from.atMs };
    }
    if (longest.lengthMs < patienceMs) return undefined;
    const [before, after] = [longest.from, longest.until].map((moment) => versions[moment?.version ?? 0]?.annotation);
    const text = `for ${lengthOf(longest.lengthMs)} from ${timeOf(longest.from?.atMs ?? 0)}`;
    return { text, isUnchanged: before === after };
  };
  const roomyBeside = ({ load }: PodState, { lightest }: Pool) =>
    isOverloaded(load) ? lightest.find((other) => hasRoom(other.load, load)) : undefined;
  const keeps = (factor: number) => (state: PodState, pool: Pool, first: PodState) =>
    state.share > STARVED &&
    state.share >= RELIEF * first.share &&
    state.share >= factor * (roomyBeside(state, pool)?.share ?? Number.NaN);

  return pods.flatMap((pod) => {
    const [favoured, unrelieved] = [longestOf(pod, keeps(FAVOURED)), longestOf(pod, keeps(RELIEF))];
    const starved = longestOf(
      pod,
      ({ share, load: { waiting = 0, running = 0 } }, { usualRunning }) =>
        share < STARVED && waiting <= 1 && usualRunning >= MIN_BUSY && running <= IDLE_PART * usualRunning,
    );
    const [name, overloaded] = [called(pod), favoured ?? unrelieved];
    const findings: Finding[] = [];
    if (overloaded) {
      const message = `${name} kept its weight ${overloaded.text}, though it was overloaded and another pod had room`;
      findings.push(finding('overloaded-favourite', message, !favoured && 'warning'));
    }
    if (unrelieved?.isUnchanged) {
      const message = `the weights did not change ${unrelieved.text}, while ${name} was overloaded`;
      findings.push(finding('stuck-weights', message));
    }
    if (starved) {
      const message = `${name} was ready and nearly idle ${starved.text}, with almost no weight`;
      findings.push(finding('starved-pod', `${message}, while the others were busy`));
    }
    return findings;
  });
}

/** Where the versions have no times, the last of the metrics must speak for all of them. */
function starvedThroughout(pods: readonly Pod[], loads: PodLoads): Finding[] {
  const starved = pods.filter(
    ({ shares }) => shares.length >= MIN_UNTIMED_VERSIONS && shares.every((share) => (share ?? 1) < STARVED),
  );
  const runningOf = ({ namespace, member }: Pod) => loads.latest(namespace, member)?.running;
  const usual = median(pods.flatMap((pod) => (starved.includes(pod) ? [] : (runningOf(pod) ?? []))));
  return starved.flatMap((pod) => {
    const running = runningOf(pod);
    const start = `${called(pod)} is ready, and has almost no weight in all ${pod.shares.length} versions`;
    if (running === undefined) return finding('starved-pod', `${start}; metrics would show whether it is slow`, 'info');
    return usual >= MIN_BUSY && running <= IDLE_PART * usual
      ? finding('starved-pod', `${start}, though it is nearly idle and the others are busy`)
      : [];
  });
}

/** What only the history of the weights can show. `route` has its other findings already. */
export function historyFindings(route: InspectedRoute, view: ClusterView, loads: PodLoads): Finding[] {
  const object = view.get(route.kind ?? '', route.namespace ?? '', route.name ?? '');
  if (!object || route.annotation === null) return [];
  const seen = view.versionsOf(object);
  const versions = versionsOfWeights(seen);
  const pods = podsOf(route, versions);
  const [namespace = '', name = ''] = route.analyzers[0]?.split('/') ?? [];
  const periodMs = parseDuration(textAt(view.get(ANALYZER_KIND, namespace, name), 'spec', 'schedule') ?? '') ?? 0;
  const patienceMs = Math.max(PATIENCE.leastMs, PATIENCE.periods * periodMs);

  const isOutOfDate = route.findings.some(({ code }) => code === 'stale-address' || code === 'missing-member');
  const unchanged = seen.slice(
    seen.findLastIndex((version) => annotationOf(version.object, WEIGHTS_ANNOTATION) !== route.annotation) + 1,
  );
  const seenMs = unchanged.map((version) => seenAtMs(version) ?? Number.NaN);
  const podsChangedMs = Math.max(
    -Infinity,
    ...pods.map(
      ({ namespace, member }) =>
        Date.parse(view.get('Pod', namespace ?? '', member.pod ?? '')?.metadata.creationTimestamp ?? '') || -Infinity,
    ),
  );
  // The analyzer may not have run yet since the pods changed.
  const isTooSoon = Math.max(...seenMs) - Math.max(Math.min(...seenMs), podsChangedMs) < 2 * periodMs;
  const stuck = isOutOfDate && unchanged.length > 1 && !isTooSoon;
  const same = `the weights are the same in the last ${unchanged.length} views of the route`;

  const current = route.findings.filter(({ code }) => code === 'overloaded-favourite');
  const isNews = ({ code, message }: Finding) =>
    code !== 'overloaded-favourite' ||
    !current.some((known) => known.message.split(' has weight')[0] === message.split(' kept its')[0]);
  return [
    ...oscillation(pods, versions),
    ...(stuck ? [finding('stuck-weights', `${same}, though its pods have changed; is its analyzer running?`)] : []),
    ...(againstLoad(pods, versions, loads, patienceMs) ?? starvedThroughout(pods, loads)).filter(isNews),
  ];
}
