import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mean } from '../../../platform/numbers.ts';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { sharedPath } from '../../../testing/shared.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { serverProfileOf } from '../../input/scenario/models/calibrated-pod.ts';
import { calibrateDump } from '../reproduce/calibrate-dump.ts';
import { calibrate } from './calibrate.ts';
import { replayClosedLoop } from './closed-loop.ts';
import { readSweep } from './sweep.ts';

const MEASURED = sharedPath('data/latency/measured.csv');
const [header, ...lines] = readFileSync(MEASURED, 'utf8').trim().split('\n');

function sweepOf(configuration: string) {
  const text = [header, ...lines.filter((line) => line.includes(`70B,${configuration},`))].join('\n');
  return readSweep([join(folderWith({ 'sweep.csv': text }), 'sweep.csv')]);
}

test.each([
  ['h100_sxm,vllm,fp8,2', 'fitted'],
  ['h200_sxm,trtllm,fp8,1', 'fitted'],
  ['h200_sxm,trtllm,fp8,8', 'assumed'],
  ['h200_sxm,vllm,fp8,8', 'assumed'],
])('predicts the rows of %s that it never saw', { timeout: 240_000 }, (configuration, cacheSource) => {
  const sweep = sweepOf(configuration);
  const { pod, error, kvCacheSource } = calibrate({
    ...sweep,
    rows: sweep.rows.filter((row) => row.concurrency !== 16),
  });
  const unseen = sweep.rows.filter((row) => row.concurrency === 16);
  const gapErrors = unseen.map((row) => Math.abs(replayClosedLoop(serverProfileOf(pod), row).gapMs / row.gapMs - 1));
  expect(mean(gapErrors)).toBeLessThan(0.06);
  expect(error.fitted.meanGapErrorPercent).toBeLessThan(5);
  expect(kvCacheSource).toBe(cacheSource);
});

test('recovers a real vLLM whose cache of 64,000 tokens ran out', { timeout: 60_000 }, () => {
  const { pod, error, kvCacheSource } = calibrate(readSweep([sharedPath('data/vllm/bench')]));
  expect(kvCacheSource).toBe('fitted');
  expect(Math.abs(pod.kvCacheTokens / 64_000 - 1)).toBeLessThan(0.25);
  expect(error.heldOut.meanGapErrorPercent).toBeLessThan(8);
  expect(pod).toMatchObject({ reserveFullPrompt: false });
});

test('refuses the whole file, which mixes configurations', () => {
  expect(() => readSweep([MEASURED])).toThrow(/mixes 16 configurations[\s\S]*gpu "h200_sxm", backend "trtllm"/);
});

test("reads inference-perf's stages and guidellm's report as the tools wrote them", () => {
  const stages = readSweep([sharedPath('data/benchmarks/inference-perf')]).rows;
  expect(stages).toHaveLength(7);
  expect(stages[0]).toMatchObject({
    promptTokens: 201,
    outputTokens: 62,
    requests: 60,
    ttftMs: expect.closeTo(33.32, 2),
    gapMs: expect.closeTo(3.478, 3),
  });
  expect(stages[0].pace.perSecond).toBeCloseTo(1, 1);
  expect(readSweep([sharedPath('data/benchmarks/guidellm_report_v2.json')]).rows).toMatchObject([
    { pace: { perSecond: 2, isEven: true }, promptTokens: 72, outputTokens: 8, gapMs: expect.closeTo(1.151, 3) },
    { pace: { perSecond: 4 } },
  ]);
});

test.each(['pool-slow', 'pool-hang'])('fits the recorded metrics of real vLLM in %s', async (name) => {
  const { rows, fitted } = calibrateDump(await readDump([sharedPath(`data/vllm/${name}`)]), name, undefined, {});
  // The servers slept 2, 2 and 5 times as long as one set of step times.
  expect(rows.map(({ slowdown }) => slowdown)).toEqual([1, 1, expect.closeTo(2.5, 0)]);
  for (const row of rows) {
    expect(Math.abs(row.fitted.gapErrorPercent)).toBeLessThan(10);
    expect(Math.abs(row.fitted.ttftErrorPercent)).toBeLessThan(30);
  }
  expect(fitted.pod.kvCacheTokens).toBe(416_000);
  expect(fitted.unsettled).toEqual(expect.arrayContaining(['perContextToken', 'perAttentionPair']));
});
