import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { packagePath } from '../../platform/installation.ts';

// A name may be added here, and then never taken away.
const ANNOTATIONS = {
  values: ['WEIGHTS_ANNOTATION', 'readWeights', 'writeWeights'],
  types: ['AnnotationProblem', 'NumberType', 'WeightEntry', 'WeightsReading'],
};
const ENTRIES = {
  index: {
    values: ['EnvironmentError', 'InputError', 'inspectDump', 'loadScenario', 'runScenario', ...ANNOTATIONS.values],
    types: [
      'InspectResult',
      'LoadOptions',
      'Problem',
      'RunOptions',
      'Scenario',
      'ScenarioResult',
      ...ANNOTATIONS.types,
    ],
  },
  annotations: ANNOTATIONS,
  vitest: { values: ['testScenarios'], types: ['TestOptions'] },
};

const sourceOf = (entry) => packagePath(`harness/api/${entry}.ts`);

/** Types leave no trace at run time, so this reads the source. */
function namesExportedBy(entry) {
  const source = readFileSync(sourceOf(entry), 'utf8');
  const statements = source.matchAll(
    /^export (?:\* from '\.\/(\w+)\.ts'|(?:type )?\{([^}]*)\}|(?:async )?\w+ (\w+))/gm,
  );
  return [...statements].flatMap(([, whole, list, name]) =>
    whole ? namesExportedBy(whole) : (name ?? list.match(/\b(?!type\b)\w+/g)),
  );
}

test.each(Object.entries(ENTRIES))('%s exports these names and no others', async (entry, { values, types }) => {
  expect(Object.keys(await import(sourceOf(entry))).sort()).toEqual(values.toSorted());
  expect(namesExportedBy(entry).sort()).toEqual([...values, ...types].sort());
  const manual = readFileSync(packagePath('docs/api.md'), 'utf8');
  expect([...values, ...types].filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});

test('the package has these entries of code', () => {
  const paths = Object.keys(manifest.exports).filter((path) => !path.endsWith('.json'));
  expect(paths).toEqual(['.', './annotations', './vitest']);
});
