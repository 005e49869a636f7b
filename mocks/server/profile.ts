import { round } from '../../platform/numbers.ts';
import { type Admission, ENGINE_TRAITS, type EngineCoefficients, type EngineKind } from './engine-traits.ts';
import { gpusPerEngine, kvBytesPerToken, kvCacheTokens, type PodShape, usableBytes, weightBytes } from './pod-shape.ts';
import { peakMemoryCost, peakTensorCost, stepCost } from './shape-costs.ts';
import type { StepCost } from './step-cost.ts';

export type { EngineKind, PodShape };

/** All that a model server needs to know of its pod, as plain JSON data. Limits are for one engine. */
export interface ServerProfile {
  readonly engines: number;
  readonly kvCacheTokens: number;
  readonly maxRunning: number;
  /** The most tokens in one request, prompt and output together. */
  readonly contextTokens: number;
  readonly stepTokenBudget: number;
  readonly admission: Admission;
  /** How long a step takes. */
  readonly stepCost: StepCost;
  /** How long its arithmetic would take at the peak rate. */
  readonly tensorCost: StepCost;
  /** How long its memory traffic would take at the peak bandwidth. */
  readonly memoryCost: StepCost;
}

/** A change to one key that would make a pod possible. */
interface Remedy {
  readonly key: keyof PodShape;
  readonly value: string | number;
}

/** A pod that cannot exist. */
export class ShapeError extends Error {
  override readonly name = 'ShapeError';

  constructor(
    /** The key that is at fault. */
    readonly key: keyof PodShape,
    private readonly fault: string,
    private readonly remedies: readonly Remedy[] = [],
  ) {
    super();
    this.message = this.explain(({ key, value }) => `${key}: ${value}`);
  }

  /** `spell` gives a remedy as its reader would type it, or false where they cannot. */
  explain(spell: (remedy: Remedy) => string | false): string {
    const advice = this.remedies.map(spell).filter(Boolean).join(' or ');
    const otherwise = this.key === 'model' ? '; use a smaller model or a larger GPU' : '';
    return `${this.fault}${advice ? `; use ${advice}` : otherwise}`;
  }
}

const DEFAULT_MAX_RUNNING = 256;
const GIB = 2 ** 30;
/** With less KV cache than this, a model that loads could still serve next to nothing. */
const MIN_KV_CACHE_TOKENS = 8192;
const SUGGESTED_GPUS_PER_ENGINE = [2, 4, 8, 16];

/** `coefficients` replace the engine's own, as when fitting them to measurements. */
export function deriveProfile(
  shape: PodShape,
  coefficients: EngineCoefficients = ENGINE_TRAITS[shape.engine].coefficients,
): ServerProfile {
  checkCounts(shape);
  if (!fits(shape)) throw misfitOf(shape);
  const { admission, stepTokenBudget } = ENGINE_TRAITS[shape.engine];
  const tensorCost = peakTensorCost(shape);
  const memoryCost = peakMemoryCost(shape);
  return {
    engines: shape.engines ?? 1,
    kvCacheTokens: kvCacheTokens(shape),
    maxRunning: shape.maxRunning ?? DEFAULT_MAX_RUNNING,
    contextTokens: shape.model.contextTokens,
    stepTokenBudget,
    admission,
    stepCost: stepCost(shape, tensorCost, memoryCost, coefficients),
    tensorCost,
    memoryCost,
  };
}

function fits(shape: PodShape): boolean {
  return kvCacheTokens(shape) >= MIN_KV_CACHE_TOKENS;
}

function checkCounts({ gpusPerPod, engines = 1, maxRunning = DEFAULT_MAX_RUNNING, gpuShare = 1 }: PodShape): void {
  for (const [key, count] of [
    ['gpusPerPod', gpusPerPod],
    ['engines', engines],
    ['maxRunning', maxRunning],
  ] as const) {
    if (!Number.isInteger(count) || count < 1) {
      throw new ShapeError(key, `${key} must be a whole number, at least 1, not ${count}`);
    }
  }
  if (!(gpuShare > 0 && gpuShare <= 1))
    throw new ShapeError('gpuShare', `gpuShare must be above 0 and at most 1, not ${gpuShare}`);
  if (gpusPerPod % engines !== 0) {
    const evenGpus = Math.ceil(gpusPerPod / engines) * engines;
    throw new ShapeError('engines', `engines: ${engines} does not divide gpusPerPod: ${gpusPerPod}`, [
      { key: 'gpusPerPod', value: evenGpus },
    ]);
  }
}

function misfitOf(shape: PodShape): ShapeError {
  const { engines = 1, gpuShare = 1 } = shape;
  const gpusPerPod = SUGGESTED_GPUS_PER_ENGINE.map((gpus) => gpus * engines).find((gpus) =>
    fits({ ...shape, gpusPerPod: gpus }),
  );
  const changes: Remedy[] = [
    { key: 'gpusPerPod', value: gpusPerPod ?? shape.gpusPerPod },
    { key: 'precision', value: 'fp8' },
    { key: 'engines', value: 1 },
    { key: 'gpuShare', value: 1 },
  ];
  const remedies = changes.filter(({ key, value }) => fits({ ...shape, [key]: value }));
  const neededGib = Math.ceil((weightBytes(shape) + MIN_KV_CACHE_TOKENS * kvBytesPerToken(shape)) / GIB);
  const share = gpuShare < 1 ? `${round(gpuShare, 3)} of ` : '';
  const fault =
    `${shape.model.servedName} in ${shape.precision} does not fit its GPUs: ` +
    `${engines > 1 ? 'each engine' : 'it'} needs ${neededGib} GiB, and ` +
    `${share}${gpusPerEngine(shape)} × ${shape.gpu.productName} has ${Math.floor(usableBytes(shape) / GIB)} GiB usable`;
  return new ShapeError('model', fault, remedies);
}
