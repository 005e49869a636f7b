import * as z from 'zod';
import { refusal } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { otherVersion } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { readDocuments } from '../document/yaml-text.ts';
import { noteGuesses } from './guesses.ts';
import { gpuName, modelName } from './specifications.ts';

export const PROFILE_VERSION = 1;

const costMs = z.number().min(0).max(1e6);
const matrices = { readMs: costMs, perTokenMs: costMs };
const PROFILE = z.strictObject({
  version: z.literal(PROFILE_VERSION),
  model: modelName.optional(),
  gpu: gpuName.optional(),
  gpusPerPod: z.int().min(1).max(LIMITS.gpusPerPod).optional(),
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
      experts: z
        .strictObject({ ...matrices, usedPart: z.number().min(0).max(1), evenness: z.number().min(0.01).max(1000) })
        .optional(),
    })
    .optional(),
  intake: z.strictObject({ baseMs: costMs, perTokenMs: costMs }).optional(),
  window: z
    .strictObject({
      tokens: z
        .int()
        .min(1)
        .max(2 ** 27),
      share: z
        .number()
        .min(0)
        .max(1023 / 1024),
      readShare: z.number().min(0).max(1).optional(),
      pairShare: z.number().min(0).max(1).optional(),
    })
    .optional(),
  stateTokens: z
    .int()
    .min(0)
    .max(2 ** 27)
    .optional(),
  prefillsAlone: z.boolean().optional(),
  maxStepTokens: z
    .int()
    .min(16)
    .max(2 ** 24),
  maxRunning: z.int().min(1).max(LIMITS.concurrency),
  kvCacheTokens: z
    .int()
    .min(2)
    .max(2 ** 36),
  admission: z.enum(['preempt', 'reserve']).optional(),
  reserveFullPrompt: z.boolean().optional(),
  error: z.strictObject({ itlPercent: z.number().min(0), ttftPercent: z.number().min(0) }).optional(),
});
/** Where a profile with no `error` key has it. */
const ERROR_IN_COMMENT = /^# .{1,20} is off by (\d+\.\d)% \(mean\) and .{1,20} by (\d+\.\d)% \(median\)/m;

/** What `weighbridge calibrate` writes, and a backend's `profile` names. */
export type ProfileFile = z.output<typeof PROFILE>;

export const isProfile = (document: Field) => document.at('stepTimeMs').isGiven && !document.at('backends').isGiven;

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
