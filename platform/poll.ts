import { setTimeout as sleep } from 'node:timers/promises';
import { steadyNowMs } from './real-clock.ts';

const PAUSE_MS = 100;

/** Asks until the answer is yes, and at least once. False when the time ran out first. */
export async function poll(holds: () => Promise<boolean>, timeoutMs: number, signal?: AbortSignal): Promise<boolean> {
  const deadlineMs = steadyNowMs() + timeoutMs;
  do {
    signal?.throwIfAborted();
    if (await holds()) return true;
    await sleep(PAUSE_MS);
  } while (steadyNowMs() < deadlineMs);
  return false;
}
