import { expect, test } from 'vitest';
import { sharedPath } from '../../testing/shared.ts';
import { readMeasurements } from './measurement.ts';
import { errorsOf, plateausOf, predict, TARGETS } from './prediction.ts';

const rows = readMeasurements(sharedPath('data/latency/measured.csv'));
const large = rows.filter((row) => row.size === '70B').map((row) => predict(row));

test.each(['vllm', 'tensorrt-llm'])('the shipped %s coefficients meet the targets on the 70B runs', (engine) => {
  const { meanGapError, medianTtftError } = errorsOf(large.filter(({ measured }) => measured.shape.engine === engine));
  expect(meanGapError).toBeLessThanOrEqual(TARGETS.meanGapError);
  expect(medianTtftError).toBeLessThanOrEqual(TARGETS.medianTtftError);
});

test('throughput levels off where the measured KV cache ran out', () => {
  const plateaus = plateausOf(large);
  expect(plateaus).toHaveLength(7);
  expect(plateaus.filter(({ levelsOff }) => !levelsOff)).toEqual([]);
});

test('a KV cache twice the measured size is noticed', () => {
  const doubled = large
    .filter(({ measured }) => measured.configuration === '70B, vllm, 2 × h100')
    .map(({ measured }) => predict({ ...measured, shape: { ...measured.shape, kvCachePrecision: 'fp8' } }));
  expect(plateausOf(doubled).some(({ levelsOff }) => !levelsOff)).toBe(true);
});
