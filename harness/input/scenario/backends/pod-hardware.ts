import * as z from 'zod';
import { flavourNamed, SERVER_FLAVOURS, SERVER_NAMES } from '../../../../mocks/exporters/servers/flavours.ts';
import type { EngineKind, EngineSettings } from '../../../../mocks/server/engine-traits.ts';
import { ENGINE_TRAITS } from '../../../../mocks/server/engine-traits.ts';
import type { GpuSpec } from '../../../../mocks/server/gpus.ts';
import { GPUS, MIG_PROFILES } from '../../../../mocks/server/gpus.ts';
import { MODELS, PRECISIONS } from '../../../../mocks/server/models.ts';
import type { PodShape } from '../../../../mocks/server/pod-shape.ts';
import { cachesPrefixes, defaultsOf } from '../../../../mocks/server/pod-shape.ts';
import { deriveProfile, ShapeError } from '../../../../mocks/server/profile.ts';
import { batchWithin, GUESSED_ACCEPTANCE } from '../../../../mocks/server/speculation.ts';
import { timingBasisOf } from '../../../../mocks/server/timing-basis.ts';
import { readByHand, withTraits } from '../../../../platform/fields.ts';
import { unknownWord } from '../../../../platform/wording.ts';
import { LIMITS } from '../../../model/limits.ts';
import type { BackendPlan } from '../../../model/scenario.ts';
import type { Field } from '../../document/field.ts';
import type { ParsedMap } from '../../document/parse.ts';
import { readProfileFile, serverProfileOf } from '../models/calibrated-pod.ts';
import {
  builtInOrOwn,
  GPU,
  keyOf,
  modelShape,
  readGpu,
  readModel,
  SIZES,
  wholeNumber,
} from '../models/specifications.ts';

const SPECULATIVE = z.strictObject({
  tokens: wholeNumber(0, 64)
    .optional()
    .describe("Drafted for a request in each step. Required, unless the workload's flags say."),
  acceptance: z
    .number()
    .min(0)
    .max(100)
    .optional()
    .describe(`The percent of the drafted tokens that are kept. By default, a guess of ${GUESSED_ACCEPTANCE}.`),
});

/** The keys of a backend that say what each of its pods is. */
export const POD_HARDWARE = {
  server: keyOf(SERVER_NAMES)
    .transform(flavourNamed)
    .describe('The model server, which decides the names of its metrics.'),
  model: readByHand(
    'A built-in model, `{config: FILE}`, or the specifications of your own. It must fit its GPUs. Required without `profile`.',
    modelShape,
  ),
  servedNames: z
    .array(z.string().min(1).max(200))
    .min(1)
    .optional()
    .describe(
      "What a request may give as its `model`: `--served-model-name`. The first is the `model_name` label. By default, the model's own.",
    ),
  gpu: readByHand('A built-in GPU, or the specifications of your own. Required without `profile`.', () =>
    builtInOrOwn(GPUS, GPU),
  ),
  profile: z
    .string()
    .min(1)
    .optional()
    .describe(
      "A file from `weighbridge calibrate`. It sets the pod's timing and limits, in place of the specifications.",
    ),
  gpusPerPod: SIZES.gpus.optional().describe('How many GPUs each pod has. By default, 1.'),
  podsPerGpu: wholeNumber(1, LIMITS.podsPerGpu)
    .optional()
    .describe(
      "How many of its pods time-slice one GPU. Each has an equal part of the memory, and the busy ones share the time. DCGM shows the whole GPU's activity under each of their names. By default, 1.",
    ),
  mig: withTraits(
    z
      .string()
      .optional()
      .describe(
        'A MIG profile of its GPU. Each pod has one instance, and a GPU holds as many as fit. DCGM then has no `GPU_UTIL`.',
      ),
    { written: () => z.enum([...new Set(Object.values(MIG_PROFILES).flatMap(Object.keys))]) },
  ),
  precision: z
    .enum(PRECISIONS)
    .optional()
    .describe("Of the model's weights. By default, as it is published: usually `bf16`."),
  engines: SIZES.gpus
    .optional()
    .describe('Data-parallel engines in a pod. It must divide `gpusPerPod`. By default, 1.'),
  maxRunning: SIZES.batch
    .optional()
    .describe("The largest batch of one engine: vLLM's `--max-num-seqs`. By default, the engine's own."),
  maxStepTokens: SIZES.stepTokens
    .optional()
    .describe("The most tokens in one step: `--max-num-batched-tokens`. By default, the engine's own."),
  maxContextTokens: SIZES.contextTokens
    .optional()
    .describe("The most tokens in a request, prompt and output together: `--max-model-len`. By default, the model's."),
  gpuMemoryFraction: z
    .number()
    .min(0.01)
    .max(1)
    .optional()
    .describe(
      "The part of each GPU's memory that the engine takes: `--gpu-memory-utilization`. By default, the engine's own.",
    ),
  kvCacheTokens: SIZES.cacheTokens
    .optional()
    .describe("The size of one engine's KV cache, as the server logs it. By default, what the memory leaves."),
  kvCachePrecision: z
    .enum(['bf16', 'fp8'])
    .optional()
    .describe("Of the KV cache: `--kv-cache-dtype`. By default, the engine's own."),
  prefixCaching: z
    .boolean()
    .optional()
    .describe("Whether it keeps the cache of prompts that it has read. By default, the engine's own."),
  reserveFullPrompt: z
    .boolean()
    .optional()
    .describe(
      'Whether vLLM [admits a request](simulation.md#scheduling) only when its whole prompt fits: `--scheduler-reserve-full-isl`. By default, as its release does.',
    ),
  speculative: SPECULATIVE.optional().describe(
    '[Speculative decoding](simulation.md#speculative-decoding). Its timing rests on no measurement.',
  ),
  maxQueued: wholeNumber(0, LIMITS.concurrency)
    .optional()
    .describe('How many requests may wait for one engine. More fail with HTTP 503. By default, any number.'),
};
const MEMORY_KEYS = ['kvCachePrecision', 'engines', 'gpuMemoryFraction', 'kvCacheTokens'] as const;
/** These decide whether the model fits. */
const SHAPE_KEYS = ['gpusPerPod', 'precision', ...MEMORY_KEYS] as const;
const SETTING_KEYS = ['maxRunning', 'maxStepTokens', 'maxContextTokens', 'prefixCaching', ...MEMORY_KEYS] as const;
/** A profile has these built in, since it was measured with them. */
export const MEASURED_KEYS = [
  'precision',
  'kvCachePrecision',
  'engines',
  'podsPerGpu',
  'mig',
  'gpuMemoryFraction',
  'speculative',
] as const;
const IDENTITY_KEYS = ['model', 'gpu', 'gpusPerPod'] as const;
/** Only DCGM's labels and ranges come from it. */
const UNNAMED_GPU: GpuSpec = { ...GPUS.h100, productName: 'Calibrated GPU' };
const UNNAMED_MODEL = 'calibrated-model';

/** What a pod has in place of its engine's own defaults. */
export interface PodDefaults {
  withSettings?(backend: Field, shape: PodShape, own: EngineSettings): PodShape;
  /** Of a pod with a profile. */
  readonly prefixCaching?: boolean;
}

type Parsed = ParsedMap<typeof POD_HARDWARE>;
type PodHardware = Pick<
  BackendPlan,
  'modelName' | 'model' | 'gpu' | 'gpusPerPod' | 'podsPerGpu' | 'mig' | 'profile' | 'timing'
>;

export function readPodHardware(backend: Field, parsed: Parsed, usual: PodDefaults = {}) {
  if (parsed.failed('profile')) return undefined;
  const { profile, server, speculative } = parsed.valid;
  let pod = (profile === undefined ? readSpecified : readCalibrated)(backend, parsed, usual);
  if (pod && server && speculative) pod = withSpeculation(pod, backend, speculative, SERVER_FLAVOURS[server].engine);
  if (!pod) return undefined;
  const { reserveFullPrompt = pod.profile.reserveFullPrompt } = parsed.valid;
  const { maxQueued, servedNames: [modelName = pod.modelName, ...modelAliases] = [] } = parsed.valid;
  const slicing = pod.mig === undefined && pod.podsPerGpu > 1 && { timeSlices: pod.podsPerGpu };
  return { ...pod, modelName, modelAliases, profile: { ...pod.profile, maxQueued, reserveFullPrompt, ...slicing } };
}

function readSpecified(backend: Field, { valid, failed }: Parsed, usual: PodDefaults): PodHardware | undefined {
  const { server, gpusPerPod = 1, mig } = valid;
  const model = failed('model') ? undefined : readModel(backend.at('model'));
  const gpu = failed('gpu') ? undefined : readGpu(backend.at('gpu'));
  if (gpu && !gpu.name && mig !== undefined) {
    return backend.at('mig').report('needs a built-in gpu; share one of your own with podsPerGpu', 'key');
  }
  const division = readGpuDivision(backend, { ...valid, gpu: gpu?.name });
  if (!division || !server || !model || !gpu || SHAPE_KEYS.some(failed)) return undefined;
  const { gpuShare, podsPerGpu } = division;
  const { engine, defaults } = SERVER_FLAVOURS[server];
  const precision = valid.precision ?? model.spec.precision ?? 'bf16';
  const settings = Object.fromEntries(SETTING_KEYS.flatMap((key) => (key in valid ? [[key, valid[key]]] : [])));
  // Servers that slice a GPU each see all of its memory, so they fit only with fractions such as 0.45 for two.
  const ofItsPart = (valid.gpuMemoryFraction ?? Infinity) * podsPerGpu;
  if (mig === undefined && ofItsPart <= 1) settings.gpuMemoryFraction = ofItsPart;
  const written: PodShape = {
    engine,
    gpu: gpu.spec,
    model: model.spec,
    gpusPerPod,
    gpuShare,
    isTimeSliced: mig === undefined,
    precision,
    ...defaults,
    ...settings,
  };
  const shape = usual.withSettings?.(backend, written, { ...defaultsOf(written), ...defaults }) ?? written;
  const pod = { modelName: model.spec.servedName, model: model.spec, gpu: gpu.spec, gpusPerPod, podsPerGpu, mig };
  try {
    return { ...pod, profile: deriveProfile(shape), timing: timingBasisOf(shape) };
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    // A scenario has no gpuShare, and a pod with part of a GPU cannot have several.
    const share = mig === undefined ? 'a smaller podsPerGpu' : 'a larger mig profile';
    const message = error.explain(({ key, value }) =>
      key === 'gpuShare' ? share : (key !== 'gpusPerPod' || gpuShare === 1) && `${key}: ${value}`,
    );
    return backend.at(error.key).report(message);
  }
}

function readCalibrated(backend: Field, { valid }: Parsed, usual: PodDefaults): PodHardware | undefined {
  // Neighbours change only the pod's pace, since the profile has the cache that they left it.
  for (const key of MEASURED_KEYS.filter((key) => key !== 'podsPerGpu' && valid[key] !== undefined)) {
    backend.at(key).report('cannot go with profile, which describes the pod as it was measured', 'key');
  }
  const model = backend.has('model') ? readModel(backend.at('model')) : undefined;
  const gpu = backend.has('gpu') ? readGpu(backend.at('gpu')) : undefined;
  const file = readProfileFile(backend.at('profile'));
  if (!file || !valid.server) return undefined;
  const named = { model: model?.name, gpu: gpu?.name, gpusPerPod: valid.gpusPerPod };
  for (const key of IDENTITY_KEYS.filter((key) => named[key] && file[key] && named[key] !== file[key]))
    backend.at(key).report(`the profile was measured with ${key}: ${file[key]}, and does not scale to ${named[key]}`);
  const { engine, defaults } = SERVER_FLAVOURS[valid.server];
  const pod = {
    ...file,
    stepTokenBudget: valid.maxStepTokens ?? file.maxStepTokens,
    kvCacheTokens: valid.kvCacheTokens ?? file.kvCacheTokens,
    maxRunning: valid.maxRunning ?? file.maxRunning,
    admission: file.admission ?? ENGINE_TRAITS[engine].admission,
  };
  const gpusPerPod = valid.gpusPerPod ?? file.gpusPerPod ?? 1;
  const division = readGpuDivision(backend, { gpusPerPod, podsPerGpu: valid.podsPerGpu });
  if (!division) return undefined;
  const modelSpec = model?.spec ?? (file.model && MODELS[file.model]);
  const cachesByDefault = usual.prefixCaching ?? defaults?.prefixCaching ?? cachesPrefixes(engine, modelSpec);
  const profile = serverProfileOf(pod, valid.maxContextTokens ?? modelSpec?.contextTokens);
  return {
    modelName: modelSpec?.servedName ?? UNNAMED_MODEL,
    gpu: gpu?.spec ?? (file.gpu ? GPUS[file.gpu] : UNNAMED_GPU),
    gpusPerPod,
    podsPerGpu: division.podsPerGpu,
    mig: undefined,
    profile: {
      ...profile,
      // A cache's size holds only for the admission with which it was fitted.
      reserveFullPrompt: profile.reserveFullPrompt ?? (file.admission ? true : defaults?.reserveFullPrompt),
      prefixCaching: valid.prefixCaching ?? cachesByDefault,
    },
    timing: {
      basis: 'profile',
      reason: 'from your own profile',
      gapErrorPercent: file.error?.itlPercent ?? null,
      ttftErrorPercent: file.error?.ttftPercent ?? null,
    },
  };
}

type GpuFields = Pick<Parsed['valid'], 'gpusPerPod' | 'mig' | 'podsPerGpu'> & { gpu?: keyof typeof MIG_PROFILES };

/** What `mig` or `podsPerGpu` of a backend leaves to each pod. */
function readGpuDivision(backend: Field, fields: GpuFields) {
  const { gpu, gpusPerPod = 1, mig, podsPerGpu = 1 } = fields;
  if (mig !== undefined && fields.podsPerGpu !== undefined) {
    return backend.at('podsPerGpu').report('cannot go with mig, whose profile says how many pods a GPU holds', 'key');
  }
  if (gpusPerPod > 1 && (mig !== undefined || podsPerGpu > 1)) {
    return backend.at('gpusPerPod').report(`must be 1 with ${mig === undefined ? 'podsPerGpu' : 'mig'}`);
  }
  if (mig === undefined) return { podsPerGpu, gpuShare: 1 / podsPerGpu };
  if (gpu === undefined) return undefined;
  const names = Object.keys(MIG_PROFILES[gpu]);
  const division = names.includes(mig) ? MIG_PROFILES[gpu][mig] : undefined;
  if (division) return { podsPerGpu: division.instances, gpuShare: division.gpuShare };
  return backend.at('mig').report(names.length > 0 ? unknownWord(`${gpu} profile`, mig, names) : `${gpu} has no MIG`);
}

/** SGLang's batch when it speculates, unless it is told another. */
const SGLANG_MAX_RUNNING = 48;

/** The pod that a backend's `speculative` makes of a plain one. */
function withSpeculation(
  pod: PodHardware,
  backend: Field,
  drafts: z.output<typeof SPECULATIVE>,
  engine: EngineKind,
): PodHardware | undefined {
  const { tokens, acceptance: given } = drafts;
  const field = backend.at('speculative');
  if (tokens === undefined) return field.report('needs tokens: how many are drafted for a request in each step');
  if (tokens === 0) return pod;
  const acceptance = given ?? GUESSED_ACCEPTANCE;
  if (acceptance > 0 && acceptance < 1) return field.at('acceptance').report('is a percent, so write 70 for 0.7');
  if (given === undefined) {
    const message = `${backend.at('name').text} is taken to keep ${acceptance}% of its drafted tokens; under backends, give it speculative: {acceptance: PERCENT}`;
    backend.note('guessed-value', message);
  }
  const { profile, timing } = pod;
  const speculative = { tokens, acceptance, hasGapPerToken: engine === 'sglang' };
  const sglangLimit = backend.has('maxRunning') ? Infinity : SGLANG_MAX_RUNNING;
  const limit = engine === 'sglang' ? sglangLimit : batchWithin(profile.stepTokenBudget, speculative);
  return {
    ...pod,
    profile: { ...profile, speculative, maxRunning: Math.min(profile.maxRunning, limit) },
    timing: {
      ...timing,
      basis: 'extrapolated',
      reason: `speculative decoding at ${given === undefined ? 'a guessed ' : ''}${acceptance}% acceptance, which rests on no measurement`,
      gapErrorPercent: null,
      ttftErrorPercent: null,
    },
  };
}
