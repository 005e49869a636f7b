import * as z from 'zod';
import type { Admission } from '../../../../mocks/server/engine-traits.ts';
import type { ServerProfile } from '../../../../mocks/server/profile.ts';
import { matricesMs, type StepCost } from '../../../../mocks/server/step-cost.ts';
import { refusal } from '../../../../platform/problems.ts';
import { readTextFile } from '../../../../platform/text-file.ts';
import { otherVersion } from '../../../../platform/wording.ts';
import { LIMITS } from '../../../model/limits.ts';
import type { Field } from '../../document/field.ts';
import { noteGuesses } from '../../document/guesses.ts';
import { parse } from '../../document/parse.ts';
import { readDocuments } from '../../document/yaml-text.ts';
import { gpuName, modelName, SIZES, wholeNumber } from './specifications.ts';

export const PROFILE_VERSION = 1;

const MOST_WINDOW_SHARE = 1023 / 1024;
const part = z.number().min(0).max(1);
const costMs = z.number().min(0).max(1e6);
const matrices = { readMs: costMs, perTokenMs: costMs };
const PROFILE = z.strictObject({
  version: z.literal(PROFILE_VERSION),
  model: modelName.optional(),
  gpu: gpuName.optional(),
  gpusPerPod: SIZES.gpus.optional(),
  stepTimeMs: z.strictObject({
    base: costMs.min(0.001),
    perOutputToken: costMs,
    perPromptToken: costMs,
    perContextToken: costMs,
    perAttentionPair: costMs,
  }),
  batchCost: z
    .strictObject({
      ...matrices,
      minPromptStepMs: costMs,
      experts: z.strictObject({ ...matrices, usedPart: part, evenness: z.number().min(0.01).max(1000) }).optional(),
    })
    .optional(),
  intake: z.strictObject({ baseMs: costMs, perTokenMs: costMs }).optional(),
  window: z
    .strictObject({
      tokens: wholeNumber(1, 2 ** 27),
      share: z.number().min(0).max(MOST_WINDOW_SHARE),
      readShare: part.optional(),
      pairShare: part.optional(),
    })
    .optional(),
  stateTokens: wholeNumber(0, 2 ** 27).optional(),
  prefillsAlone: z.boolean().optional(),
  maxStepTokens: SIZES.stepTokens,
  maxRunning: SIZES.batch,
  kvCacheTokens: SIZES.cacheTokens,
  admission: z.enum(['preempt', 'reserve']).optional(),
  reserveFullPrompt: z.boolean().optional(),
  error: z.strictObject({ itlPercent: z.number().min(0), ttftPercent: z.number().min(0) }).optional(),
});
/** Where a profile with no `error` key has it. */
const ERROR_IN_COMMENT = /^# .{1,20} is off by (\d+\.\d)% \(mean\) and .{1,20} by (\d+\.\d)% \(median\)/m;

/** What `weighbridge calibrate` writes, and a backend's `profile` names. */
export type ProfileFile = z.output<typeof PROFILE>;

export const isProfile = (document: Field) => document.has('stepTimeMs') && !document.has('backends');

export function parseProfile(document: Field): ProfileFile | undefined {
  const version = document.at('version');
  if (version.isGiven && version.value !== PROFILE_VERSION) {
    return version.report(otherVersion(PROFILE_VERSION, version.value));
  }
  return parse(document, PROFILE);
}

/** The profile in the file that `field` names. */
export function readProfileFile(field: Field): ProfileFile | undefined {
  return field.readFile((file) => {
    const text = readTextFile(file, LIMITS.fileBytes);
    const [document, second] = readDocuments(text, file, field.origin.findings);
    noteGuesses(text, file, field.origin.findings);
    if (!document || document.keys().length === 0) {
      throw refusal(file, 'is not a profile; make one with weighbridge calibrate');
    }
    const profile = second ? second.report('a profile is one YAML document') : parseProfile(document);
    const [, itl, ttft] = ERROR_IN_COMMENT.exec(text) ?? [];
    return profile && itl ? { error: { itlPercent: Number(itl), ttftPercent: Number(ttft) }, ...profile } : profile;
  });
}

/** A step takes `base`, and each other term for every unit of that work in it. */
export type StepTimeMs = Readonly<ProfileFile['stepTimeMs']>;

/** All that a pod's speed rests on. */
export interface PodTimes extends Pick<ServerProfile, 'intake'> {
  readonly stepTimeMs: StepTimeMs;
  readonly batchCost?: Readonly<ProfileFile['batchCost']>;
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
