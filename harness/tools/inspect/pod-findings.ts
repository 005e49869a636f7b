import { clockRatio } from '../../../analyzer/decide/track.ts';
import { BUSY } from '../../../analyzer/metrics/gpu-metrics.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { round, sum } from '../../../platform/numbers.ts';
import type { Finding, InspectedRoute } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { nameOf } from './backend-findings.ts';
import type { PodLoads } from './overload.ts';
import { fullPool, lastingQueue, queuesAhead } from './queues.ts';
import { episodeFinding, type RecordedPod, recordedPodsOf } from './recorded-pods.ts';
import { episodeOf, heldIn, isSilent, medianOver, type Step, vote, whenOf } from './recording.ts';
import { slowPodFindings } from './slow-pods.ts';

/** A pod that was due this many requests does not get none by chance. */
const MIN_DUE = 20;
const MIN_FAILURES = 5;
/** A GPU is throttled at this part of its best clock. A hot one that keeps more has lost nothing that matters. */
const CUT_CLOCK = 0.9;

/** How many requests its weight should have brought a pod in these steps, of those that its backend got. */
function dueTo(pod: RecordedPod, pods: readonly RecordedPod[], fromMs: number): number {
  const others = pods.filter(({ backend }) => backend === pod.backend);
  const shares = sum(others.map(({ member }) => member.effectivePercent ?? 0));
  const started = others.flatMap(({ steps }) =>
    steps.map((step) => (step.fromMs >= fromMs && step.activity?.started) || 0),
  );
  return (sum(started) * (pod.member.effectivePercent ?? 0)) / shares;
}

function notServing(pod: RecordedPod, pods: readonly RecordedPod[], weighedAtMs: number): Finding[] {
  const { member, steps } = pod;
  const silence = (shows: (step: Step) => boolean, leastSteps?: number) =>
    episodeOf(
      steps,
      (step) => (!isSilent(step) ? step.activity && -Infinity : shows(step) ? 1 : undefined),
      leastSteps,
    );
  // Requests that are held through a whole step need no second step to confirm it.
  const holds = (step: Step) => heldIn({ server: step.before }) > 0 && heldIn(step) > 0;
  const stuck = silence((step) => holds(step) || (step.activity?.failures ?? 0) > 0, 1);
  const idle = silence(({ fromMs }) => fromMs >= Math.max(pod.readyAtMs, weighedAtMs));
  const failures = sum(stuck?.items.map(({ activity }) => activity?.failures ?? 0) ?? []);
  const held = medianOver(stuck?.items ?? [], heldIn);
  const due = idle && !idle.isOver ? Math.round(dueTo(pod, pods, idle.fromMs)) : 0;
  const { episode, evidence } =
    [
      { holds: failures >= MIN_FAILURES, episode: stuck, evidence: `it failed ${Math.round(failures)} requests` },
      { holds: held > 0, episode: stuck, evidence: `it holds ${Math.round(held)} requests` },
      { holds: due >= MIN_DUE, episode: idle, evidence: `its share of its backend's requests was about ${due}` },
    ].find(({ holds }) => holds) ?? {};
  if (!episode) return [];
  const share = member.effectivePercent ? `; it gets ${round(member.effectivePercent, 1)}% of the traffic` : '';
  const message = `${nameOf(member)} made no token ${whenOf(episode)}, and ${evidence}${episode.isOver ? '' : share}`;
  const isHarmless = episode.isOver || member.effectivePercent === 0;
  return [episodeFinding('pod-not-serving', [pod], episode, message, isHarmless && 'warning')];
}

function throttled(pod: RecordedPod): Finding[] {
  const bestClockMhz = Math.max(...pod.steps.flatMap(({ gpu }) => [gpu?.clockMhz ?? 0, gpu?.peerClockMhz ?? 0]));
  const episode = episodeOf(pod.steps, ({ gpu }) =>
    gpu && (gpu.busy ?? 0) >= BUSY ? vote(gpu.isSlowed || clockRatio({ gpu, bestClockMhz }) <= CUT_CLOCK) : undefined,
  );
  if (!episode) return [];
  const [clockMhz, celsius] = (['clockMhz', 'celsius'] as const).map((key) =>
    Math.round(medianOver(episode.items, ({ gpu }) => gpu?.[key])),
  );
  const facts = [
    clockMhz && `its clock is ${clockMhz} MHz${clockMhz < bestClockMhz ? ` of ${Math.round(bestClockMhz)}` : ''}`,
    celsius && `it is at ${celsius} °C`,
    episode.items.some(({ gpu }) => gpu?.isSlowed) && 'it reports a thermal or hardware slowdown',
  ];
  const message = `the GPU of ${nameOf(pod.member)} is throttled ${whenOf(episode)}: ${facts.filter(Boolean).join('; ')}`;
  return [episodeFinding('gpu-throttled', [pod], episode, message)];
}

/** What the recorded metrics show to be wrong with a rule's pods, whatever their weights. */
export function podFindings(route: InspectedRoute, view: ClusterView, loads: PodLoads): Finding[] {
  const pods = recordedPodsOf(route, view, loads);
  const pools = [...groupBy(pods, ({ model }) => model).values()];
  const weighedAtMs = ({ member }: RecordedPod) => {
    const unweighted = route.history.findLastIndex(
      ({ weights }) => !weights.some(({ address, weight }) => address === member.address && weight > 0),
    );
    return (unweighted >= 0 && Date.parse(route.history[unweighted + 1]?.time ?? '')) || -Infinity;
  };
  const findings = [
    ...pods.flatMap((pod) => notServing(pod, pods, weighedAtMs(pod))),
    ...pools.flatMap(slowPodFindings),
    ...pools.flatMap(fullPool),
  ];
  // A queue needs no finding of its own where another explains it. One that has passed does not explain one that holds.
  for (const queue of [...pools.flatMap(queuesAhead), ...pods.flatMap(lastingQueue)]) {
    const explains = ({ severity, until, pods }: Finding) =>
      severity !== 'info' && (queue.until || !until) && pods?.includes(queue.pods?.[0] ?? '');
    if (!findings.some(explains)) findings.push(queue);
  }
  return [...findings, ...pods.flatMap(throttled)];
}
