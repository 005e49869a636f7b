import { clamp, round } from '../../../platform/numbers.ts';
import { randomStream } from '../../behaviour/load/random.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Scenario } from '../../model/scenario.ts';

/** A whole cycle of the slowest default schedule. */
const MAX_DELAY_MS = 60_000;
/** A delay pushes as much of the trace out of its window, so it is kept to this part of it. */
const MAX_DELAY_PART = 0.05;
const SPEED_SPREAD = 0.01;
const SLOWEST_SPEED = 0.001;

/** A load that plays a trace, as the scenario has it. */
export interface PlayedTrace {
  readonly loadIndex: number;
  readonly fromMs: number;
  readonly untilMs: number;
  readonly speed: number;
}

export function tracesIn({ load }: Scenario): PlayedTrace[] {
  return load.flatMap(({ arrivals, fromMs, untilMs }, loadIndex) =>
    arrivals.kind === 'trace' ? { loadIndex, fromMs, untilMs, speed: arrivals.speed } : [],
  );
}

/**
 * A trace has no chance in it, yet where its bursts fall in the analyzer's cycle is luck. So each seed starts the traces
 * a little later and plays them a little faster or slower, all alike. As for `--set`, so that `run` can replay it.
 */
export function variationOf(traces: readonly PlayedTrace[], seed: number): string[] {
  const random = randomStream(seed, 'tune/traces');
  const longestMs = Math.min(MAX_DELAY_MS, ...traces.map((own) => (own.untilMs - own.fromMs) * MAX_DELAY_PART));
  const delayMs = Math.floor(random() * longestMs);
  const factor = round(1 + (2 * random() - 1) * SPEED_SPREAD, 5);
  return traces.flatMap(({ loadIndex, fromMs, speed }) => [
    `load[${loadIndex}].from=${fromMs + delayMs}ms`,
    `load[${loadIndex}].speed=${clamp(round(speed * factor, 8), SLOWEST_SPEED, LIMITS.traceSpeed)}`,
  ]);
}
