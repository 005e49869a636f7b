import pRetry from 'p-retry';
import type { Clock } from './clock.ts';

const NOT_YET = new Error('not yet');

interface Polling {
  readonly timeoutMs?: number;
  readonly everyMs?: number;
  readonly signal?: AbortSignal | undefined;
}

/** Asks, at least once, until the answer is neither false nor undefined. Undefined when the time ran out first. */
export async function poll<Value>(
  ask: () => Value | false | undefined | Promise<Value | false | undefined>,
  { timeoutMs = Infinity, everyMs = 100, signal }: Polling,
): Promise<Value | undefined> {
  const attempt = async () => {
    const answer = await ask();
    if (answer === false || answer === undefined) throw NOT_YET;
    return answer;
  };
  const pace = { retries: Infinity, factor: 1, minTimeout: everyMs, maxRetryTime: timeoutMs, signal };
  return pRetry(attempt, { ...pace, shouldRetry: ({ error }) => error === NOT_YET }).catch((error: unknown) => {
    if (error !== NOT_YET) throw error;
    return undefined;
  });
}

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
