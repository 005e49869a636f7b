import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runSuites } from '../run/ci.ts';
import { Repeats } from '../run/repeats.ts';
import { hostileText } from '../testing/hostile-text.ts';
import { elementsOf } from '../testing/readers.ts';
import { failedCheck, passedCheck, scenarioResult } from '../testing/results.ts';
import { escapeControls } from '../text/printable.ts';
import { junitXml } from './junit.ts';

/** From Jenkins's junit-10.xsd, with the `file` and `line` of a case that pytest brought in and GitLab reads. */
const SCHEMA = {
  testsuites: { required: [], optional: ['name', 'time', 'tests', 'failures', 'errors'] },
  testsuite: {
    parent: 'testsuites',
    required: ['name', 'tests', 'failures', 'errors'],
    optional: ['time', 'skipped', 'file'],
  },
  properties: { parent: 'testsuite', required: [], optional: [] },
  property: { parent: 'properties', required: ['name', 'value'], optional: [] },
  testcase: { parent: 'testsuite', required: ['name'], optional: ['classname', 'time', 'file', 'line'] },
  failure: { parent: 'testcase', required: [], optional: ['type', 'message'] },
  error: { parent: 'testcase', required: [], optional: ['type', 'message'] },
  skipped: { parent: 'testcase', required: [], optional: ['type', 'message'] },
  'system-out': { parent: 'testcase', required: [], optional: [] },
};

function read(scenarios, repeats = undefined) {
  const elements = elementsOf([...junitXml(runSuites({ version: 1, passed: false, scenarios, repeats }))].join(''));
  for (const { tag, parent, attributes } of elements) {
    expect(parent?.tag).toBe(SCHEMA[tag].parent);
    expect(Object.keys(attributes).filter((name) => !SCHEMA[tag].optional.includes(name))).toEqual(
      SCHEMA[tag].required,
    );
  }
  const outcomes = elements.filter(({ parent }) => parent?.tag === 'testcase');
  const cases = outcomes.map(({ tag, text, parent, attributes }) => ({
    tag,
    text,
    ...attributes,
    ...parent.attributes,
  }));
  return { totals: elements[0].attributes, cases };
}

const failing = (changes = {}) =>
  scenarioResult({ status: 'failed', passed: false, expectations: [passedCheck, failedCheck], ...changes });
const broken = (changes = {}) => failing({ status: 'error', reason: 'no python3', expectations: [], ...changes });

function summaryOf(runs) {
  const repeats = new Repeats(runs[0]);
  for (const run of runs) repeats.add(run);
  return repeats.summary();
}

test('has a case for each check, and one for a scenario that gives none', () => {
  const { totals, cases } = read([
    failing(),
    scenarioResult({ name: 'elsewhere', status: 'skipped', reason: 'only on kind', expectations: [] }),
    broken({ name: 'broken' }),
    scenarioResult({ name: 'idle', expectations: [] }),
  ]);
  expect(totals).toMatchObject({ tests: '5', failures: '1', errors: '1' });
  expect(cases).toMatchObject([
    { tag: 'system-out', classname: 'slow-pod', name: 'failed requests: at most 0%', line: '23' },
    { tag: 'failure', file: 'scenarios/slow-pod.yaml', line: '24', message: 'expected at most 20%, saw 31% at 4m10s' },
    { tag: 'skipped', classname: 'elsewhere', message: 'only on kind' },
    { tag: 'error', classname: 'broken', message: 'no python3' },
    { tag: 'system-out', classname: 'idle' },
  ]);
  expect(cases[1].text.split('\n').slice(2)).toEqual([failedCheck.explanation, `replay: ${failing().replay}`]);
});

test('a repeated check is one case, which fails if any run does, beside the runs that could not be made', () => {
  const runs = [
    scenarioResult({ seed: 1, expectations: [passedCheck, { ...failedCheck, passed: true }] }),
    broken({ seed: 2 }),
    failing({ seed: 3, replay: 'again' }),
  ];
  const summaries = [runs, [scenarioResult()]].map(summaryOf);
  expect(read([...runs, scenarioResult()], summaries).cases).toMatchObject([
    { tag: 'error', text: expect.stringContaining('fails in 1 of 3 runs, first on seed 2') },
    { tag: 'system-out' },
    { tag: 'failure', text: expect.stringContaining('first on seed 3\nreplay: again') },
    { tag: 'system-out', classname: 'slow-pod (2)' },
  ]);
});

test('a failure that only a later run reports is not lost', () => {
  const runs = [scenarioResult({ seed: 1 }), failing({ seed: 2 })];
  expect(read(runs, [summaryOf(runs)]).cases).toMatchObject([{ tag: 'system-out' }, { tag: 'failure' }]);
});

test('no two cases have the same names', () => {
  const expectations = [passedCheck, { ...passedCheck, expected: 'at most 0% (2)' }, passedCheck, passedCheck];
  const { cases } = read([scenarioResult({ expectations }), scenarioResult({ expectations })]);
  expect(new Set(cases.map(({ classname, name }) => `${classname} ${name}`)).size).toBe(8);
});

test('any text comes back from an XML parser as it is shown', () => {
  fc.assert(
    fc.property(hostileText, (text) => {
      const [{ classname, file, message }] = read([
        failing({ name: text, file: text, expectations: [{ ...failedCheck, saw: text, explanation: text }] }),
      ]).cases;
      expect([classname, file, message]).toEqual([text, text, `expected at most 20%, saw ${text}`].map(escapeControls));
    }),
  );
});
