import { expect, it } from 'vitest';
import { sharedPath } from '../../../testing/shared.ts';
import { loadScenario } from './load-scenario.ts';

const OLD_DEFAULTS = { code: 'version-1-defaults', level: 'info' };

it.each([
  [
    'slow-pod',
    {
      seed: 7,
      periodMs: 10_000,
      events: [{ do: 'slow-down', atMs: 120_000, untilMs: 480_000 }],
      notes: [OLD_DEFAULTS, OLD_DEFAULTS],
    },
  ],
  [
    'brownout',
    {
      load: [{ target: { rule: 0 } }, { target: { backend: 'llama' }, fromMs: 120_000 }],
      notes: [OLD_DEFAULTS],
    },
  ],
  [
    'azure-hour',
    {
      periodMs: 60_000,
      backends: [{ namespace: 'llm' }, { namespace: 'llm' }],
    },
  ],
])('reads the example %s', (name, expected) => {
  expect(loadScenario(sharedPath(`examples/${name}.yaml`))).toMatchObject({ name, ...expected });
});

it("plays every row of the Azure hour's trace", () => {
  const reader = loadScenario(sharedPath('examples/azure-hour.yaml')).load[0].arrivals.open();
  let rows = 0;
  while (reader.next()) rows++;
  expect(rows).toBe(19_366);
});
