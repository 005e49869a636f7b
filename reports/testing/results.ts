import type { ExpectationResult, ScenarioResult } from '../run/result.ts';

export const passedCheck: ExpectationResult = {
  description: 'failed requests',
  check: 'failed',
  line: 23,
  fromSeconds: 0,
  untilSeconds: 840,
  passed: true,
  expected: 'at most 0%',
  observed: 0,
  saw: '0%',
};

export const failedCheck: ExpectationResult = {
  description: 'weight of llama-0 on chat from 4m until 6m',
  check: 'weight',
  line: 24,
  fromSeconds: 240,
  untilSeconds: 360,
  passed: false,
  expected: 'at most 20%',
  observed: 31,
  saw: '31% at 4m10s',
  atSeconds: 250,
  explanation: 'analyzer at 4m10s: llama-0 has had no metrics for 70s',
};

export function scenarioResult(changes: Partial<ScenarioResult> = {}): ScenarioResult {
  return {
    name: 'slow-pod',
    file: 'scenarios/slow-pod.yaml',
    environment: 'sim',
    policy: 'analyzer',
    seed: 7,
    durationSeconds: 840,
    passed: true,
    status: 'passed',
    replay: 'weighbridge run scenarios/slow-pod.yaml --seed 7',
    analyzer: { name: 'weighbridge', version: '1.2.3', assumptions: {} },
    expectations: [passedCheck],
    summary: {
      requests: 67_200,
      completed: 67_000,
      rejected: 0,
      failed: 200,
      unfinished: 0,
      timedOut: 3,
      retries: 1,
      outputTokensPerSecond: 20_480.7,
      ttftMs: { mean: 40, p50: 21.345, p95: 90, p99: 1234.5 },
      itlMs: { mean: 8, p50: 7, p95: 11, p99: 12 },
      latencyMs: { mean: 2500, p50: 2000, p95: 9000, p99: 65_000 },
    },
    notices: [],
    timeline: [],
    ...changes,
  };
}
