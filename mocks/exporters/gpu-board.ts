import { GPUS, type GpuSpec } from '../server/gpus.ts';
import type { GpuWork } from '../server/stats.ts';

/** How a pod holds its GPU, and what the exporter shows of it. */
export interface GpuTenancy {
  /** With a profile such as `3g.40gb`. Several readings may then have one index. */
  readonly mig?: { readonly instance: number; readonly profile: string };
  /** For one of the equal parts of a GPU that DCGM sees only as a whole. Several readings may then have one index. */
  readonly shared?: { readonly slot: number; readonly slots: number };
  /** The part of the memory that its servers take at their start, whatever the load. */
  readonly memoryFraction?: number | undefined;
  /** Fields that are left out, by either of their names. */
  readonly omitMetrics?: readonly string[];
}

/** The state of one GPU, or of one part of it, as plain JSON. */
export interface GpuState extends GpuTenancy {
  readonly index: number;
  readonly spec: GpuSpec;
  /** None when it is not allocated; several when it is shared. */
  readonly workloads: readonly { readonly pod: string; readonly namespace: string; readonly container: string }[];
  readonly work: GpuWork;
  /** 1 for none; 2 when heat has halved the clocks. */
  readonly thermalSlowdown: number;
  /** The last error code. The exporter keeps showing it once seen. */
  readonly xid?: number;
}

/** Work done over time passed, each from 0 to 1. */
export interface GpuActivity {
  readonly busy: number;
  readonly tensor: number;
  readonly memory: number;
}

const IDLE: GpuActivity = { busy: 0, tensor: 0, memory: 0 };
const NO_WORK: GpuWork = { busyMs: 0, tensorMs: 0, memoryMs: 0 };
const MIG_SLICES = 7;

// From an H100 of 700 W: 70 W and 41 °C when idle, 632 W and 59 °C under load.
const IDLE_POWER_RATIO = 70 / 700;
const IDLE_CELSIUS = 41;
const CELSIUS_PER_POWER_RATIO = (59 - 41) / ((632 - 70) / 700);

// Our own estimates: how much of the way from idle to full power each kind of activity takes a GPU.
// Together they bring a saturated server to that loaded figure.
const POWER_PER_ACTIVITY: GpuActivity = { busy: 0.2, tensor: 1.35, memory: 0.45 };
const THERMAL_LAG_MS = 20_000;

const CLOCKS_MHZ: Readonly<Record<string, { idle: number; memory: number }>> = {
  [GPUS.a100.productName]: { idle: 210, memory: 1593 },
  [GPUS.h100.productName]: { idle: 345, memory: 2619 },
  [GPUS.h200.productName]: { idle: 345, memory: 3201 },
  [GPUS.l40s.productName]: { idle: 210, memory: 9001 },
};

/** The sensors of one physical GPU, which all its MIG instances share. */
export class GpuBoard {
  powerWatts = 0;
  energyJoules = 0;
  celsius = IDLE_CELSIUS;
  /** The clocks are undefined, as DCGM's blank values are, where we do not know the product's. */
  clockMhz: number | undefined;
  memoryClockMhz: number | undefined;
  xid: number | undefined;
  thermalSlowdown = 1;
  private sampledAtMs: number | undefined;
  private instances = new Map<number | undefined, { work: GpuWork; activity: GpuActivity }>();

  /** `readings` are those of this GPU: one, or one for each MIG instance or slot. */
  sample(nowMs: number, readings: readonly [GpuState, ...GpuState[]]): void {
    const elapsedMs = nowMs - (this.sampledAtMs ?? nowMs);
    this.sampledAtMs = nowMs;
    this.instances = new Map(
      readings.map(({ mig, shared, work }) => {
        const part = mig?.instance ?? shared?.slot;
        const before = this.instances.get(part);
        const activity = before && elapsedMs > 0 ? activityBetween(before.work, work, elapsedMs) : before?.activity;
        return [part, { work: { ...work }, activity: activity ?? IDLE }];
      }),
    );

    let load = 0;
    let slowdown = 1;
    for (const reading of readings) {
      const { busy, tensor, memory } = this.activityOf(reading);
      const part = reading.mig ? migSizeOf(reading.mig.profile).slices / MIG_SLICES : 1 / readings.length;
      load +=
        part *
        (busy * POWER_PER_ACTIVITY.busy + tensor * POWER_PER_ACTIVITY.tensor + memory * POWER_PER_ACTIVITY.memory);
      slowdown = Math.max(slowdown, reading.thermalSlowdown);
      this.xid = reading.xid ?? this.xid;
    }

    this.thermalSlowdown = slowdown;
    const { spec } = readings[0];
    const addedPowerRatio = (1 - IDLE_POWER_RATIO) * Math.min(1, load);
    this.powerWatts = spec.maxPowerWatts * (IDLE_POWER_RATIO + addedPowerRatio);
    this.energyJoules += (this.powerWatts * elapsedMs) / 1000;

    const settledCelsius = IDLE_CELSIUS + CELSIUS_PER_POWER_RATIO * addedPowerRatio;
    const laggedCelsius = settledCelsius + (this.celsius - settledCelsius) * Math.exp(-elapsedMs / THERMAL_LAG_MS);
    // The heat comes first: a GPU that has cut its clocks is at its limit already.
    this.celsius = slowdown > 1 ? spec.slowdownCelsius : laggedCelsius;

    const clocks = CLOCKS_MHZ[spec.productName];
    const busyClockMhz = spec.maxClockMhz / slowdown;
    this.clockMhz = load > 0 ? busyClockMhz : clocks && Math.min(clocks.idle, busyClockMhz);
    this.memoryClockMhz = clocks && clocks.memory / slowdown;
  }

  activityOf({ mig, shared }: GpuState): GpuActivity {
    if (!shared) return this.instances.get(mig?.instance)?.activity ?? IDLE;
    // The GPU is idle only while all its pods are, and we take them to be independent.
    return [...this.instances.values()].reduce(
      (whole, { activity }) => ({
        busy: 1 - (1 - whole.busy) * (1 - activity.busy),
        tensor: whole.tensor + activity.tensor / shared.slots,
        memory: whole.memory + activity.memory / shared.slots,
      }),
      IDLE,
    );
  }
}

export function migSizeOf(profile: string): { slices: number; memoryMib: number } {
  const match = /^([1-7])g\.(\d+)gb/.exec(profile);
  if (!match) throw new Error(`"${profile}" is not a MIG profile such as 3g.40gb`);
  return { slices: Number(match[1]), memoryMib: Number(match[2]) * 1024 };
}

function activityBetween(before: GpuWork, after: GpuWork, elapsedMs: number): GpuActivity {
  const isNewWorkload = after.busyMs < before.busyMs;
  const start = isNewWorkload ? NO_WORK : before;
  const ratioOf = (kind: keyof GpuWork) => Math.min(1, Math.max(0, (after[kind] - start[kind]) / elapsedMs));
  return { busy: ratioOf('busyMs'), tensor: ratioOf('tensorMs'), memory: ratioOf('memoryMs') };
}
