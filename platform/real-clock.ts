import type { Clock } from './clock.ts';

/** Node's timers overflow beyond this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Unix time in fractional milliseconds. It never steps back. */
export const steadyNowMs = () => performance.timeOrigin + performance.now();

/** The time of day, for a process that runs for months and must agree with other machines. */
export const wallNowMs = () => Date.now();

/** A clock on Node's timers. A task that fails is passed to `onError`. */
export function realClock(nowMs: () => number, onError: (error: unknown) => void): Clock {
  return {
    nowMs,
    at(timeMs, task) {
      const arm = () => setTimeout(fire, Math.min(MAX_TIMER_MS, Math.max(0, Math.ceil(timeMs - nowMs()))));
      const fire = () => {
        // A timer can fire a little early.
        if (nowMs() < timeMs) timer = arm();
        else Promise.resolve().then(task).catch(onError);
      };
      let timer = arm();
      return () => clearTimeout(timer);
    },
  };
}

/** Unix time. A task that fails ends the process, since a mock that limps on would give false results. */
export const processClock = realClock(steadyNowMs, (error) => {
  throw error;
});
