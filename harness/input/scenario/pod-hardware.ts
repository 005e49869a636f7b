import * as z from 'zod';
import { MIG_PROFILES } from '../../../mocks/exporters/mig-profiles.ts';
import { flavourNamed, SERVER_FLAVOURS, SERVER_NAMES } from '../../../mocks/exporters/servers/flavours.ts';
import { ENGINE_TRAITS } from '../../../mocks/server/engine-traits.ts';
import { GPUS, type GpuSpec, MODELS } from '../../../mocks/server/hardware.ts';
import { deriveProfile, ShapeError } from '../../../mocks/server/profile.ts';
import { readByHand, withTraits } from '../../../platform/fields.ts';
import { unknownWord } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import type { ParsedMap } from '../document/parse.ts';
import { serverProfileOf } from './calibrated-pod.ts';
import { readProfileFile } from './profile-file.ts';
import { builtInOrOwn, GPU, keyOf, MODEL, readGpu, readModel } from './specifications.ts';

const precision = z.enum(['bf16', 'fp8']);

/** The keys of a backend that say what each of its pods is. */
export const POD_HARDWARE = {
  server: keyOf(SERVER_NAMES)
    .transform(flavourNamed)
    .describe('The model server, which decides the names of its metrics.'),
  model: readByHand(
    'A built-in model, or the specifications of your own. It must fit its GPUs. Required without `profile`.',
    () => builtInOrOwn(MODELS, MODEL),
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
  gpusPerPod: z.int().min(1).max(LIMITS.gpusPerPod).optional().describe('How many GPUs each pod has. By default, 1.'),
  podsPerGpu: z
    .int()
    .min(1)
    .max(LIMITS.podsPerGpu)
    .optional()
    .describe(
      "How many pods share one GPU, each with a fixed and equal part. DCGM shows the whole GPU's activity under each of their names. By default, 1.",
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
  precision: precision.optional().describe("Of the model's weights. By default, `bf16`."),
  kvCachePrecision: precision
    .optional()
    .describe('Of the KV cache. By default, that of the arithmetic; for vLLM, `bf16` except on `h200`.'),
  engines: z
    .int()
    .min(1)
    .max(LIMITS.gpusPerPod)
    .optional()
    .describe('Data-parallel engines in a pod. It must divide `gpusPerPod`. By default, 1.'),
  maxRunning: z
    .int()
    .min(1)
    .max(LIMITS.concurrency)
    .optional()
    .describe('The largest batch of one engine. By default, 256.'),
};
const SHAPE_KEYS = ['gpusPerPod', 'precision', 'kvCachePrecision', 'engines'] as const;
const MEASURED_KEYS = ['precision', 'kvCachePrecision', 'engines', 'podsPerGpu', 'mig'] as const;
const IDENTITY_KEYS = ['model', 'gpu', 'gpusPerPod'] as const;
/** Only DCGM's labels and ranges come from it. */
const UNNAMED_GPU: GpuSpec = { ...GPUS.h100, productName: 'Calibrated GPU' };
const UNNAMED_MODEL = 'calibrated-model';

type Parsed = ParsedMap<z.output<z.ZodObject<typeof POD_HARDWARE>>>;
type PodHardware = Pick<BackendPlan, 'modelName' | 'gpu' | 'gpusPerPod' | 'podsPerGpu' | 'mig' | 'profile'>;

export function readPodHardware(backend: Field, parsed: Parsed): PodHardware | undefined {
  if (parsed.failed('profile')) return undefined;
  return parsed.valid.profile === undefined ? readSpecified(backend, parsed) : readCalibrated(backend, parsed);
}

function readSpecified(backend: Field, { valid, failed }: Parsed): PodHardware | undefined {
  const { server, gpusPerPod = 1, precision = 'bf16', kvCachePrecision, engines, maxRunning, mig } = valid;
  const model = failed('model') ? undefined : readModel(backend.at('model'));
  const gpu = failed('gpu') ? undefined : readGpu(backend.at('gpu'));
  if (gpu && !gpu.name && mig !== undefined) {
    return backend.at('mig').report('needs a built-in gpu; share one of your own with podsPerGpu', 'key');
  }
  const division = readGpuDivision(backend, { ...valid, gpu: gpu?.name });
  if (!division || !server || !model || !gpu || SHAPE_KEYS.some(failed)) return undefined;
  const { gpuShare, podsPerGpu } = division;
  const hardware = { engine: SERVER_FLAVOURS[server].engine, gpu: gpu.spec, model: model.spec, gpusPerPod, gpuShare };
  try {
    const profile = deriveProfile({ ...hardware, precision, kvCachePrecision, engines, maxRunning });
    return { modelName: model.spec.servedName, gpu: gpu.spec, gpusPerPod, podsPerGpu, mig, profile };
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

function readCalibrated(backend: Field, { valid }: Parsed): PodHardware | undefined {
  for (const key of MEASURED_KEYS.filter((key) => valid[key] !== undefined)) {
    backend.at(key).report('cannot go with profile, which describes the pod as it was measured', 'key');
  }
  const model = backend.at('model').isGiven ? readModel(backend.at('model')) : undefined;
  const gpu = backend.at('gpu').isGiven ? readGpu(backend.at('gpu')) : undefined;
  const file = readProfileFile(backend.at('profile'));
  if (!file || !valid.server) return undefined;
  const named = { model: model?.name, gpu: gpu?.name, gpusPerPod: valid.gpusPerPod };
  for (const key of IDENTITY_KEYS.filter((key) => named[key] && file[key] && named[key] !== file[key])) {
    backend.at(key).report(`the profile was measured with ${key}: ${file[key]}, and does not scale to ${named[key]}`);
  }
  const pod = {
    stepTimeMs: file.stepTimeMs,
    stepTokenBudget: file.maxStepTokens,
    kvCacheTokens: file.kvCacheTokens,
    maxRunning: valid.maxRunning ?? file.maxRunning,
    admission: file.admission ?? ENGINE_TRAITS[SERVER_FLAVOURS[valid.server].engine].admission,
  };
  const modelSpec = model?.spec ?? (file.model && MODELS[file.model]);
  return {
    modelName: modelSpec?.servedName ?? UNNAMED_MODEL,
    gpu: gpu?.spec ?? (file.gpu ? GPUS[file.gpu] : UNNAMED_GPU),
    gpusPerPod: valid.gpusPerPod ?? file.gpusPerPod ?? 1,
    podsPerGpu: 1,
    mig: undefined,
    profile: serverProfileOf(pod, modelSpec?.contextTokens),
  };
}

interface GpuFields {
  readonly gpu?: keyof typeof MIG_PROFILES | undefined;
  readonly gpusPerPod?: number | undefined;
  readonly mig?: string | undefined;
  readonly podsPerGpu?: number | undefined;
}

interface GpuDivision {
  readonly podsPerGpu: number;
  readonly gpuShare: number;
}

/** What `mig` or `podsPerGpu` of a backend leaves to each pod. */
function readGpuDivision(backend: Field, fields: GpuFields): GpuDivision | undefined {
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
