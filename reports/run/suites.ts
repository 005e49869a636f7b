import { formatCount } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import type { Suite, TestCase } from '../ci/suite.ts';
import { describeRun, repeatScope } from './repeat-wording.ts';
import { describeFailedRuns, type Judged, type JudgedScenario, judgedScenarios } from './repeats.ts';
import type { RepeatSummary, RunResult } from './result.ts';
import { nameOf, timingLines } from './wording.ts';

export const runSuites = (run: RunResult): Suite[] => judgedScenarios(run).map(scenarioSuite);

/** A check is one case however often it ran, so that its history in CI does not depend on the seeds. */
export function scenarioSuite({ judged, repeats }: JudgedScenario): Suite {
  const { name, file, analyzer, environment, policy, seed, status, expectations, notices } = judged;
  const checks = expectations.map((check): TestCase => {
    const { description, passed, line, expected, saw, explanation, failure } = check;
    const details = [...(explanation?.split('\n') ?? []), describeFailedRuns(check), `replay: ${failure?.replay}`];
    return {
      name: `${description}: ${expected}`,
      status: passed ? 'passed' : 'failed',
      file,
      line,
      message: `expected ${expected}, saw ${saw}`,
      details: passed ? [] : details.filter((line) => line !== undefined),
    };
  });
  return {
    name,
    properties: {
      analyzer: nameOf(analyzer),
      environment,
      policy,
      runs: repeats ? repeatScope(repeats) : `seed ${seed}`,
      ...(judged.timing && { timing: timingLines(judged).join('. ') }),
    },
    cases: [...(checks.length === 0 || status === 'error' ? [ownCase(judged, repeats)] : []), ...checks],
    warnings: notices
      .filter(({ level }) => level === 'warning')
      .map(({ code, message }) => ({
        name: code,
        status: 'warning',
        file,
        message: message.split('\n')[0] ?? '',
        details: [],
      })),
  };
}

/** Stands for a scenario that was skipped, could not run, or has no checks. */
function ownCase(run: Judged, repeats: RepeatSummary | undefined): TestCase {
  const [message = '', ...more] = (run.reason ?? 'no checks: the scenario expects nothing').split('\n');
  const which =
    repeats && repeats.runs > 1
      ? [`fails in ${formatCount(run.errorRuns ?? 1)} of ${countOf(repeats.runs, 'run')}, first on ${describeRun(run)}`]
      : [];
  const details = [...more, ...(run.status === 'error' ? [...which, `replay: ${run.replay}`] : [])];
  return { name: 'the scenario runs', status: run.status, file: run.file, message, details };
}
