import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';

test('the example passes its scenario, from init to cleanup', async () => {
  const run = await runScenario(loadScenario(packagePath('examples/scripts/prometheus.yaml')));
  expect(failuresOf(run.result)).toEqual([]);
  const calls = run.decisions.flatMap(({ scriptCalls }) => scriptCalls);
  expect([calls[0].action, calls.at(-1).action]).toEqual(['init', 'cleanup']);
  expect(calls.at(-2)).toMatchObject({ message: '4 of 4 pods have metrics', stderr: expect.stringContaining('holds') });
});
