import seedrandom from 'seedrandom';
import { clamp, sum } from '../../platform/numbers.ts';
import { GPUS, type GpuSpec, migSizeOf } from '../server/gpus.ts';
import { type GpuWork, NO_WORK } from '../server/stats.ts';

/** Work done over time passed, each from 0 to 1. */
export interface GpuActivity {
  readonly busy: number;
  /** Of the peak rate of arithmetic. */
  readonly tensor: number;
  /** Of the peak bandwidth, for weights and KV cache. */
  readonly memory: number;
}

/** Power and clocks are parts of the board's limits, which is how other GPUs are scaled from the H100. */
export interface BoardCoefficients {
  /** The part of the peak arithmetic at which a GPU that does nothing else stays at its power cap. */
  readonly cappedArithmetic: number;
  /** What arithmetic at the peak rate, and reading at the peak bandwidth, would each add to the power. */
  readonly arithmeticPower: number;
  readonly memoryPower: number;
  /** Cycles of the tensor cores for each that does useful arithmetic: tiles are padded. */
  readonly tensorPadding: number;
  /** Cycles of the memory for each that brings weights or cache. */
  readonly memoryOverhead: number;
  /** The memory activity of arithmetic at its peak rate, which writes activations and reads tiles again. */
  readonly arithmeticTraffic: number;
}

/** The output of `npm run bench:accuracy -- --gpu --fit`. See docs/accuracy.md. */
export const BOARD_COEFFICIENTS: BoardCoefficients = {
  cappedArithmetic: 0.661,
  arithmeticPower: 1.56,
  memoryPower: 0.735,
  tensorPadding: 1.17,
  memoryOverhead: 1.13,
  arithmeticTraffic: 0.611,
};

/** As an H100 of 700 W reads with no process, with a model loaded and no work, and at its cap. */
const POWER = { free: 72 / 700, loaded: 118 / 700, capped: 691 / 700 } as const;
/** How much of its top clock it gives up while it reads a prompt. */
const CAPPED_CUT = 0.25;

/**
 * The means that a loaded GPU shows. Reading a prompt takes it to its power cap, where it lowers its clock, and decoding
 * does not. So its time falls into those two parts.
 */
export function operatingPointOf(
  { busy, tensor, memory }: GpuActivity,
  thermalSlowdown = 1,
  fitted = BOARD_COEFFICIENTS,
) {
  const cappedTime = Math.min(1, tensor / fitted.cappedArithmetic);
  const power = POWER.loaded + fitted.arithmeticPower * tensor + fitted.memoryPower * memory;
  const clock = Math.min(1 - cappedTime * CAPPED_CUT, 1 / thermalSlowdown);
  const traffic = fitted.memoryOverhead * memory + fitted.arithmeticTraffic * tensor;
  return {
    cappedTime,
    power: Math.min(POWER.capped, power),
    clock,
    // DCGM counts cycles, so the same work on slower clocks shows as more activity.
    tensor: Math.min(busy, (fitted.tensorPadding * tensor) / clock),
    memory: Math.min(busy, traffic * thermalSlowdown),
  };
}

/** How far the governor overshoots, either way, as a part of its cut. */
const HUNTING = 0.4;

/** How much of the top clock is cut at one instant. Its mean is that of the operating point. */
function clockCutAt(cappedTime: number, random: () => number): number {
  // Half the readings fall within a long prompt or between two, and the rest among short ones. Both have this mean.
  const depth = random() < 0.5 ? Number(random() < cappedTime) : random() ** (1 / cappedTime - 1);
  return depth * CAPPED_CUT * (1 + HUNTING * (random() - random()));
}

/** How a pod holds its GPU, and what the exporter shows of it. */
export interface GpuTenancy {
  /** With a profile such as `3g.40gb`. Several readings may then have one index. */
  readonly mig?: { readonly instance: number; readonly profile: string };
  /** For one of the pods that time-slice a GPU, which DCGM sees only as a whole. Several readings may then have one index. */
  readonly shared?: { readonly slot: number };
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

const IDLE: GpuActivity = { busy: 0, tensor: 0, memory: 0 };
const MIG_SLICES = 7;

// A well-cooled H100 settles at 37 °C with a model loaded, and 62 °C at its power cap.
const COOLANT_CELSIUS = 32;
const CELSIUS_AT_FULL_POWER = 30;
const THERMAL_LAG_MS = 20_000;
const CLOCK_STEP_MHZ = 15;
/** NVML's bits. Software trims a hot GPU's clock, and the hardware halves it or worse. */
const REASONS = { idle: 0x1, powerCap: 0x4, softwareThermal: 0x20, hardwareThermal: 0x8 | 0x40 };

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
  celsius = Number.NaN;
  /** The clocks are undefined, as DCGM's blank values are, where we do not know the product's. */
  clockMhz: number | undefined;
  memoryClockMhz: number | undefined;
  xid: number | undefined;
  /** Why the clock is under its top. */
  clockReasons = 0;
  private thermalSlowdown = 1;
  private readonly random: () => number;
  private sampledAtMs: number | undefined;
  private instances = new Map<number | undefined, { work: GpuWork; activity: GpuActivity }>();

  constructor(seed: string) {
    this.random = seedrandom.alea(seed);
  }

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

    const { spec } = readings[0];
    const isLoaded = readings.some(({ workloads }) => workloads.length > 0);
    const slowdown = Math.max(1, ...readings.map(({ thermalSlowdown }) => thermalSlowdown));
    const { power, cappedTime } = operatingPointOf(this.wholeActivity(readings), slowdown);
    this.thermalSlowdown = slowdown;
    this.xid = readings.findLast(({ xid }) => xid !== undefined)?.xid ?? this.xid;
    this.powerWatts = spec.maxPowerWatts * (isLoaded ? power : POWER.free);
    this.energyJoules += (this.powerWatts * elapsedMs) / 1000;

    const settledCelsius = COOLANT_CELSIUS + (CELSIUS_AT_FULL_POWER * this.powerWatts) / spec.maxPowerWatts;
    const lagCelsius = (this.celsius - settledCelsius) * Math.exp(-elapsedMs / THERMAL_LAG_MS) || 0;
    // The heat comes first: a GPU that has cut its clocks is at its limit already.
    this.celsius = slowdown > 1 ? spec.slowdownCelsius : settledCelsius + lagCelsius;

    const clocks = CLOCKS_MHZ[spec.productName];
    const cutMhz =
      CLOCK_STEP_MHZ * Math.round((spec.maxClockMhz * clockCutAt(cappedTime, this.random)) / CLOCK_STEP_MHZ);
    const hotMhz = spec.maxClockMhz / slowdown;
    const isCapped = spec.maxClockMhz - cutMhz < hotMhz;
    const loadedMhz = isCapped ? spec.maxClockMhz - cutMhz : hotMhz;
    // Only a GPU with no process lowers its clock to rest.
    this.clockMhz = isLoaded ? loadedMhz : clocks && Math.min(clocks.idle, loadedMhz);
    this.memoryClockMhz = clocks && clocks.memory / slowdown;
    const heat = slowdown >= 2 ? REASONS.hardwareThermal : REASONS.softwareThermal;
    this.clockReasons = (isLoaded ? 0 : REASONS.idle) | (isCapped ? REASONS.powerCap : 0) | (slowdown > 1 ? heat : 0);
  }

  /** What DCGM's counters of cycles show for a reading. */
  shownActivityOf(reading: GpuState): GpuActivity {
    const activity = this.activityOf(reading);
    const { tensor, memory } = operatingPointOf(activity, this.thermalSlowdown);
    return { busy: activity.busy, tensor, memory };
  }

  private wholeActivity(readings: readonly GpuState[]): GpuActivity {
    const partOf = ({ mig }: GpuState) => (mig ? migSizeOf(mig.profile).slices / MIG_SLICES : 1 / readings.length);
    return eachKind((kind) => sum(readings.map((reading) => partOf(reading) * this.activityOf(reading)[kind])));
  }

  private activityOf({ mig, shared }: GpuState): GpuActivity {
    if (!shared) return this.instances.get(mig?.instance)?.activity ?? IDLE;
    // Each pod counts only its own turns.
    const pods = [...this.instances.values()];
    return eachKind((kind) => Math.min(1, sum(pods.map(({ activity }) => activity[kind]))));
  }
}

function eachKind(read: (kind: keyof GpuActivity) => number): GpuActivity {
  return { busy: read('busy'), tensor: read('tensor'), memory: read('memory') };
}

export function activityBetween(before: GpuWork, after: GpuWork, elapsedMs: number): GpuActivity {
  const isNewWorkload = after.busyMs < before.busyMs;
  const start = isNewWorkload ? NO_WORK : before;
  const ratioOf = (kind: keyof GpuWork) => clamp((after[kind] - start[kind]) / elapsedMs, 0, 1);
  return { busy: ratioOf('busyMs'), tensor: ratioOf('tensorMs'), memory: ratioOf('memoryMs') };
}
