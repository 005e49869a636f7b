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
