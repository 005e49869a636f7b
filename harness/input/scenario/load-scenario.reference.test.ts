import { expect, it } from 'vitest';
import { sharedPath } from '../../../testing/shared.ts';
import { loadScenario } from './load-scenario.ts';

it.each([
  [
    'slow-pod',
    { seed: 7, periodMs: 10_000, events: [{ do: 'slow-down', atMs: 120_000, untilMs: 480_000 }], notes: [] },
  ],
  ['brownout', { load: [{ target: { rule: 0 } }, { target: { backend: 'llama' }, fromMs: 120_000 }], notes: [] }],
  [
    'azure-hour',
    {
      periodMs: 60_000,
      backends: [{ namespace: 'llm' }, { namespace: 'llm' }],
      load: [{ arrivals: { summary: { rows: 19_366 } } }],
    },
  ],
])('reads the example %s', (name, expected) => {
  expect(loadScenario(sharedPath(`examples/${name}.yaml`))).toMatchObject({ name, ...expected });
});
