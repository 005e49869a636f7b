export type Task = () => void | Promise<void>;
export type Cancel = () => void;

/** The only source of time. The control plane runs unchanged on a virtual clock or a real one. */
export interface Clock {
  nowMs(): number;
  /** Runs `task` at `timeMs`, or as soon as possible when that has passed. Never runs it before returning. */
  at(timeMs: number, task: Task): Cancel;
}

/** Runs `task` at `firstMs` and then each period, never two at once. Periods that a slow task overran are skipped. */
export function every(clock: Clock, firstMs: number, periodMs: number, task: Task): Cancel {
  let cancelled = false;
  let period = 0;
  const tick = async () => {
    await task();
    period = Math.max(period + 1, Math.ceil((clock.nowMs() - firstMs) / periodMs));
    if (!cancelled) cancelNext = clock.at(firstMs + period * periodMs, tick);
  };
  let cancelNext = clock.at(firstMs, tick);
  return () => {
    cancelled = true;
    cancelNext();
  };
}
