// All that `weighbridge/annotations` exports. It loads without the simulator.
export {
  type AnnotationProblem,
  type NumberType,
  readWeights,
  WEIGHTS_ANNOTATION,
  type WeightEntry,
  type WeightsReading,
  writeWeights,
} from '../../platform/annotations/weights.ts';
