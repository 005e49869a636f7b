import { MIG_PROFILES } from '../../mocks/exporters/mig-profiles.ts';
import type { Field } from './input/field.ts';
import { unknownWord } from './input/wording.ts';

interface GpuFields {
  readonly gpu?: keyof typeof MIG_PROFILES | undefined;
  readonly gpusPerPod?: number | undefined;
  readonly mig?: string | undefined;
  readonly podsPerGpu?: number | undefined;
}

export interface GpuDivision {
  readonly podsPerGpu: number;
  readonly gpuShare: number;
}

/** What `mig` or `podsPerGpu` of a backend leaves to each pod. */
export function readGpuDivision(backend: Field, fields: GpuFields): GpuDivision | undefined {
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
