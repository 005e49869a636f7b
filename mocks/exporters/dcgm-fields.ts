import type { Labels } from '../../platform/metrics-query.ts';
import { migSizeOf } from '../server/gpus.ts';
import type { GpuActivity, GpuBoard, GpuState } from './gpu-board.ts';

export interface DcgmSource {
  readonly reading: GpuState;
  readonly board: GpuBoard;
  readonly activity: GpuActivity;
}

export interface DcgmField {
  /** Without `DCGM_FI_`. */
  readonly name: string;
  /** From release 4.9: the name, and the new value of one old unit. */
  readonly renamed?: readonly [name: string, scale: number];
  readonly type?: 'counter';
  readonly help: string;
  /** In the old unit; none by default. */
  readonly decimals?: number;
  readonly absentUnderMig?: boolean;
  /** In the old unit. Undefined is DCGM's blank value, which drops the sample. */
  read(source: DcgmSource): number | undefined;
  /** Labels that change with the value, so that each value is a series of its own. */
  labelsOf?(value: number): Labels;
}

/** Its whole names, before and from release 4.9. */
export const namesOf = ({ name, renamed }: DcgmField) => [name, renamed?.[0] ?? name].map((end) => `DCGM_FI_${end}`);

const MIB = 1024 * 1024;
const USUAL_MEMORY_FRACTION = 0.9;
const DRIVER_MEMORY_RATIO = 0.006;
const MEMORY_EXTRA_CELSIUS = 6;

const zero = () => 0;

/** The names that NVIDIA's catalogue gives the commonest codes. */
const XID_MESSAGES: Readonly<Record<number, string>> = {
  0: 'No Error',
  13: 'Graphics Engine Exception',
  31: 'GPU memory page fault',
  43: 'GPU stopped processing',
  48: 'Double Bit ECC Error',
  74: 'NVLINK Error',
  79: 'GPU has fallen off the bus',
  94: 'Contained ECC error',
  95: 'Uncontained ECC error',
  119: 'GSP RPC Timeout',
};
const xidLabels = (code: number) => ({ err_code: String(code), err_msg: XID_MESSAGES[code] ?? 'Unknown Error' });

function memoryMib({ reading: { spec, mig, workloads, memoryFraction = USUAL_MEMORY_FRACTION } }: DcgmSource) {
  const total = mig ? Math.min(spec.memoryMib, migSizeOf(mig.profile).memoryMib) : spec.memoryMib;
  const reserved = Math.round(total * DRIVER_MEMORY_RATIO);
  const used = workloads.length > 0 ? Math.min(total - reserved, Math.round(total * memoryFraction)) : 0;
  return { used, reserved, free: total - used - reserved };
}

// biome-ignore format: a table reads best with one row a line
const USUAL_FIELDS: readonly DcgmField[] = [
  { name: 'DEV_SM_CLOCK', renamed: ['DEV_SM_CLOCK_HERTZ', 1e6], help: 'Clock of the compute units.',
    read: ({ board }) => board.clockMhz },
  { name: 'DEV_MEM_CLOCK', renamed: ['DEV_MEMORY_CLOCK_HERTZ', 1e6], help: 'Clock of the memory.',
    read: ({ board }) => board.memoryClockMhz },
  { name: 'DEV_MEMORY_TEMP', renamed: ['DEV_MEMORY_TEMP_CELSIUS', 1], help: 'How hot the memory is.',
    read: ({ board }) => board.celsius + MEMORY_EXTRA_CELSIUS },
  { name: 'DEV_GPU_TEMP', renamed: ['DEV_GPU_TEMP_CELSIUS', 1], help: 'How hot the chip is.',
    read: ({ board }) => board.celsius },
  { name: 'DEV_POWER_USAGE', renamed: ['DEV_BOARD_POWER_WATTS', 1], help: 'Watts that the board draws.', decimals: 3,
    read: ({ board }) => board.powerWatts },
  { name: 'DEV_TOTAL_ENERGY_CONSUMPTION', renamed: ['DEV_GPU_ENERGY_JOULES_TOTAL', 0.001], type: 'counter',
    help: 'Energy that the board has used.', read: ({ board }) => board.energyJoules * 1000 },
  { name: 'DEV_PCIE_REPLAY_COUNTER', renamed: ['DEV_PCIE_REPLAY_TOTAL', 1], type: 'counter', help: 'Packets sent again over PCIe.', read: zero },
  { name: 'DEV_GPU_UTIL', renamed: ['DEV_GPU_UTIL_RATIO', 0.01], help: 'Part of the time with any kernel running.',
    absentUnderMig: true, read: ({ activity }) => activity.busy * 100 },
  { name: 'DEV_MEM_COPY_UTIL', renamed: ['DEV_MEMORY_UTIL_RATIO', 0.01], help: 'Part of the time with memory at work.',
    absentUnderMig: true, read: ({ activity }) => activity.memory * 100 },
  { name: 'DEV_ENC_UTIL', renamed: ['DEV_ENC_UTIL_RATIO', 0.01], help: 'Part of the time spent encoding video.', absentUnderMig: true, read: zero },
  { name: 'DEV_DEC_UTIL', renamed: ['DEV_DEC_UTIL_RATIO', 0.01], help: 'Part of the time spent decoding video.', absentUnderMig: true, read: zero },
  { name: 'DEV_XID_ERRORS', renamed: ['DEV_XID_ERROR', 1], help: "The driver's latest error code. It never clears.",
    read: ({ board }) => board.xid, labelsOf: xidLabels },
  { name: 'DEV_FB_FREE', renamed: ['DEV_FB_FREE_BYTES', MIB], help: 'GPU memory that nothing holds.',
    read: (source) => memoryMib(source).free },
  { name: 'DEV_FB_USED', renamed: ['DEV_FB_USED_BYTES', MIB], help: 'GPU memory that workloads hold.',
    read: (source) => memoryMib(source).used },
  { name: 'DEV_FB_RESERVED', renamed: ['DEV_FB_RESERVED_BYTES', MIB], help: 'GPU memory that the driver holds.',
    read: (source) => memoryMib(source).reserved },
  { name: 'DEV_UNCORRECTABLE_REMAPPED_ROWS', type: 'counter', help: 'Memory rows replaced after losing data.',
    read: zero },
  { name: 'DEV_CORRECTABLE_REMAPPED_ROWS', type: 'counter', help: 'Memory rows replaced after repaired faults.',
    read: zero },
  { name: 'DEV_ROW_REMAP_FAILURE', help: '1 if a memory row could not be replaced.', read: zero },
  { name: 'DEV_VGPU_LICENSE_STATUS', help: 'State of the licence for virtual GPUs.', read: zero },
  { name: 'PROF_GR_ENGINE_ACTIVE', renamed: ['PROF_GR_ENGINE_UTIL_RATIO', 1], decimals: 6,
    help: 'Part of the time with the compute engine busy, from 0 to 1.', read: ({ activity }) => activity.busy },
  { name: 'PROF_PIPE_TENSOR_ACTIVE', renamed: ['PROF_TENSOR_UTIL_RATIO', 1], decimals: 6,
    help: 'Part of the cycles with tensor cores busy, from 0 to 1.', read: ({ activity }) => activity.tensor },
  { name: 'PROF_DRAM_ACTIVE', renamed: ['PROF_DRAM_UTIL_RATIO', 1], decimals: 6,
    help: 'Part of the cycles with memory moving data, from 0 to 1.', read: ({ activity }) => activity.memory },
];

const CLOCK_EVENTS: DcgmField = {
  name: 'DEV_CLOCKS_EVENT_REASONS',
  help: 'Why the clock is under its top, with a bit for each reason.',
  read: ({ board }) => board.clockReasons,
};

/** The real exporter serves the reasons only once they are added to its list of counters. */
export const dcgmFields = (clockEvents = false) => (clockEvents ? [...USUAL_FIELDS, CLOCK_EVENTS] : USUAL_FIELDS);
