import { Document, isScalar } from 'yaml';
import type { Accuracy } from '../../../reports/calibrate/result.ts';
import { A_GUESS } from '../../input/document/guesses.ts';
import { PROFILE_VERSION, type ProfileFile } from '../../input/scenario/models/calibrated-pod.ts';
import type { Calibration } from './calibrate.ts';

export type PodIdentity = Pick<ProfileFile, 'model' | 'gpu' | 'gpusPerPod' | 'admission' | 'reserveFullPrompt'>;

/** A fitted pod, and what its profile says of where it came from. */
export interface Fitted extends Pick<Calibration, 'pod' | 'unsettled'> {
  readonly error: Accuracy;
  /** Whether the fit chose the pod's admission. */
  readonly knowsAdmission: boolean;
  readonly heading: string;
  readonly cacheRemark: string;
  /** What could not settle a term. */
  readonly evidence: string;
}

const CACHE_REMARKS: Readonly<Record<Calibration['kvCacheSource'], string>> = {
  given: 'as given',
  fitted: 'fitted to the rows that queue',
  specifications: 'from the specifications: no row ran out',
  assumed: `${A_GUESS}: no row ran out. Put in the size that your server logs, and delete this comment`,
};

export const fittedToSweep = ({ pod, unsettled, error, rows, kvCacheSource }: Calibration): Fitted => ({
  pod,
  unsettled,
  error: error.heldOut,
  knowsAdmission: kvCacheSource === 'fitted',
  heading: `${rows.length} points. Its error is on points left out of the fit.`,
  cacheRemark: CACHE_REMARKS[kvCacheSource],
  evidence: 'the sweep',
});

export function profileOf(
  { pod, knowsAdmission, error }: Pick<Fitted, 'pod' | 'knowsAdmission'> & Partial<Pick<Fitted, 'error'>>,
  { admission, reserveFullPrompt, ...identity }: PodIdentity,
): ProfileFile {
  return {
    version: PROFILE_VERSION,
    ...identity,
    stepTimeMs: pod.stepTimeMs,
    batchCost: pod.batchCost,
    intake: pod.intake,
    window: pod.window,
    stateTokens: pod.stateTokens,
    prefillsAlone: pod.prefillsAlone || undefined,
    maxStepTokens: pod.stepTokenBudget,
    maxRunning: pod.maxRunning,
    kvCacheTokens: pod.kvCacheTokens,
    admission: knowsAdmission || pod.admission === 'reserve' ? pod.admission : admission,
    reserveFullPrompt: pod.reserveFullPrompt ?? reserveFullPrompt,
    error: error && {
      itlPercent: Number(error.meanGapErrorPercent.toFixed(1)),
      ttftPercent: Number(error.medianTtftErrorPercent.toFixed(1)),
    },
  };
}

export function profileText(profile: ProfileFile, { heading, cacheRemark, unsettled, evidence }: Fitted): string {
  const document = new Document(profile);
  document.commentBefore = ` A pod profile, fitted by weighbridge calibrate to ${heading}`;
  const cache = document.get('kvCacheTokens', true);
  if (isScalar(cache)) cache.comment = ` ${cacheRemark}`;
  for (const term of unsettled) {
    const isInBatchCost = term === 'perPromptToken' && profile.stepTimeMs[term] === 0;
    const cost = document.getIn(isInBatchCost ? ['batchCost', 'perTokenMs'] : ['stepTimeMs', term], true);
    if (isScalar(cost)) cost.comment = ` ${A_GUESS}: ${evidence} could not tell it from the other terms`;
  }
  return document.toString();
}
