import type { Member } from '../../platform/members.ts';
import type { Sample } from '../../platform/metrics-query.ts';
import { mean } from '../../platform/numbers.ts';
import { bySeries, isSampleTime, SAMPLED_AT, sampleTimeQuery } from './samples.ts';

/** What dcgm-exporter last said of a pod's GPUs. A signal that it did not give is undefined, never zero. */
export interface GpuReading {
  readonly atMs: number;
  readonly model: string;
  /** Parts of the time, from 0 to 1, averaged over the GPUs. */
  readonly busy: number | undefined;
  readonly tensor: number | undefined;
  readonly memory: number | undefined;
  /** Of the slowest GPU, which sets the pace for all. */
  readonly clockMhz: number | undefined;
  /** Of the hottest GPU. */
  readonly celsius: number | undefined;
  /** Whether a GPU says that heat or its hardware slows it. Undefined unless the exporter is set to serve that. */
  readonly isSlowed: boolean | undefined;
  /** The best clock of any busy GPU of the same model, or 0. It shows up a GPU that was slow before we watched. */
  readonly peerClockMhz: number;
  /** The pods that have its GPU, itself included. Their readings are all of the whole GPU. */
  readonly podsOnGpu: number;
  /** The last error code of each GPU that has had one. They never clear. */
  readonly xid: string;
}

/** Below this an idle GPU lowers its own clock, which is no fault. */
export const BUSY = 0.9;

type Signal = 'busy' | 'tensor' | 'memory' | 'clockMhz' | 'celsius' | 'reasons' | 'xid';

/** Each metric, by its names before and after 4.9, with the factor to our unit. The first that is there counts. */
const METRICS: Record<Signal, Record<string, number>> = {
  busy: { PROF_GR_ENGINE_ACTIVE: 1, PROF_GR_ENGINE_UTIL_RATIO: 1, DEV_GPU_UTIL: 0.01, DEV_GPU_UTIL_RATIO: 1 },
  tensor: { PROF_PIPE_TENSOR_ACTIVE: 1, PROF_TENSOR_UTIL_RATIO: 1 },
  memory: { PROF_DRAM_ACTIVE: 1, PROF_DRAM_UTIL_RATIO: 1 },
  clockMhz: { DEV_SM_CLOCK: 1, DEV_SM_CLOCK_HERTZ: 1e-6 },
  celsius: { DEV_GPU_TEMP: 1, DEV_GPU_TEMP_CELSIUS: 1 },
  reasons: { DEV_CLOCKS_EVENT_REASONS: 1, DEV_CLOCK_THROTTLE_REASONS: 1 },
  xid: { DEV_XID_ERRORS: 1, DEV_XID_ERROR: 1 },
};
/** Of NVML's reasons for a low clock: a hardware slowdown, the two thermal ones, and the power brake. Not the power cap. */
const SLOWDOWN_REASONS = 0x8 | 0x20 | 0x40 | 0x80;
const PREFIX = 'DCGM_FI_';
/** An exporter's list of metrics can be changed, so the time comes from whichever of these it serves. */
const TIMED = [...Object.keys(METRICS.clockMhz), 'DEV_GPU_UTIL', 'DEV_GPU_UTIL_RATIO'];

const named = (names: readonly string[]) => `{__name__=~"${names.map((name) => PREFIX + name).join('|')}"}`;

export const GPU_METRICS = Object.values(METRICS).flatMap((names) => Object.keys(names).map((name) => PREFIX + name));

export const GPU_QUERY = [
  named(Object.values(METRICS).flatMap(Object.keys)),
  sampleTimeQuery(TIMED.map((name) => PREFIX + name)),
].join(' or ');

/** A member's reading, or in words why it has none. */
export type GpuReadings = (member: Member) => GpuReading | string;

/** A pod's samples: by metric, then by GPU, so that a GPU counts once however many series it has. */
interface Workload {
  readonly model: string;
  readonly values: Map<string, Map<string, number>>;
}

const identify = bySeries((labels) => ({
  // Unless Prometheus honours labels, `pod` names the exporter and the workload is in `exported_pod`.
  key: `${labels.exported_namespace ?? labels.namespace}/${labels.exported_pod ?? labels.pod}`,
  name: isSampleTime(labels) ? SAMPLED_AT : (labels.__name__ ?? '').slice(PREFIX.length),
  gpu: `${labels.UUID}/${labels.GPU_I_ID}`,
}));

export function readGpus(samples: readonly Sample[], nowMs: number): GpuReadings {
  const workloads = new Map<string, Workload>();
  const tenantsByGpu = new Map<string, Set<string>>();
  for (const { labels, value } of samples) {
    if (!Number.isFinite(value)) continue;
    const { key, name, gpu } = identify(labels);
    const workload = workloads.get(key) ?? { model: labels.modelName ?? '', values: new Map() };
    workloads.set(key, workload);
    const byGpu = workload.values.get(name) ?? new Map<string, number>();
    workload.values.set(name, byGpu.set(gpu, value));
    if (labels.UUID) tenantsByGpu.set(gpu, (tenantsByGpu.get(gpu) ?? new Set<string>()).add(key));
  }

  const readings = new Map([...workloads].map(([key, workload]) => [key, readingOf(workload, tenantsByGpu, nowMs)]));
  const clocksByModel = new Map<string, number>();
  for (const { model, busy = 0, clockMhz = 0 } of readings.values()) {
    if (model && busy >= BUSY) clocksByModel.set(model, Math.max(clockMhz, clocksByModel.get(model) ?? 0));
  }
  return (member) => {
    const reading = readings.get(`${member.namespace}/${member.pod}`);
    return reading ? { peerClockMhz: clocksByModel.get(reading.model) ?? 0, ...reading } : 'no DCGM metrics';
  };
}

function readingOf({ model, values }: Workload, tenantsByGpu: ReadonlyMap<string, ReadonlySet<string>>, nowMs: number) {
  const valuesOf = (signal: Signal): number[] | undefined => {
    for (const name in METRICS[signal]) {
      const byGpu = values.get(name);
      if (byGpu) return [...byGpu.values()].map((value) => value * (METRICS[signal][name] ?? 1));
    }
    return undefined;
  };
  const meanOf = (signal: Signal) => {
    const found = valuesOf(signal);
    return found && mean(found);
  };
  const [clocks, temperatures] = [valuesOf('clockMhz'), valuesOf('celsius')];
  const times = values.get(SAMPLED_AT);
  const [anyMetric] = values.values();
  return {
    atMs: times ? Math.max(...times.values()) * 1000 : nowMs,
    model,
    busy: meanOf('busy'),
    tensor: meanOf('tensor'),
    memory: meanOf('memory'),
    clockMhz: clocks && Math.min(...clocks),
    celsius: temperatures && Math.max(...temperatures),
    isSlowed: valuesOf('reasons')?.some((bits) => (bits & SLOWDOWN_REASONS) !== 0),
    podsOnGpu: Math.max(...[...(anyMetric?.keys() ?? [])].map((gpu) => tenantsByGpu.get(gpu)?.size ?? 1)),
    xid: (valuesOf('xid') ?? [])
      .filter((code) => code !== 0)
      .sort()
      .join(', '),
  };
}
