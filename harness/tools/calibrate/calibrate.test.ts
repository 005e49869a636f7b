import { expect, test } from 'vitest';
import { ENGINE_KINDS, ENGINE_TRAITS } from '../../../mocks/server/engine-traits.ts';
import { GPUS } from '../../../mocks/server/gpus.ts';
import { MODELS } from '../../../mocks/server/models.ts';
import { deriveProfile, ShapeError } from '../../../mocks/server/profile.ts';
import { mean } from '../../../platform/numbers.ts';
import { randomStream } from '../../behaviour/load/random.ts';
import { serverProfileOf } from '../../input/scenario/models/calibrated-pod.ts';
import { calibrate } from './calibrate.ts';
import { replayClosedLoop } from './closed-loop.ts';

const runsOf = (sizes, concurrencies) =>
  sizes.flatMap(([promptTokens, outputTokens]) =>
    concurrencies.map((concurrency) => ({ concurrency, promptTokens, outputTokens })),
  );
const SWEEP = runsOf(
  [
    [200, 100],
    [1000, 300],
    [4000, 150],
  ],
  [1, 4, 8, 16, 48],
);
const UNSEEN = runsOf(
  [
    [100, 60],
    [600, 200],
    [2500, 400],
  ],
  [2, 12, 30],
).map((run) => ({ ...run, spread: 0.3 }));

function randomPod(random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const [model, gpu] = [MODELS, GPUS].map((table) => pick(Object.values(table)));
  const shape = {
    model,
    gpu,
    engine: pick(ENGINE_KINDS),
    gpusPerPod: pick([1, 2, 4, 8]),
    precision: model.precision ?? pick(['bf16', 'fp8']),
  };
  try {
    return { shape, profile: deriveProfile({ ...shape, prefixCaching: false }) };
  } catch (error) {
    if (error instanceof ShapeError) return randomPod(random);
    throw error;
  }
}

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  'recovers random pod %i from its sweep, and predicts other workloads',
  (seed) => {
    const { shape, profile } = randomPod(randomStream(seed, 'pod'));
    const rows = SWEEP.map((run, line) => ({ ...run, line, ...replayClosedLoop(profile, run) }));
    const { admission, prefillsAlone } = ENGINE_TRAITS[shape.engine];
    // Half are told of the server. Only those with a window or a state, which no sweep settles, are told of the hardware.
    const hardware = profile.window || profile.stateTokens ? profile : undefined;
    const known = { hardware, ...(seed % 2 && { admission, prefillsAlone }) };
    const { pod, error } = calibrate({ file: 'sweep', notes: [], rows }, known);
    const pairs = UNSEEN.map((run) => [serverProfileOf(pod), profile].map((each) => replayClosedLoop(each, run)));
    const errors = (figure) => pairs.map(([fitted, real]) => 100 * Math.abs(fitted[figure] / real[figure] - 1));
    const unseen = { itl: mean(errors('gapMs')), ttft: errors('ttftMs').sort((a, b) => a - b)[pairs.length >> 1] };
    const name = `${shape.model.servedName} on ${shape.gpusPerPod} ${shape.gpu.productName}, ${shape.engine}`;
    expect(Math.max(error.fitted.meanGapErrorPercent, unseen.itl), name).toBeLessThan(2);
    expect(Math.max(error.fitted.medianTtftErrorPercent, unseen.ttft), name).toBeLessThan(5);
  },
  60_000,
);
