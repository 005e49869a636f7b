import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { callsOf, runScript } from '../../../testing/run-script.ts';
import { backend, failuresOf, load } from '../../../testing/run-sketch.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';

const EXAMPLE = readFileSync(packagePath('examples/scripts/prometheus.py'), 'utf8');

test('the example passes its scenario, from init to cleanup', async () => {
  const run = await runScenario(loadScenario(packagePath('examples/scripts/prometheus.yaml')));
  expect(failuresOf(run.result)).toEqual([]);
  const calls = callsOf(run);
  expect([calls[0].action, calls.at(-1).action]).toEqual(['init', 'cleanup']);
  expect(calls.at(-2)).toMatchObject({ message: '4 of 4 pods have metrics', stderr: expect.stringContaining('holds') });
});

test.each(['vllm', 'nim'])('capacity reduction works beside a script, on %s', async (server) => {
  const { result } = await runScript(EXAMPLE, {
    duration: '50s',
    backends: [backend('llama', 1, { server })],
    load: [load({ rate: 100 })],
    script: { dynamicCapacityReduction: { enabled: true, aggressiveness: 'high' } },
  });
  expect(failuresOf(result)).toEqual([]);
  expect(result.timeline.at(-1).capacityReduction).toBeGreaterThan(0);
});
