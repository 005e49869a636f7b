import type { Member } from '../../platform/members.ts';
import { bySeries, type Sample } from '../../platform/metrics-query.ts';
import { mean } from '../../platform/numbers.ts';
import { finite, isSampleTime, type Places, SAMPLED_AT, sampleTimeQuery, valuesAt } from './samples.ts';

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

/** The places of a pod's samples: by metric, then by GPU, so that a GPU counts once however many series it has. */
interface Workload {
  readonly model: string;
  readonly byMetric: Map<string, Map<string, number>>;
}

export function readGpus(result: readonly Sample[], nowMs: number): GpuReadings {
  const samples = finite(result);
  const readings = new Map<string, ReturnType<typeof readingOf>>();
  const clocksByModel = new Map<string, number>();
  for (const layout of layoutsOf(samples)) {
    const reading = readingOf(layout, samples, nowMs);
    readings.set(layout.key, reading);
    const { model, busy = 0, clockMhz = 0 } = reading;
    if (model && busy >= BUSY) clocksByModel.set(model, Math.max(clockMhz, clocksByModel.get(model) ?? 0));
  }
  for (const reading of readings.values()) reading.peerClockMhz = clocksByModel.get(reading.model) ?? 0;
  return (member) => readings.get(`${member.namespace}/${member.pod}`) ?? 'no DCGM metrics';
}

const layoutsOf = bySeries((series) => {
  const workloads = new Map<string, Workload>();
  const tenantsByGpu = new Map<string, Set<string>>();
  for (const [place, labels] of series.entries()) {
    // Unless Prometheus honours labels, `pod` names the exporter and the workload is in `exported_pod`.
    const key = `${labels.exported_namespace ?? labels.namespace}/${labels.exported_pod ?? labels.pod}`;
    const name = isSampleTime(labels) ? SAMPLED_AT : (labels.__name__ ?? '').slice(PREFIX.length);
    const gpu = `${labels.UUID}/${labels.GPU_I_ID}`;
    const workload = workloads.get(key) ?? { model: labels.modelName ?? '', byMetric: new Map() };
    workloads.set(key, workload);
    workload.byMetric.set(name, (workload.byMetric.get(name) ?? new Map<string, number>()).set(gpu, place));
    if (labels.UUID) tenantsByGpu.set(gpu, (tenantsByGpu.get(gpu) ?? new Set<string>()).add(key));
  }
  return [...workloads].map(([key, workload]) => layoutOf(key, workload, tenantsByGpu));
});

/** The series that give a signal, and the factor to its unit. */
interface Source {
  readonly places: Places;
  readonly factor: number;
}

function layoutOf(key: string, { model, byMetric }: Workload, tenantsByGpu: ReadonlyMap<string, ReadonlySet<string>>) {
  const sourceOf = (factors: Record<string, number>): Source | undefined => {
    for (const [name, factor] of Object.entries(factors)) {
      const byGpu = byMetric.get(name);
      if (byGpu) return { places: [...byGpu.values()], factor };
    }
    return undefined;
  };
  const sources: Partial<Record<Signal, Source | undefined>> = {};
  for (const signal of Object.keys(METRICS) as Signal[]) sources[signal] = sourceOf(METRICS[signal]);
  const [anyMetric] = byMetric.values();
  const podsOnGpu = Math.max(...[...(anyMetric?.keys() ?? [])].map((gpu) => tenantsByGpu.get(gpu)?.size ?? 1));
  return { key, model, podsOnGpu, times: sourceOf({ [SAMPLED_AT]: 1000 }), sources };
}

function readingOf(layout: ReturnType<typeof layoutOf>, samples: readonly Sample[], nowMs: number) {
  const { busy, tensor, memory, clockMhz, celsius, reasons, xid } = layout.sources;
  const valuesOf = ({ places, factor }: Source) => valuesAt(samples, places, factor);
  const codes = xid ? valuesOf(xid).filter((code) => code !== 0) : [];
  return {
    atMs: layout.times ? Math.max(...valuesOf(layout.times)) : nowMs,
    model: layout.model,
    busy: busy && mean(valuesOf(busy)),
    tensor: tensor && mean(valuesOf(tensor)),
    memory: memory && mean(valuesOf(memory)),
    clockMhz: clockMhz && Math.min(...valuesOf(clockMhz)),
    celsius: celsius && Math.max(...valuesOf(celsius)),
    isSlowed: reasons && valuesOf(reasons).some((bits) => (bits & SLOWDOWN_REASONS) !== 0),
    peerClockMhz: 0,
    podsOnGpu: layout.podsOnGpu,
    xid: codes.sort().join(', '),
  };
}
