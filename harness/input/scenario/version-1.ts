import type { EngineSettings } from '../../../mocks/server/engine-traits.ts';
import type { PodShape } from '../../../mocks/server/pod-shape.ts';
import { listOf } from '../../../platform/wording.ts';
import type { Field } from '../document/field.ts';

/** The settings that version 1 gave every pod, whatever its engine and GPU. */
function releasedSettings(backend: Field, shape: PodShape): Partial<EngineSettings> {
  const gpu = backend.at('gpu').text ?? backend.at('gpu', 'like').text;
  const hadFp8Cache = shape.engine === 'vllm' && gpu === 'h200' && shape.precision === 'fp8';
  return {
    maxRunning: 256,
    maxStepTokens: 2048,
    prefixCaching: false,
    ...(hadFp8Cache && { kvCachePrecision: 'fp8' }),
  };
}

/** A version 1 backend is read as one of version 2 that spells out its defaults. */
export function withReleasedSettings(backend: Field, shape: PodShape, own: EngineSettings): PodShape {
  const filled = Object.entries(releasedSettings(backend, shape)).filter(([key]) => !backend.at(key).isGiven);
  const differing = filled.flatMap(([key, value]) => {
    const engines = own[key as keyof EngineSettings];
    return value === engines ? [] : `${key} ${value} (not ${engines})`;
  });
  if (differing.length > 0) {
    const message = `version 1 gives backend ${backend.at('name').text} ${listOf(differing, 'and')}; write version: 2 for the engine's own defaults`;
    backend.origin.findings.note('info', 'version-1-defaults', message);
  }
  return { ...shape, ...Object.fromEntries(filled) };
}
