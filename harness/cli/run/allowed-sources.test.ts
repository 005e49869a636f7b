import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { weighbridge } from '../../../testing/cli/command-line.ts';
import { sketch } from '../../../testing/run-sketch.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { jobsOf, planFor } from './plan.ts';

const EXAMPLE = packagePath('examples/scripts/influxdb.yaml');
const BUILTIN = 'analyzer.script={type: builtin, builtin: {name: LLMLoadMonitor, metricsSources: [vLLM]}}';

test.each([
  [['--allow-source', 'influks'], '--allow-source: unknown data source "influks"; did you mean "influx"?'],
  [['--allow-source', 'influx', '--env', 'kind'], '--allow-source cannot go with --env kind: no endpoint'],
  [['--allow-source', 'influx', '--set', BUILTIN], 'no scenario gives a custom script a data source named "influx"'],
])('%j is refused', async (flags, message) => {
  expect(await weighbridge('run', EXAMPLE, ...flags)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test('a job, its notes and its replay command have the allowed sources of its own scenario, and no other', () => {
  const example = loadScenario(EXAMPLE, {
    set: ['analyzer.dataSources[1]={name: other, endpoint: "http://other.invalid"}'],
  });
  const flags = { env: 'sim', policy: 'analyzer', allowSource: ['influx', 'elsewhere'] } as const;
  const [withScript, without] = jobsOf([planFor(example, flags), planFor(sketch(), flags)], flags);
  expect(withScript.trial).toMatchObject({
    allowSources: ['influx'],
    settings: { replay: expect.stringMatching(/--seed \d+ --allow-source influx$/) },
  });
  expect(withScript.scenario.notes).toMatchObject([
    { code: 'data-source-allowed', message: expect.stringMatching(/"influx" .* keeps its own endpoint/) },
    { code: 'data-source-redirected', message: expect.stringMatching(/"other" .* own Prometheus/) },
  ]);
  expect(without.trial).toMatchObject({ allowSources: [], settings: { replay: expect.stringMatching(/--seed \d+$/) } });
});
