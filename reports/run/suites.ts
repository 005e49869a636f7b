import type { Suite, TestCase } from '../ci/suite.ts';
import { countOf, formatCount } from '../text/figures.ts';
import { describeRun, repeatScope } from './repeat-wording.ts';
import type { RepeatSummary, RunResult, ScenarioResult } from './result.ts';
import { nameOf } from './wording.ts';

/** All the runs of one scenario. */
export interface ScenarioRuns {
  readonly runs: readonly [ScenarioResult, ...ScenarioResult[]];
  readonly repeats?: RepeatSummary;
}

export function runsByScenario({ scenarios, repeats }: RunResult): ScenarioRuns[] {
  if (!repeats) return scenarios.map((result) => ({ runs: [result] }));
  let start = 0;
  return repeats.flatMap((summary) => {
    const [first, ...rest] = scenarios.slice(start, start + summary.runs);
    start += summary.runs;
    return first ? [{ runs: [first, ...rest], repeats: summary }] : [];
  });
}

export const runSuites = (run: RunResult): Suite[] => runsByScenario(run).map(scenarioSuite);

/** A check is one case however often it ran, so that its history in CI does not depend on the seeds. */
export function scenarioSuite({ runs, repeats }: ScenarioRuns): Suite {
  const judged = runs.filter(({ status }) => status === 'passed' || status === 'failed');
  const { name, analyzer, environment, policy, seed } = judged[0] ?? runs[0];
  const checks = checkCases(judged);
  const needsOwnCase = checks.length === 0 || runs.some(({ status }) => status === 'error');
  return {
    name,
    properties: {
      analyzer: nameOf(analyzer),
      environment,
      policy,
      runs: repeats ? repeatScope(repeats) : `seed ${seed}`,
    },
    cases: [...(needsOwnCase ? [ownCase(runs)] : []), ...checks],
  };
}

function checkCases(runs: readonly ScenarioResult[]): TestCase[] {
  // A run in which the custom script failed ends with one check more.
  const [fullest] = runs.toSorted((a, b) => b.expectations.length - a.expectations.length);
  if (!fullest) return [];
  return fullest.expectations.map((check, index) => {
    const failed = runs.filter(({ expectations }) => expectations[index]?.passed === false);
    const run = failed[0] ?? fullest;
    const { description, passed, line, expected, saw, explanation } = run.expectations[index] ?? check;
    return {
      ...{ name: `${description}: ${expected}`, status: passed ? 'passed' : 'failed', file: run.file, line },
      message: `expected ${expected}, saw ${saw}`,
      details: passed ? [] : [...(explanation?.split('\n') ?? []), ...replayLines(run, failed.length, runs.length)],
    };
  });
}

/** Stands for a scenario that was skipped, could not run, or has no checks. */
function ownCase(runs: ScenarioRuns['runs']): TestCase {
  const broken = runs.filter(({ status }) => status === 'error');
  const run = broken[0] ?? runs[0];
  const [message = '', ...more] = (run.reason ?? 'no checks: the scenario expects nothing').split('\n');
  const details = [...more, ...(broken.length > 0 ? replayLines(run, broken.length, runs.length) : [])];
  return { name: 'the scenario runs', status: run.status, file: run.file, message, details };
}

function replayLines(result: ScenarioResult, failedRuns: number, runs: number): string[] {
  const count = `fails in ${formatCount(failedRuns)} of ${countOf(runs, 'run')}, first on ${describeRun(result)}`;
  return [...(runs > 1 ? [count] : []), `replay: ${result.replay}`];
}
