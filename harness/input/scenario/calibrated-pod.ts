import type { Admission } from '../../../mocks/server/engine-traits.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { type BatchCost, type ExpertCost, matricesMs, type StepCost } from '../../../mocks/server/step-cost.ts';

/** A step takes `base`, and each other term for every unit of that work in it. */
export type StepTimeMs = Readonly<
  Record<'base' | 'perOutputToken' | 'perPromptToken' | 'perContextToken' | 'perAttentionPair', number>
>;

/** All that a pod's speed rests on. */
export interface PodTimes extends Pick<ServerProfile, 'intake'> {
  readonly stepTimeMs: StepTimeMs;
  readonly batchCost?:
    | (Omit<BatchCost, 'experts'> & { readonly experts?: Omit<ExpertCost, 'peakReadMs'> | undefined })
    | undefined;
}

/** A pod as a benchmark sees it from outside, with no knowledge of its hardware. */
export interface PodModel
  extends PodTimes,
    Pick<ServerProfile, 'prefillsAlone' | 'reserveFullPrompt' | 'window' | 'stateTokens'> {
  readonly stepTokenBudget: number;
  readonly kvCacheTokens: number;
  readonly maxRunning: number;
  readonly admission: Admission;
}

/** Latencies do not show how busy a GPU's parts are, so DCGM's activity rests on these typical parts of the peak. */
const TENSOR_SHARE = 0.6;
const MEMORY_SHARE = 0.7;
const FREE: StepTimeMs = { base: 0, perOutputToken: 0, perPromptToken: 0, perContextToken: 0, perAttentionPair: 0 };

/** The server charges every token as a prompt's, and each request the difference. */
function stepCostOf(time: StepTimeMs): StepCost {
  return {
    perStepMs: time.base,
    perRequestMs: time.perOutputToken - time.perPromptToken,
    perTokenMs: time.perPromptToken,
    perContextTokenMs: time.perContextToken,
    perAttentionPairMs: time.perAttentionPair,
  };
}

/** A usual batch, and a usual step with prompts in it. */
const [FEW_TOKENS, MANY_TOKENS] = [64, 2048];

/** The straight lines that come near a profile's times. */
export function stepTimeOf({ stepCost: cost, batchCost }: Pick<ServerProfile, 'stepCost' | 'batchCost'>): StepTimeMs {
  const [oneMs = 0, fewMs = 0, manyMs = 0] = [1, FEW_TOKENS, MANY_TOKENS].map((tokens) =>
    batchCost ? matricesMs(batchCost, tokens) : 0,
  );
  return {
    base: cost.perStepMs + oneMs,
    perOutputToken: cost.perRequestMs + cost.perTokenMs + (fewMs - oneMs) / FEW_TOKENS,
    perPromptToken: cost.perTokenMs + (manyMs - oneMs) / MANY_TOKENS,
    perContextToken: cost.perContextTokenMs,
    perAttentionPair: cost.perAttentionPairMs,
  };
}

export function timesOf({ stepTimeMs, batchCost, intake }: PodTimes) {
  // Unlike a spread, `assign` gives every call's objects one shape, which a fit's thousands of replays need to be fast.
  const experts =
    batchCost?.experts && Object.assign({}, batchCost.experts, { peakReadMs: MEMORY_SHARE * batchCost.experts.readMs });
  return {
    stepCost: stepCostOf(stepTimeMs),
    batchCost: batchCost && Object.assign({}, batchCost, { experts }),
    intake,
  };
}

export function serverProfileOf(pod: PodModel, contextTokens = pod.kvCacheTokens): ServerProfile {
  const { stepTokenBudget, kvCacheTokens, maxRunning, admission, prefillsAlone, reserveFullPrompt, window } = pod;
  const times = timesOf(pod);
  const time = pod.batchCost ? stepTimeOf(times) : pod.stepTimeMs;
  return {
    engines: 1,
    kvCacheTokens,
    maxRunning,
    contextTokens,
    stepTokenBudget,
    admission,
    reserveFullPrompt,
    prefillsAlone,
    window,
    stateTokens: pod.stateTokens,
    ...times,
    tensorCost: stepCostOf({
      ...FREE,
      perOutputToken: TENSOR_SHARE * Math.min(time.perOutputToken, time.perPromptToken),
      perPromptToken: TENSOR_SHARE * time.perPromptToken,
      perAttentionPair: TENSOR_SHARE * time.perAttentionPair,
    }),
    memoryCost: stepCostOf({
      ...FREE,
      base: MEMORY_SHARE * time.base,
      perContextToken: MEMORY_SHARE * time.perContextToken,
    }),
  };
}
