import { expect, test } from 'vitest';
import {
  errorsLeftOut,
  fitBoard,
  INTERVAL_MS,
  MAX_TELEMETRY_ERROR,
  readServingRows,
  servingPoints,
  workUnder,
} from '../../bench/accuracy/gpu-telemetry.ts';
import { mean } from '../../platform/numbers.ts';
import { DcgmExporter } from './dcgm-exporter.ts';
import { BOARD_COEFFICIENTS } from './gpu-board.ts';
import { gpuReading, valuesOf } from './testing/pages.ts';

const ROWS = readServingRows();

/** Each field's readings, after the first interval. */
function readingsUnder(row, intervals) {
  const exporter = new DcgmExporter({ hostname: 'node', names: 'classic', clockEvents: true });
  const pages = workUnder(row, intervals).map((work, interval) => {
    exporter.sample((interval + 1) * INTERVAL_MS, [gpuReading({ work })]);
    return exporter.collect();
  });
  return (field) => pages.slice(1).flatMap((page) => valuesOf(page, `DCGM_FI_${field}`));
}

test.each(ROWS)('the exporter reads as a real H100 did at $point', (row) => {
  const read = readingsUnder(row, 200);
  const errors = [
    mean(read('DEV_POWER_USAGE')) / row.power_w - 1,
    mean(read('DEV_SM_CLOCK')) / row.sm_clock_mean_mhz - 1,
    mean(read('PROF_PIPE_TENSOR_ACTIVE')) - row.tensor_active,
    mean(read('PROF_DRAM_ACTIVE')) - row.dram_active,
  ];
  expect(Math.max(...errors.map(Math.abs))).toBeLessThan(MAX_TELEMETRY_ERROR);
});

test.each(ROWS.filter(({ point }) => point.startsWith('long')))(
  'single clocks scatter as they did at $point',
  (row) => {
    const read = readingsUnder(row, 300);
    const clocks = read('DEV_SM_CLOCK');
    const lowPart = mean(clocks.map((mhz) => Number(mhz < 1584)));
    expect(Math.abs(lowPart - row.sm_clock_below_1584_share)).toBeLessThan(0.15);
    // The lowest real reading.
    expect(Math.min(...clocks)).toBeGreaterThanOrEqual(1215);
    expect(read('DEV_CLOCKS_EVENT_REASONS')).toEqual(clocks.map((mhz) => (mhz < 1980 ? 4 : 0)));
  },
);

test('the coefficients are the fit, which holds for points that it left out', () => {
  const points = servingPoints();
  for (const [name, value] of Object.entries(fitBoard(points)))
    expect(BOARD_COEFFICIENTS[name] / value, name).toBeCloseTo(1, 1);
  const errors = errorsLeftOut(points, ({ point }) => point);
  expect(errors).toHaveLength(22);
  for (const field of ['power', 'clock', 'tensor', 'memory']) {
    const sizes = errors.map((each) => Math.abs(each[field]));
    expect(mean(sizes), field).toBeLessThan(MAX_TELEMETRY_ERROR / 2);
    // Our vLLM is full at a lower rate than that server was, and so does less arithmetic in an overload.
    expect(Math.max(...sizes), field).toBeLessThan(field === 'tensor' ? 0.09 : 0.075);
  }
});
