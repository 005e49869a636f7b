import { GPUS } from '../../server/gpus.ts';
import { EngineStats } from '../../server/stats.ts';

export const FACTS = { modelName: 'llama', engines: 1, kvCacheTokens: 16_000, maxRunning: 256 };

export function newStats(engines = 1, startedAtMs = 0) {
  const all = Array.from({ length: engines }, () => new EngineStats());
  return { startedAtMs, engines: all, refusedRequests: 0, failedRequests: 0 };
}

/** Counts one request of 100 tokens in and 11 out, 20 ms apart. */
export function completeRequest(engine, firstTokenSeconds = 0.05) {
  engine.promptTokens += 100;
  engine.generatedTokens += 11;
  engine.completedRequests++;
  engine.firstTokenSeconds.observe(firstTokenSeconds);
  engine.tokenGapSeconds.observe(0.02, 10);
  engine.requestSeconds.observe(firstTokenSeconds + 0.2);
  engine.requestPromptTokens.observe(100);
  engine.requestGeneratedTokens.observe(11);
}

export function gpuReading(changes = {}) {
  const workloads = [{ pod: 'llama-0', namespace: 'default', container: 'main' }];
  const work = { busyMs: 0, tensorMs: 0, memoryMs: 0 };
  return { index: 0, spec: GPUS.h100, workloads, work, thermalSlowdown: 1, ...changes };
}

/** The series called `name` that have `labels`, each with its value. */
export function select({ families, values }, name, labels = {}) {
  return families
    .flatMap((family) => family.series)
    .map((series, index) => ({ ...series, value: values[index] }))
    .filter((series) => series.name === name && Object.keys(labels).every((key) => series.labels[key] === labels[key]));
}

export function valuesOf(exposition, name, labels = {}) {
  return select(exposition, name, labels).map(({ value }) => value);
}
