import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { type JsonObject, listAt, textAt } from '../../../platform/json.ts';
import { clamp, round, sum } from '../../../platform/numbers.ts';
import { replayClosedLoop } from '../calibrate/closed-loop.ts';
import { backendsOf, type Case, type Fault, isSurge, joinOf, targetOf, timesOf } from './case.ts';

const MAX_REQUESTS = 20_000;
/** Answers are from half to one and a half times their mean length. */
const OUTPUT_SPREAD = 0.5;
const MAX_OUTPUT_TOKENS = 1024;
const MAX_MEASURED_BATCH = 512;
const FALLEN_OFF_THE_BUS = 79;
/** About how many pods in turn a rolling update waits for. */
const ROLLOUT_ROUNDS = 3;

interface Sizes {
  readonly promptTokens: number;
  readonly outputTokens: number;
}

export interface SizedLoad extends Sizes {
  readonly ratePerSecond: number;
  /** The capacity of the slowest pod, as a part of the mean. */
  readonly weakestPart: number;
}

/** Measured with a full batch, or as full as the cache allows. */
function requestsPerSecondOf(profile: ServerProfile, sizes: Sizes): number {
  const fitting = Math.floor(profile.kvCacheTokens / (sizes.promptTokens + sizes.outputTokens));
  const concurrency = profile.engines * Math.max(1, Math.min(profile.maxRunning, fitting, MAX_MEASURED_BATCH));
  return replayClosedLoop(profile, { concurrency, ...sizes }).outputTokensPerSecond / sizes.outputTokens;
}

/** The load that the case asks for. Where that is too many requests, answers get longer, and then the load lighter. */
export function sizeLoad(chosen: Case): SizedLoad {
  const backends = backendsOf(chosen);
  // A cut run keeps the load of the whole one.
  const { durationMs } = timesOf({ ...chosen, cutAtCycle: undefined });
  const surges = chosen.faults.filter(isSurge);
  const surgeMs = sum(surges.map(({ cycles, factor }) => cycles * (factor - 1))) * chosen.subject.cycleMs;
  const maxPerSecond = (1000 * MAX_REQUESTS) / (durationMs + surgeMs);
  const maxTokens = Math.min(...backends.flatMap(({ profile }) => [profile.contextTokens, profile.kvCacheTokens]));
  const fitted = (tokens: number) => Math.max(1, Math.min(tokens, Math.floor(maxTokens / 3)));

  for (let outputTokens = chosen.outputTokens; ; outputTokens *= 2) {
    const sizes = { promptTokens: fitted(chosen.promptTokens), outputTokens: fitted(outputTokens) };
    const capacities = backends.map(({ profile }) => requestsPerSecondOf(profile, sizes));
    const total = sum(backends.map(({ pods }, index) => pods * (capacities[index] as number)));
    const evenTotal = chosen.pods * Math.min(...capacities);
    const wanted = chosen.utilisation * (chosen.subject.levelsBackends ? total : evenTotal);
    if (wanted > maxPerSecond && outputTokens < MAX_OUTPUT_TOKENS) continue;
    const ratePerSecond = Number(Math.min(wanted, maxPerSecond).toPrecision(3));
    return { ...sizes, ratePerSecond, weakestPart: evenTotal / total };
  }
}

/** The scenario of a case, all but its checks. */
export function worldOf(chosen: Case, { ratePerSecond, promptTokens, outputTokens }: SizedLoad): JsonObject {
  const { route, analyzer, settings, cycleMs } = chosen.subject;
  const { durationMs } = timesOf(chosen);
  const backends = backendsOf(chosen);
  const faults = chosen.faults.filter(({ atCycle }) => atCycle * cycleMs < durationMs);
  const timesOfFault = ({ kind, atCycle, cycles }: Fault, start: 'at' | 'from') => ({
    [start]: formatDuration(atCycle * cycleMs),
    ...(kind !== 'rollout' &&
      (atCycle + cycles) * cycleMs < durationMs && { until: formatDuration((atCycle + cycles) * cycleMs) }),
  });
  const loadAt = (rate: number) => ({
    route: route.name,
    rate: Number(rate.toPrecision(3)),
    promptTokens,
    ...(chosen.prefixGroups && {
      sharedPrefix: { tokens: Math.ceil(0.75 * promptTokens), groups: chosen.prefixGroups },
    }),
    outputTokens: {
      min: Math.ceil(outputTokens * (1 - OUTPUT_SPREAD)),
      max: round(outputTokens * (1 + OUTPUT_SPREAD), 0),
    },
  });
  const surges = faults.filter(isSurge);
  // Until a mass join, the pool and its load are a small part of what they will be.
  const join = joinOf(chosen);
  const firstPodsOf = (pods: number) => Math.ceil(pods / (join?.factor ?? 1));
  const firstRate = ratePerSecond * Math.min(...backends.map(({ pods }) => firstPodsOf(pods) / pods));
  const joinMs = (join?.atCycle ?? 0) * cycleMs;
  const joins = backends
    .filter(({ pods }) => firstPodsOf(pods) < pods)
    .map(({ name, pods }) => ({ at: formatDuration(joinMs), do: 'scale', backend: name, pods }));
  // Requests that are cut would lighten round robin's load, and so end the comparison with it.
  const deletesPods = faults.some(({ kind }) => ['replace', 'scale', 'rollout'].includes(kind));
  const terminationGrace = textAt(settings, 'assumptions', 'terminationGrace') ?? '30s';
  const autoscaled = faults.filter(({ kind }) => kind === 'autoscale').map((fault) => targetOf(fault, chosen).backend);
  return {
    seed: chosen.seed,
    environments: ['sim'],
    duration: formatDuration(durationMs),
    backends: backends.map(({ name, pods, fields }, index) => ({
      name,
      pods: firstPodsOf(pods),
      ...(deletesPods && { terminationGrace }),
      ...fields,
      ...(autoscaled.includes(name) && { autoscaler: autoscalerOf(name, grown(pods, 2, chosen)) }),
      ...('series' in fields && { series: seriesOf(name, pods, fields) }),
      ...(chosen.isIpv6 && { addresses: [`fd00:${index + 1}::1`] }),
    })),
    routes: [{ ...route, backendRefs: backends.map(({ name, pods }) => ({ name, weight: pods })) }],
    analyzer,
    ...settings,
    load: [
      loadAt(firstRate),
      ...(joins.length > 0 ? [{ ...loadAt(ratePerSecond - firstRate), from: formatDuration(joinMs + 1000) }] : []),
      ...surges.map((surge) => ({ ...loadAt(ratePerSecond * (surge.factor - 1)), ...timesOfFault(surge, 'from') })),
    ],
    events: [
      ...joins,
      ...faults
        .filter((fault) => !isSurge(fault) && fault.kind !== 'join')
        .map((fault) => ({ ...timesOfFault(fault, 'at'), do: fault.kind, ...fieldsOf(fault, chosen) })),
    ],
  };
}

/** The user's scenario may give a series to a pod that this case does not have. */
function seriesOf(backend: string, pods: number, fields: JsonObject) {
  const names = [undefined, ...Array.from({ length: pods }, (_, index) => `${backend}-${index}`)];
  return listAt(fields, 'series').filter((series) => names.includes(textAt(series, 'pod')));
}

function fieldsOf(fault: Fault, chosen: Case): JsonObject {
  const { kind, factor, cycles } = fault;
  const { backend, pods, pod } = targetOf(fault, chosen);
  if (kind === 'restart-analyzer' || kind === 'prometheus-down') return {};
  if (kind === 'slow-down' || kind === 'thermal-throttle') return { pod, factor };
  if (kind === 'xid') return { pod, code: FALLEN_OFF_THE_BUS };
  if (kind === 'replace') return { pod, reuseAddress: fault.pod % 3 === 0 };
  if (kind === 'scale') return { backend, pods: grown(pods, factor, chosen) };
  if (kind !== 'rollout') return { pod };
  const startupTime = formatDuration(
    1000 * Math.floor(((cycles - 1) * chosen.subject.cycleMs) / 1000 / ROLLOUT_ROUNDS),
  );
  return { backend, to: { startupTime }, ...(grown(pods, 2, chosen) < 2 * pods && { maxSurge: 0 }) };
}

function grown(pods: number, factor: number, chosen: Case): number {
  const room = Math.floor((chosen.subject.maxPods - chosen.pods) / backendsOf(chosen).length);
  return clamp(Math.ceil(pods * factor), 1, pods + room);
}

/** It answers only a long queue and never takes pods away, so that the calm is calm. */
function autoscalerOf(backend: string, max: number): JsonObject {
  const query = `sum({__name__=~"(vllm:)?num_requests_waiting|sglang:num_queue_reqs",job="${backend}"})`;
  return { min: 1, max, query, target: 30, behavior: { scaleDown: { selectPolicy: 'Disabled' } } };
}
