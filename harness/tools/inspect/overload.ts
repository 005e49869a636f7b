import { mean, median, sum } from '../../../platform/numbers.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import { type Finding, finding, type InspectedMember, type InspectedRoute } from '../../../reports/inspect/result.ts';
import type { RecordedSeries } from '../../input/dump/dump.ts';
import { attributeSeries } from '../../input/metrics/attribute-series.ts';
import { firstOf, indexAt, type PodMetric, spanOf, withoutPrefix } from '../../input/metrics/pod-metrics.ts';
import type { Window } from '../../model/scenario.ts';
import { nameOf } from './backend-findings.ts';
import { READ_METRICS, type Step, stepsByPod } from './recording.ts';
import { figure } from './wording.ts';

/** How busy a pod was. A figure that the metrics lack is undefined. */
export interface PodLoad {
  readonly waiting: number | undefined;
  readonly running: number | undefined;
  readonly cacheUse: number | undefined;
}

const WAITING = ['num_requests_waiting', 'num_queue_reqs'];
const RUNNING = ['num_requests_running', 'num_running_reqs'];
const CACHE_USE = ['kv_cache_usage_perc', 'gpu_cache_usage_perc', 'token_usage'];
const RECENT_MS = 60_000;
/** As Prometheus looks back. */
const STALE_MS = 5 * 60_000;
const MIN_QUEUE = 5;
/** A large batch always has a few requests waiting for their turn at prefill. */
const MIN_QUEUE_OF_BATCH = 0.1;
const FULL_CACHE = 0.95;
/** A pod has room when it uses at most this part of its cache, and runs at most this part of an overloaded pod's requests. */
const ROOMY = 0.75;
/** How many times another pod's share makes a favourite. Rounding gives less. */
export const FAVOURED = 1.25;

/** The last minute's median, and no more than the last value: neither a blip nor a queue that has gone counts. */
function lately({ points }: PodMetric, atMs: number): number {
  const end = indexAt(points, atMs + 1);
  const [lastMs = 0, last = 0] = points[end - 1] ?? [];
  const values = points.slice(indexAt(points, lastMs - RECENT_MS), end).map(([, value]) => value);
  return Math.min(last, median(values, 'upper'));
}

function loadOf(series: readonly PodMetric[], atMs = Infinity): PodLoad {
  const read = (names: readonly string[], combine: (values: number[]) => number) => {
    const values = firstOf(series, ...names).map((one) => lately(one, atMs));
    return values.length > 0 ? combine(values) : undefined;
  };
  return { waiting: read(WAITING, sum), running: read(RUNNING, sum), cacheUse: read(CACHE_USE, mean) };
}

export const isOverloaded = ({ waiting = 0, running = 0, cacheUse = 0 }: PodLoad) =>
  waiting >= Math.max(MIN_QUEUE, MIN_QUEUE_OF_BATCH * running) || cacheUse >= FULL_CACHE;

export const hasRoom = ({ waiting, running = 0, cacheUse = 0 }: PodLoad, beside: PodLoad) =>
  waiting !== undefined && waiting <= 1 && cacheUse <= ROOMY && running <= ROOMY * (beside.running ?? Infinity);

export function describe({ waiting, running, cacheUse }: PodLoad): string {
  const facts = [
    waiting !== undefined && `${Math.round(waiting)} waiting`,
    running !== undefined && `${Math.round(running)} running`,
    cacheUse !== undefined && `${Math.round(100 * cacheUse)}% of its KV cache in use`,
  ];
  const known = facts.filter((fact) => fact !== false);
  return listOf(known, 'and');
}

const idOf = (namespace: string | null, { address }: InspectedMember) => `${namespace} ${address}`;

/** Sets the dump's metrics against the weights. */
export class PodLoads {
  /** What could not be used of the metrics. */
  readonly notes: readonly string[];
  /** Of the metrics that have times. */
  readonly span: Window;
  private readonly loads: ReadonlyMap<string, PodLoad>;
  private readonly series: ReadonlyMap<string, readonly PodMetric[]>;
  private readonly gauges: ReadonlyMap<string, readonly PodMetric[]>;
  private steps: ReadonlyMap<string, readonly Step[]> | undefined;

  constructor(series: readonly RecordedSeries[], routes: readonly InspectedRoute[]) {
    const backends = series.length > 0 ? routes.flatMap((route) => route.backends) : [];
    const pods = backends.flatMap(({ namespace, members }) =>
      members.map((member) => ({
        pod: idOf(namespace, member),
        name: member.pod ?? undefined,
        namespace: namespace ?? undefined,
        address: member.address,
      })),
    );
    const wanted = new Set([...WAITING, ...RUNNING, ...CACHE_USE]);
    const distinct = [...new Map(pods.map((pod) => [pod.pod, pod])).values()];
    const { seriesByPod, notes } = attributeSeries(series, distinct, (metric) => READ_METRICS.has(metric));
    const gauged = [...seriesByPod].map(
      ([pod, own]) => [pod, own.filter(({ metric }) => wanted.has(withoutPrefix(metric)))] as const,
    );
    this.gauges = new Map(gauged.filter(([, own]) => own.length > 0));
    this.loads = new Map([...this.gauges].map(([pod, own]) => [pod, loadOf(own)]));
    this.series = seriesByPod;
    this.span = spanOf([...this.gauges.values()].flat().filter(({ points }) => points.length > 1));
    const isUseless = series.length > 0 && this.gauges.size === 0;
    this.notes = isUseless
      ? [...notes, "The metrics show no pod's queue or cache, so the weights are not set against them."]
      : notes;
  }

  recordingOf(namespace: string | null, member: InspectedMember) {
    this.steps ??= stepsByPod(this.series);
    const id = idOf(namespace, member);
    return { series: this.series.get(id) ?? [], steps: this.steps.get(id) ?? [] };
  }

  latest(namespace: string | null, member: InspectedMember): PodLoad | undefined {
    return this.loads.get(idOf(namespace, member));
  }

  /** Undefined where the metrics have nothing of the pod at that time. */
  at(atMs: number, namespace: string | null, member: InspectedMember): PodLoad | undefined {
    const isCurrent = ({ points }: PodMetric) =>
      (points[indexAt(points, atMs + 1) - 1]?.[0] ?? -Infinity) > atMs - STALE_MS;
    const current = this.gauges.get(idOf(namespace, member))?.filter(isCurrent) ?? [];
    return current.length > 0 ? loadOf(current, atMs) : undefined;
  }

  /** The overloaded pods that the annotation favours over one that has room. */
  favouritesOf({ backends, scope }: InspectedRoute) {
    const pods = backends.flatMap((backend) =>
      backend.members.flatMap((member) => {
        const load = this.latest(backend.namespace, member);
        const isServing = member.ready !== false && backend.declaredWeight !== 0;
        return load && isServing && member.weight !== null ? { backend, member, load, weight: member.weight } : [];
      }),
    );
    const lightestFirst = pods.toSorted((a, b) => a.weight - b.weight);
    return pods.flatMap((pod) => {
      if (!isOverloaded(pod.load)) return [];
      // Unless the numbers divide the route, its declared weights decide between backends.
      const idle = lightestFirst.find(
        ({ backend, load }) => (scope === 'route' || backend === pod.backend) && hasRoom(load, pod.load),
      );
      return idle && pod.weight > 0 && pod.weight >= FAVOURED * idle.weight ? { favourite: pod, idle } : [];
    });
  }

  /** `explained` are the pods that other findings name, by name or else address. */
  findingsOn(route: InspectedRoute, explained: ReadonlySet<string>): Finding[] {
    const favourites = this.favouritesOf(route);
    const errors = favourites.map(({ favourite, idle }) => {
      const [first, second] = [favourite, idle].map(
        ({ member, weight, load }) => `${nameOf(member)} has weight ${figure(weight)}, with ${describe(load)}`,
      );
      return finding('overloaded-favourite', `${first}; ${second}`);
    });
    const reported = new Set(favourites.map(({ favourite }) => favourite.member));
    return [...errors, ...this.otherOverloads(route, reported, explained)];
  }

  /** The weights may be blameless for these, but a report with no word of them would read as healthy. */
  private otherOverloads(
    { backends }: InspectedRoute,
    reported: ReadonlySet<InspectedMember>,
    explained: ReadonlySet<string>,
  ): Finding[] {
    return backends.flatMap(({ namespace, members, declaredWeight }) => {
      const serving = members.filter(({ ready }) => ready !== false && declaredWeight !== 0);
      const overloaded = serving
        .flatMap((member) => {
          const load = this.latest(namespace, member);
          return load && isOverloaded(load) && !reported.has(member) ? { member, load } : [];
        })
        .sort((a, b) => (b.member.weight ?? 0) - (a.member.weight ?? 0));
      const [heaviest, ...others] = overloaded;
      if (!heaviest) return [];
      const weight = heaviest.member.weight ?? 0;
      const unseen = serving.filter(
        (member) => !this.latest(namespace, member) && weight > 0 && weight >= FAVOURED * (member.weight ?? weight),
      );
      const state = `${nameOf(heaviest.member)} is overloaded, with ${describe(heaviest.load)}`;
      if (unseen.length > 0) {
        const doubt = `it has more weight than ${someOf(unseen.map(nameOf))}, whose metrics the dump lacks`;
        return finding('overloaded-favourite', `${state}, and ${doubt}`, 'warning');
      }
      if (overloaded.every(({ member }) => explained.has(member.pod ?? member.address))) return [];
      const also = others.length > 0 ? `; also ${someOf(others.map(({ member }) => nameOf(member)))}` : '';
      return finding('overloaded-pod', state + also);
    });
  }
}
