import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import seedrandom from 'seedrandom';
import * as z from 'zod';
import { fitParameters } from '../../harness/tools/calibrate/fit.ts';
import {
  activityBetween,
  type BoardCoefficients,
  type GpuActivity,
  operatingPointOf,
} from '../../mocks/exporters/gpu-board.ts';
import { GPUS } from '../../mocks/server/gpus.ts';
import { ModelServer } from '../../mocks/server/model-server.ts';
import { MODELS } from '../../mocks/server/models.ts';
import { deriveProfile } from '../../mocks/server/profile.ts';
import type { GpuWork } from '../../mocks/server/stats.ts';
import { groupBy } from '../../platform/grouping.ts';
import { sharedPath } from '../../testing/shared.ts';

const number = z.coerce.number();
const ROW = z.object({
  point: z.string(),
  prompt_tokens: number,
  output_tokens: number,
  started_per_s: number,
  measured_s: number,
  power_w: number,
  sm_clock_mean_mhz: number,
  sm_clock_below_1584_share: number,
  tensor_active: number,
  dram_active: number,
});
export type ServingRow = z.output<typeof ROW>;

/** Shorter points are spot checks, in which the power has not settled. */
const LEAST_SECONDS = 10;
export const INTERVAL_MS = 30_000;
/** Power and clock are relative errors, and the activities absolute ones. */
export const MAX_TELEMETRY_ERROR = 0.07;
const START: BoardCoefficients = {
  ...{ cappedArithmetic: 0.6, arithmeticPower: 1.5, memoryPower: 0.7 },
  ...{ tensorPadding: 1.1, memoryOverhead: 1.1, arithmeticTraffic: 0.5 },
};

export const readServingRows = (): ServingRow[] =>
  z
    .array(ROW)
    .parse(parse(readFileSync(sharedPath('data/h100/serving.csv')), { columns: true }))
    .filter((row) => row.measured_s >= LEAST_SECONDS);

/** What our vLLM on an H100 has done by the end of each interval, under the row's requests. */
export function workUnder(row: ServingRow, intervals: number): GpuWork[] {
  const shape = { gpu: GPUS.h100, model: MODELS['llama-3.1-8b'], gpusPerPod: 1, precision: 'bf16' } as const;
  const server = new ModelServer(deriveProfile({ ...shape, engine: 'vllm' }), { completed() {}, dropped() {} }, 0);
  const request = { promptTokens: row.prompt_tokens, outputTokens: row.output_tokens };
  const random = seedrandom.alea(row.point);
  let atMs = 0;
  return Array.from({ length: intervals }, (_, interval) => {
    const endMs = (interval + 1) * INTERVAL_MS;
    for (; atMs < endMs; atMs += (1000 * -Math.log(1 - random())) / row.started_per_s)
      server.submit(undefined, request, atMs);
    return server.gpuWork(endMs);
  });
}

interface Point {
  readonly row: ServingRow;
  readonly activity: GpuActivity;
}

export function servingPoints(): Point[] {
  const intervals = 20;
  return readServingRows().map((row) => {
    const work = workUnder(row, intervals + 1);
    return { row, activity: activityBetween(work[0] as GpuWork, work.at(-1) as GpuWork, intervals * INTERVAL_MS) };
  });
}

function errorsAt({ row, activity }: Point, coefficients: BoardCoefficients) {
  const { power, clock, tensor, memory } = operatingPointOf(activity, 1, coefficients);
  return {
    power: (power * GPUS.h100.maxPowerWatts) / row.power_w - 1,
    clock: (clock * GPUS.h100.maxClockMhz) / row.sm_clock_mean_mhz - 1,
    tensor: tensor - row.tensor_active,
    memory: memory - row.dram_active,
  };
}

/** The target is for the worst point, so errors count by their fourth power. */
export const fitBoard = (points: readonly Point[]): BoardCoefficients =>
  fitParameters(START, (values) =>
    points
      .flatMap((point) => Object.values(errorsAt(point, values)))
      .map((error) => (error * Math.abs(error)) / MAX_TELEMETRY_ERROR),
  );

/** Each group's errors, by a fit to the other groups. */
export function errorsLeftOut(points: readonly Point[], groupOf: (row: ServingRow) => string) {
  return [...groupBy(points, ({ row }) => groupOf(row)).values()].flatMap((own) => {
    const fitted = fitBoard(points.filter((point) => !own.includes(point)));
    return own.map((point) => errorsAt(point, fitted));
  });
}
