import { realClock, steadyNowMs } from '../../platform/real-clock.ts';

/** Unix time. A task that fails ends the process, since a mock that limps on would give false results. */
export const processClock = realClock(steadyNowMs, (error) => {
  throw error;
});
