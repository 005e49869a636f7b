import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { groupBy } from '../../platform/grouping.ts';
import { backendOf } from '../../platform/testing/objects.ts';
import { sharedPath } from '../../testing/shared.ts';
import { readGpus } from '../metrics/gpu-metrics.ts';
import { analyzerSettings } from '../settings.ts';
import { sample } from '../testing/readings.ts';
import { decide, NO_STATE } from './decide.ts';
import { LADDERS } from './ladder.ts';

const ROWS = parse(readFileSync(sharedPath('data/h100/series.csv')), { columns: true, cast: true });
const POINTS = [...groupBy(ROWS, ({ point }) => point)].filter(([point]) => !point.startsWith('idle'));
const ROWS_PER_COLLECTION = 60;
const BACKEND = backendOf('llama', 1, ['10.0.0.1']);
const ROUTES = [{ id: 'chat', rules: [[BACKEND]], found: { entries: [], reduction: undefined } }];
const SETTINGS = analyzerSettings.parse({});

const metricsOf = (row) => ({
  DEV_SM_CLOCK: row.sm_clock_mhz,
  DEV_GPU_TEMP: row.gpu_temp_c,
  PROF_GR_ENGINE_ACTIVE: row.gr_active,
  PROF_PIPE_TENSOR_ACTIVE: row.tensor_active,
  PROF_DRAM_ACTIVE: row.dram_active,
});

/** The offsets at which the ladder rises, with one reading in 30 s, after a first one at the full clock. */
function risingOffsets(rows, alter) {
  const [{ namespace, pod }] = BACKEND.members;
  const rises = (offset) => {
    let state = NO_STATE;
    return Array.from({ length: 18 }, (_, period) => {
      const row = rows[(offset + Math.floor(period / 3) * ROWS_PER_COLLECTION) % rows.length];
      const values = period === 0 ? { ...metricsOf(row), DEV_SM_CLOCK: 1980 } : alter(metricsOf(row), row);
      const samples = Object.entries(values).map(([name, value]) =>
        sample(`DCGM_FI_${name}`, value, { namespace, pod }),
      );
      const nowMs = period * 10_000;
      const observe = (member) => ({ gpu: readGpus(samples, nowMs)(member) });
      const input = { routes: ROUTES, observe, ladder: LADDERS.high, settings: SETTINGS, scheduleMs: 10_000, nowMs };
      const result = decide(input, state);
      state = result.state;
      return result.outcomes[0].reduction;
    }).some(Boolean);
  };
  return [...rows.keys()].filter(rises).length;
}

test.each([
  ['the default metrics', (metrics) => metrics],
  ['no temperature', ({ DEV_GPU_TEMP, ...metrics }) => metrics],
  ['the reasons', (metrics, row) => ({ ...metrics, DEV_CLOCKS_EVENT_REASONS: row.clock_reasons })],
])('a real H100 at its power cap raises the ladder at no load and no offset, given %s', (_, alter) => {
  expect(POINTS).toHaveLength(23);
  expect(POINTS.filter(([, rows]) => risingOffsets(rows, alter) > 0).map(([point]) => point)).toEqual([]);
});

test.each([
  ['heat', (metrics) => ({ ...metrics, DEV_SM_CLOCK: metrics.DEV_SM_CLOCK * 0.75, DEV_GPU_TEMP: 88 })],
  ['a hardware slowdown', (metrics) => ({ ...metrics, DEV_SM_CLOCK: metrics.DEV_SM_CLOCK / 2 })],
  ['hot memory', (metrics) => ({ ...metrics, DEV_SM_CLOCK: 1400, DEV_CLOCK_THROTTLE_REASONS: 0x24 })],
])('the same GPU, throttled by %s, raises it at every offset', (_, alter) => {
  const rows = ROWS.filter(({ point }) => point === 'long-4096-256-4.5');
  expect(risingOffsets(rows, alter)).toBe(499);
});
