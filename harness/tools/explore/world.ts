import { formatDuration } from '../../../platform/duration.ts';
import { type JsonObject, listAt, textAt } from '../../../platform/json.ts';
import { clamp, round } from '../../../platform/numbers.ts';
import { backendsOf, type Case, type Fault, timesOf } from './case.ts';
import { OUTPUT_SPREAD, type SizedLoad } from './sizing.ts';

const FALLEN_OFF_THE_BUS = 79;

/** The scenario of a case, all but its checks. */
export function worldOf(chosen: Case, { ratePerSecond, promptTokens, outputTokens }: SizedLoad): JsonObject {
  const { route, analyzer, settings, cycleMs } = chosen.subject;
  const { durationMs } = timesOf(chosen);
  const backends = backendsOf(chosen);
  const faults = chosen.faults.filter(({ atCycle }) => atCycle * cycleMs < durationMs);
  const timesOfFault = ({ atCycle, cycles }: Fault, start: 'at' | 'from') => ({
    [start]: formatDuration(atCycle * cycleMs),
    ...((atCycle + cycles) * cycleMs < durationMs && { until: formatDuration((atCycle + cycles) * cycleMs) }),
  });
  const loadAt = (rate: number) => ({
    ...{ route: route.name, rate: Number(rate.toPrecision(3)), promptTokens },
    outputTokens: {
      min: Math.ceil(outputTokens * (1 - OUTPUT_SPREAD)),
      max: round(outputTokens * (1 + OUTPUT_SPREAD), 0),
    },
  });
  const surges = faults.filter(({ kind }) => kind === 'surge');
  return {
    seed: chosen.seed,
    environments: ['sim'],
    duration: formatDuration(durationMs),
    backends: backends.map(({ name, pods, fields }, index) => ({
      ...{ name, pods, ...fields },
      ...('series' in fields && { series: seriesOf(name, pods, fields) }),
      ...(chosen.isIpv6 && { addresses: [`fd00:${index + 1}::1`] }),
    })),
    routes: [{ ...route, backendRefs: backends.map(({ name, pods }) => ({ name, weight: pods })) }],
    analyzer,
    ...settings,
    load: [
      loadAt(ratePerSecond),
      ...surges.map((surge) => ({ ...loadAt(ratePerSecond * (surge.factor - 1)), ...timesOfFault(surge, 'from') })),
    ],
    events: faults
      .filter((fault) => !surges.includes(fault))
      .map((fault) => ({ ...timesOfFault(fault, 'at'), do: fault.kind, ...fieldsOf(fault, chosen) })),
  };
}

/** The user's scenario may give a series to a pod that this case does not have. */
function seriesOf(backend: string, pods: number, fields: JsonObject) {
  const names = [undefined, ...Array.from({ length: pods }, (_, index) => `${backend}-${index}`)];
  return listAt(fields, 'series').filter((series) => names.includes(textAt(series, 'pod')));
}

function fieldsOf({ kind, factor, pod: number }: Fault, chosen: Case): JsonObject {
  const backends = backendsOf(chosen);
  const place = number % chosen.pods;
  const { name, pods } = backends[place % backends.length] as (typeof backends)[number];
  const pod = `${name}-${Math.floor(place / backends.length)}`;
  if (kind === 'restart-analyzer' || kind === 'prometheus-down') return {};
  if (kind === 'slow-down' || kind === 'thermal-throttle') return { pod, factor };
  if (kind === 'xid') return { pod, code: FALLEN_OFF_THE_BUS };
  if (kind === 'replace') return { pod, reuseAddress: number % 3 === 0 };
  if (kind !== 'scale') return { pod };
  const room = Math.floor((chosen.subject.maxPods - chosen.pods) / backends.length);
  return { backend: name, pods: clamp(Math.ceil(pods * factor), 1, pods + room) };
}
