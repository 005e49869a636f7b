import { expect, test } from 'vitest';
import { memberAt } from '../../platform/testing/objects.ts';
import { sample } from '../testing/readings.ts';
import { readGpus } from './gpu-metrics.ts';

const HONOURED = { namespace: 'default', pod: 'llama-0', UUID: 'a' };
const EXPORTED = {
  namespace: 'gpu',
  pod: 'exporter',
  exported_namespace: 'default',
  exported_pod: 'llama-0',
  UUID: 'a',
};
const CLASSIC = {
  DEV_GPU_UTIL: 50,
  PROF_PIPE_TENSOR_ACTIVE: 0.2,
  PROF_DRAM_ACTIVE: 0.4,
  DEV_SM_CLOCK: 1980,
  DEV_XID_ERRORS: 79,
};
const RENAMED = {
  DEV_GPU_UTIL_RATIO: 0.5,
  PROF_TENSOR_UTIL_RATIO: 0.2,
  PROF_DRAM_UTIL_RATIO: 0.4,
  DEV_SM_CLOCK_HERTZ: 1.98e9,
  DEV_XID_ERROR: 79,
};
const gpu = (values, labels) => Object.entries(values).map(([name, value]) => sample(`DCGM_FI_${name}`, value, labels));
const read = (samples) => readGpus(samples, 0)(memberAt('10.0.0.1', 'llama-0'));

test.each([
  [CLASSIC, HONOURED],
  [CLASSIC, EXPORTED],
  [RENAMED, HONOURED],
  [RENAMED, EXPORTED],
  [{ ...CLASSIC, ...RENAMED }, EXPORTED],
])('names and label layouts read alike (%#)', (values, labels) => {
  expect(read(gpu(values, labels))).toMatchObject({
    busy: 0.5,
    tensor: 0.2,
    memory: 0.4,
    clockMhz: expect.closeTo(1980),
    xid: '79',
  });
});

test('each GPU counts once, and the slowest clock counts', () => {
  const second = gpu({ DEV_GPU_UTIL: 100, DEV_SM_CLOCK: 900 }, { ...HONOURED, UUID: 'b' });
  expect(read([...gpu(CLASSIC, HONOURED), ...second, ...second])).toMatchObject({ busy: 0.75, clockMhz: 900 });
});

test("NaN is unknown, not idle, and another pod's series is ignored", () => {
  expect(read(gpu({ ...CLASSIC, DEV_GPU_UTIL: Number.NaN }, HONOURED))).toMatchObject({ busy: undefined, tensor: 0.2 });
  expect(read(gpu(CLASSIC, { ...EXPORTED, exported_pod: 'gone' }))).toBe('no DCGM metrics');
});

test('pods share a GPU by its UUID, but not a MIG instance of it', () => {
  const pair = (own, other) => [...gpu(CLASSIC, { ...HONOURED, ...own }), ...gpu(CLASSIC, { ...HONOURED, ...other })];
  expect(read(pair({}, { pod: 'other' }))).toMatchObject({ podsOnGpu: 2, busy: 0.5 });
  expect(read(pair({}, { pod: 'other', UUID: 'b' }))).toMatchObject({ podsOnGpu: 1 });
  expect(read(pair({ GPU_I_ID: '1' }, { pod: 'other', GPU_I_ID: '2' }))).toMatchObject({ podsOnGpu: 1 });
});

test('only busy GPUs of the same model say what clock to expect', () => {
  const pod = (name, modelName, DEV_GPU_UTIL, DEV_SM_CLOCK) =>
    gpu({ DEV_GPU_UTIL, DEV_SM_CLOCK }, { namespace: 'default', pod: name, UUID: name, modelName });
  const others = [pod('busy', 'H100', 100, 1755), pod('idle', 'H100', 0, 1980), pod('unlike', 'L40S', 100, 2520)];
  expect(read([pod('llama-0', 'H100', 100, 660), ...others].flat())).toMatchObject({ peerClockMhz: 1755 });
});
