import { round } from '../../platform/numbers.ts';
import { type Coefficients, ENGINE_COEFFICIENTS, KERNEL_COEFFICIENTS } from './coefficients.ts';
import { type Admission, ENGINE_TRAITS, type EngineKind } from './engine-traits.ts';
import type { Window } from './models.ts';
import {
  BYTES,
  defaultsOf,
  freeCacheTokens,
  gpusPerEngine,
  layerDemandOf,
  type PodShape,
  settingOf,
  usableBytes,
  weightsOf,
} from './pod-shape.ts';
import { costsOf } from './shape-costs.ts';
import type { Speculation } from './speculation.ts';
import type { BatchCost, StepCost } from './step-cost.ts';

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
  /** With `preempt`, false admits a request whose first chunk fits. */
  readonly reserveFullPrompt?: boolean | undefined;
  readonly prefillsAlone?: boolean | undefined;
  readonly prefixCaching?: boolean;
  readonly speculative?: Speculation | undefined;
  /** How many requests may wait. By default, any number. */
  readonly maxQueued?: number | undefined;
  /** How many pods take turns on its GPU, if several do. Its costs are those of a pod that has the GPU to itself. */
  readonly timeSlices?: number | undefined;
  readonly window?: Window | undefined;
  /** The KV cache that each running request takes for a state of a fixed size. */
  readonly stateTokens?: number | undefined;
  /**
   * How long a request takes to reach the scheduler, which then plans each step as the one before it begins.
   * Without it, a request can join the first step that begins at or after its arrival.
   */
  readonly intake?: { readonly baseMs: number; readonly perTokenMs: number } | undefined;
  /** For the time that a cache takes to move. A calibrated profile does not know it. */
  readonly kvBytesPerToken?: number;
  /** Only for what the server says of itself. */
  readonly memory?: { readonly fraction: number; readonly kvCachePrecision: 'bf16' | 'fp8' };
  /** How long a step takes, beside `batchCost`. */
  readonly stepCost: StepCost;
  readonly batchCost?: BatchCost | undefined;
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

const GIB = 2 ** 30;
/** With less KV cache than this, a model that loads could still serve next to nothing. */
const MIN_KV_CACHE_TOKENS = 8192;
const SUGGESTED_GPUS_PER_ENGINE = [2, 4, 8, 16];

/** `coefficients` replace the engine's own, as when fitting them to measurements. */
export function deriveProfile(
  shape: PodShape,
  coefficients: Coefficients = { ...KERNEL_COEFFICIENTS, ...ENGINE_COEFFICIENTS[shape.engine] },
): ServerProfile {
  checkCounts(shape);
  if (!fits(shape)) throw misfitOf(shape);
  const { admission, prefillsAlone } = ENGINE_TRAITS[shape.engine];
  const { window, stateBytes, tokenBytes } = layerDemandOf(shape);
  const stateTokens = Math.ceil(stateBytes / tokenBytes);
  return {
    engines: shape.engines ?? 1,
    kvCacheTokens: shape.kvCacheTokens ?? Math.max(MIN_KV_CACHE_TOKENS + stateTokens, freeCacheTokens(shape)),
    maxRunning: settingOf(shape, 'maxRunning'),
    contextTokens: shape.maxContextTokens ?? shape.model.contextTokens,
    stepTokenBudget: settingOf(shape, 'maxStepTokens'),
    admission,
    reserveFullPrompt: shape.reserveFullPrompt,
    prefillsAlone,
    prefixCaching: settingOf(shape, 'prefixCaching'),
    window,
    ...(stateTokens > 0 && { stateTokens }),
    kvBytesPerToken: tokenBytes,
    memory: { fraction: settingOf(shape, 'gpuMemoryFraction'), kvCachePrecision: settingOf(shape, 'kvCachePrecision') },
    ...costsOf(shape, coefficients),
  };
}

/** The KV cache that a request of this length holds, in tokens of all the layers. */
export function cacheFor({ window, stateTokens = 0 }: ServerProfile, tokens: number): number {
  return stateTokens + (window && tokens > window.tokens ? tokens - window.share * (tokens - window.tokens) : tokens);
}

/** How much KV cache a step reads for it, beside its state. */
export function readFor({ window }: ServerProfile, tokens: number): number {
  return window && tokens > window.tokens
    ? tokens - (window.readShare ?? window.share) * (tokens - window.tokens)
    : tokens;
}

/** The least that a pod could get by with: its working memory can be tuned down, but its weights cannot. */
function neededBytes(shape: PodShape): number {
  const { dense, densePrecision, experts } = weightsOf(shape);
  const { stateBytes, tokenBytes } = layerDemandOf(shape);
  const others = shape.model.parameters + (shape.model.visionParameters ?? 0) - dense - experts;
  const weights = (dense + others) * BYTES[densePrecision] + experts * BYTES[shape.precision];
  return weights + stateBytes + Math.min(MIN_KV_CACHE_TOKENS, shape.kvCacheTokens ?? Infinity) * tokenBytes;
}

const fits = (shape: PodShape) => neededBytes(shape) <= usableBytes(shape);

function checkCounts({ gpusPerPod, engines = 1, maxRunning = 1, gpuShare = 1 }: PodShape): void {
  const counts = { gpusPerPod, engines, maxRunning };
  for (const [key, count] of Object.entries(counts) as [keyof typeof counts, number][]) {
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
    { key: 'gpuMemoryFraction', value: defaultsOf(shape).gpuMemoryFraction },
    { key: 'engines', value: 1 },
    { key: 'gpuShare', value: 1 },
  ];
  const remedies = changes.filter(({ key, value }) => fits({ ...shape, [key]: value }));
  const neededGib = Math.ceil(neededBytes(shape) / GIB);
  const share = gpuShare < 1 ? `${round(gpuShare, 3)} of ` : '';
  const fault =
    `${shape.model.servedName} in ${shape.precision} does not fit its GPUs: ` +
    `${engines > 1 ? 'each engine' : 'it'} needs ${neededGib} GiB, and ` +
    `${share}${gpusPerEngine(shape)} × ${shape.gpu.productName} has ${Math.floor(usableBytes(shape) / GIB)} GiB usable`;
  return new ShapeError('model', fault, remedies);
}
