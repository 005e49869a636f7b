import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { sum } from '../../../platform/numbers.ts';
import { replayClosedLoop } from '../calibrate/closed-loop.ts';
import { backendsOf, type Case, isSurge, timesOf } from './case.ts';

const MAX_REQUESTS = 20_000;
/** Answers are from half to one and a half times their mean length. */
export const OUTPUT_SPREAD = 0.5;
const MAX_OUTPUT_TOKENS = 1024;
const MAX_MEASURED_BATCH = 512;

interface Sizes {
  readonly promptTokens: number;
  readonly outputTokens: number;
}

export interface SizedLoad extends Sizes {
  readonly ratePerSecond: number;
  /** The capacity of the slowest pod, as a part of the mean. */
  readonly weakestPart: number;
}

/** Measured with a full batch, or as full as the cache allows. */
function requestsPerSecondOf(profile: ServerProfile, sizes: Sizes): number {
  const fitting = Math.floor(profile.kvCacheTokens / (sizes.promptTokens + sizes.outputTokens));
  const concurrency = profile.engines * Math.max(1, Math.min(profile.maxRunning, fitting, MAX_MEASURED_BATCH));
  return replayClosedLoop(profile, { concurrency, ...sizes }).outputTokensPerSecond / sizes.outputTokens;
}

/** The load that the case asks for. Where that is too many requests, answers get longer, and then the load lighter. */
export function sizeLoad(chosen: Case): SizedLoad {
  const backends = backendsOf(chosen);
  // A cut run keeps the load of the whole one.
  const { durationMs } = timesOf({ ...chosen, cutAtCycle: undefined });
  const surges = chosen.faults.filter(isSurge);
  const surgeMs = sum(surges.map(({ cycles, factor }) => cycles * (factor - 1))) * chosen.subject.cycleMs;
  const maxPerSecond = (1000 * MAX_REQUESTS) / (durationMs + surgeMs);
  const maxTokens = Math.min(...backends.flatMap(({ profile }) => [profile.contextTokens, profile.kvCacheTokens]));
  const fitted = (tokens: number) => Math.max(1, Math.min(tokens, Math.floor(maxTokens / 3)));

  for (let outputTokens = chosen.outputTokens; ; outputTokens *= 2) {
    const sizes = { promptTokens: fitted(chosen.promptTokens), outputTokens: fitted(outputTokens) };
    const capacities = backends.map(({ profile }) => requestsPerSecondOf(profile, sizes));
    const total = sum(backends.map(({ pods }, index) => pods * (capacities[index] as number)));
    const evenTotal = chosen.pods * Math.min(...capacities);
    const wanted = chosen.utilisation * (chosen.subject.levelsBackends ? total : evenTotal);
    if (wanted > maxPerSecond && outputTokens < MAX_OUTPUT_TOKENS) continue;
    const ratePerSecond = Number(Math.min(wanted, maxPerSecond).toPrecision(3));
    return { ...sizes, ratePerSecond, weakestPart: evenTotal / total };
  }
}
