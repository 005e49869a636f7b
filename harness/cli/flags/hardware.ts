import type { PodShape } from '../../../mocks/server/pod-shape.ts';
import { deriveProfile, type ServerProfile, ShapeError } from '../../../mocks/server/profile.ts';
import { UsageError } from '../../../platform/problems.ts';
import { flagOf } from '../../../platform/wording.ts';

/** The pod that `--model`, `--gpu`, `--gpus-per-pod` and `--precision` describe. */
export function profileFromFlags(shape: PodShape): ServerProfile {
  try {
    return deriveProfile(shape);
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    throw new UsageError(error.explain(({ key, value }) => `${flagOf(key)} ${value}`));
  }
}
