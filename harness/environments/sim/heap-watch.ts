import { getHeapSpaceStatistics, getHeapStatistics } from 'node:v8';
import { EnvironmentError } from '../../../platform/problems.ts';

const MIB = 2 ** 20;
const STEPS_BETWEEN_LOOKS = 4096;
/** Beyond this, V8 does little but collect garbage, and soon aborts the process. */
const FULL = 0.8;
const HEAP_FLAG = /--max[-_]old[-_]space[-_]size[= ](\d+)/g;

/** V8's own figure includes the young generation, which matters only under a small cap. */
function heapLimitBytes(): number {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const capMib = Number([...flags.matchAll(HEAP_FLAG)].at(-1)?.[1]) || Infinity;
  return Math.min(capMib * MIB, getHeapStatistics().heap_size_limit);
}

function oldBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('new_'));
  return spaces.reduce((total, { space_used_size }) => total + space_used_size, 0);
}

/** Ends a run with a message before Node would abort it with none. How long a queue will grow cannot be told sooner. */
export class HeapWatch {
  private stepsLeft = STEPS_BETWEEN_LOOKS;

  constructor(
    /** Which run it is, and how it stands. */
    private readonly describe: () => string,
    private readonly limitBytes = heapLimitBytes(),
  ) {}

  step(): void {
    if (--this.stepsLeft === 0) this.look();
  }

  private look(): void {
    this.stepsLeft = STEPS_BETWEEN_LOOKS;
    if (oldBytes() < FULL * this.limitBytes) return;
    const limitMib = Math.round(this.limitBytes / MIB);
    throw new EnvironmentError(
      `${this.describe()}, and Node's heap of ${limitMib} MiB is nearly full; lower the load, the pods or the ` +
        `duration, or set NODE_OPTIONS=--max-old-space-size=${2 * limitMib}`,
    );
  }
}
