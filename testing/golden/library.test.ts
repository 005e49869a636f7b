import { expect, test } from 'vitest';
import { simEnvironment } from '../../harness/environments/sim/simulate.ts';
import { readInputFiles } from '../../harness/input/files.ts';
import { isSupportingFile, loadScenario } from '../../harness/input/scenario/load-scenario.ts';
import type { Scenario } from '../../harness/model/scenario.ts';
import { runScenario } from '../../harness/run/run-scenario.ts';
import { packagePath } from '../../platform/installation.ts';
import { inverseLoad, noFloor, skippedStep, staleAsIdle, sumsPerBackend } from '../broken-analyzers.ts';

const library: Scenario[] = [];
const problems = readInputFiles([packagePath('scenarios')], ({ path }) => {
  if (!isSupportingFile(path)) library.push(loadScenario(path));
});
const simulated = library.filter(({ environments }) => environments.includes('sim'));

test('every file loads, with a name and a description of its own, and a check', () => {
  expect(problems).toEqual([]);
  const filesWhere = (isWrong) => library.filter(isWrong).map(({ file }) => file);
  for (const key of ['name', 'description']) {
    expect(filesWhere((scenario) => library.filter((other) => other[key] === scenario[key]).length > 1)).toEqual([]);
  }
  expect(filesWhere(({ description, expectations }) => !description?.trim() || expectations.length === 0)).toEqual([]);
});

// That each passes is held by testing/golden.

// A catch counts only in a scenario about the behaviour, by a check that watches it and that our analyzer passes.
test.each([
  { fault: '1/load weights', decide: inverseLoad, about: /equal-pods|steady/, check: /^weight$/ },
  { fault: 'no floor', decide: noFloor, about: /floor/, check: /weight$/ },
  { fault: 'stale read as idle', decide: staleAsIdle, about: /silent|stale/, check: /^weight$/ },
  { fault: 'a ladder that skips a step', decide: skippedStep, about: /^ladder-/, check: /^capacity-reduction$/ },
  { fault: 'sums per backend', decide: sumsPerBackend, about: /route-scope/, check: /weight|share/ },
])('catches an analyzer with $fault', async ({ decide, about, check }) => {
  const relevant = simulated.filter(({ name, tags, description }) => about.test([name, tags, description].join(' ')));
  const failedChecks: string[] = [];
  for (const scenario of relevant) {
    const sound = (await runScenario(scenario)).result.expectations;
    const broken = (await runScenario(scenario, {}, simEnvironment({ decide }))).result.expectations;
    failedChecks.push(...broken.flatMap((each, index) => (sound[index]?.passed && !each.passed ? each.check : [])));
    if (failedChecks.some((failed) => check.test(failed))) break;
  }
  expect(failedChecks, `tried ${relevant.map(({ name }) => name)}`).toContainEqual(expect.stringMatching(check));
});
