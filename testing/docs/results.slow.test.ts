import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { createGenerator } from 'ts-json-schema-generator';
import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { weighbridge } from '../cli/command-line.ts';
import { READERS_FILES, SMALL_SCENARIO } from './readers-files.ts';
import { enterFolderWith } from './terminal.ts';

const schemaOf = (additionalProperties: boolean) =>
  createGenerator({
    path: packagePath('testing/docs/results.ts'),
    expose: 'all',
    skipTypeCheck: true,
    sortProps: false,
    additionalProperties,
  }).createSchema('CommandResult');

test('the JSON reference is what the types declare', async () => {
  const text = `${JSON.stringify(schemaOf(true), undefined, 2)}\n`;
  await expect(text).toMatchFileSnapshot(packagePath('results.schema.json'), 'out of date: npm run golden');
});

// The published schema allows the fields of later releases. This one finds any that it does not describe.
const ajv = new Ajv({ allowUnionTypes: true }).addSchema(schemaOf(false), 'results');

test.each([
  ['RunResult', 'run a.yaml --seeds 2 --compare'],
  ['DiffResult', 'diff a.yaml b.yaml --seeds 5'],
  ['InspectResult', 'inspect dump.yaml'],
  ['TuningResult', 'tune curve.yaml --seeds 2 --presets off,low --schedules 30s'],
  ['ExplorationResult', 'explore my-script.yaml --runs 2'],
  ['CalibrationResult', 'calibrate sweep.csv'],
])('%s describes all that %s prints', async (name, command) => {
  enterFolderWith({
    ...READERS_FILES['docs/calibration.md'],
    ...READERS_FILES['docs/explore.md'],
    'a.yaml': SMALL_SCENARIO,
    'b.yaml': `${SMALL_SCENARIO}\nannotation: { scope: backend }`,
    'dump.yaml': readFileSync(packagePath('examples/dumps/replaced-pod.yaml'), 'utf8'),
    'curve.yaml': readFileSync(packagePath('examples/tuning/daily-curve.yaml'), 'utf8'),
  });
  const { stdout } = await weighbridge(...command.split(' '), '--json');
  ajv.validate(`results#/definitions/${name}`, JSON.parse(stdout));
  expect(ajv.errors).toBeNull();
});
