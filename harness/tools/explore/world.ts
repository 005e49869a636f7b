import { formatDuration } from '../../../platform/duration.ts';
import { type JsonObject, listAt, textAt } from '../../../platform/json.ts';
import { clamp, round } from '../../../platform/numbers.ts';
import { backendsOf, type Case, type Fault, isSurge, joinOf, targetOf, timesOf } from './case.ts';
import { OUTPUT_SPREAD, type SizedLoad } from './sizing.ts';

const FALLEN_OFF_THE_BUS = 79;
/** About how many pods in turn a rolling update waits for. */
const ROLLOUT_ROUNDS = 3;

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
