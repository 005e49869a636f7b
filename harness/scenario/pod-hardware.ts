import * as z from 'zod';
import { flavourNamed, SERVER_FLAVOURS, SERVER_NAMES } from '../../mocks/exporters/flavours.ts';
import { ENGINE_TRAITS } from '../../mocks/server/engine-traits.ts';
import { GPUS, type GpuSpec, MODELS } from '../../mocks/server/hardware.ts';
import { deriveProfile, ShapeError } from '../../mocks/server/profile.ts';
import { round } from '../../platform/numbers.ts';
import { serverProfileOf } from '../calibration/pod-model.ts';
import { readGpuDivision } from './gpu-division.ts';
import type { Field } from './input/field.ts';
import type { ParsedMap } from './input/parse.ts';
import { LIMITS } from './limits.ts';
import { readProfileFile } from './profile-file.ts';
import type { BackendPlan } from './scenario.ts';
import { keyOf, readGpu, readModel } from './specifications.ts';

const precision = z.enum(['bf16', 'fp8']);

/** The keys of a backend that say what each of its pods is. */
export const POD_HARDWARE = {
  server: keyOf(SERVER_NAMES).transform(flavourNamed),
  model: z.unknown().optional(),
  gpu: z.unknown().optional(),
  profile: z.string().min(1).optional(),
  gpusPerPod: z.int().min(1).max(LIMITS.gpusPerPod).optional(),
  podsPerGpu: z.int().min(1).max(LIMITS.podsPerGpu).optional(),
  mig: z.string().optional(),
  precision: precision.optional(),
  kvCachePrecision: precision.optional(),
  engines: z.int().min(1).max(LIMITS.gpusPerPod).optional(),
  maxRunning: z.int().min(1).max(LIMITS.concurrency).optional(),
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
    const remedy = mig === undefined ? 'a smaller podsPerGpu' : 'a larger mig profile';
    const message =
      gpuShare === 1
        ? error.message
        : error.message
            .replace(String(gpuShare), String(round(gpuShare, 3)))
            .replace(/gpusPerPod: \d+ or /, '')
            .replace('a larger gpuShare', remedy);
    return backend.at(gpusPerPod % (engines ?? 1) === 0 ? 'model' : 'engines').report(message);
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
