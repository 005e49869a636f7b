import { formatLatency } from '../../platform/duration.ts';
import { formatCount } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { note, table } from '../blocks/blocks.ts';
import { markdown, title, troubles } from '../blocks/markdown.ts';
import { isFailure, type Suite, type TestCase } from '../ci/suite.ts';
import { fidelityTable, fidelityVerdict } from './fidelity.ts';
import {
  describeFailedRuns,
  describeRun,
  type Judged,
  type JudgedScenario,
  judgedScenarios,
  repeatFindings,
  repeatScope,
} from './repeats.ts';
import type { RepeatSummary, RunResult } from './result.ts';
import { hasRun, nameOf, tallyOf, timingLines, VERDICTS } from './wording.ts';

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
      .map(({ code, message }) => ({ name: code, status: 'warning', file, message: message.split('\n')[0] ?? '' })),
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

const HEADINGS = ['Verdict', 'Scenario', 'Checks passed', 'Runs', 'Requests', 'Rejected', 'TTFT p99', 'Remarks'];

/** The tally, what was tested, each failure, and a row for each scenario. */
export function* runSummary(run: RunResult): Generator<string> {
  const scenarios = judgedScenarios(run).map((each) => ({
    repeats: each.repeats,
    shown: each.judged,
    suite: scenarioSuite(each),
  }));
  const suites = scenarios.map(({ suite }) => suite);
  yield title(run.passed, `Weighbridge: ${tallyOf(scenarios.map(({ shown }) => shown))}`);
  const tested = scenarios.filter(({ shown }) => shown.status !== 'skipped').map(({ suite }) => testedIn(suite));
  yield* markdown([...new Set(tested)].map((sentence) => note(sentence)));
  yield* troubles(suites);
  if (scenarios.length === 0) return;

  const failedFirst = scenarios.toSorted((a, b) => Number(isFailure(b.shown)) - Number(isFailure(a.shown)));
  const rows = failedFirst.map(({ shown, repeats, suite }) => {
    const { name, status, reason, summary, notices, expectations } = shown;
    const passed = suite.cases.filter((each) => each.status === 'passed').length;
    const figures = [
      expectations.length > 0 ? `${passed} of ${suite.cases.length}` : 'no checks',
      suite.properties.runs ?? '',
      ...[summary.requests, summary.rejected].map(formatCount),
      summary.ttftMs.p99 === null ? '' : formatLatency(summary.ttftMs.p99),
    ];
    const warnings = new Set(notices.filter(({ level }) => level === 'warning').map(({ code }) => code));
    const remarks = [
      ...(reason === undefined ? [] : [reason]),
      ...(repeats && status !== 'skipped' ? repeatFindings(repeats) : []),
      ...(warnings.size > 0 ? [`warns of ${[...warnings].join(', ')}`] : []),
    ];
    return {
      cells: [VERDICTS[status].word, name, ...figures.map((cell) => (hasRun(shown) ? cell : '')), remarks.join('; ')],
    };
  });
  const timings = run.scenarios.flatMap(({ timing = [] }) =>
    timing.flatMap((each) => timingLines({ timing: [{ ...each, backend: 'pods' }] })),
  );
  yield '### Scenarios\n\n';
  yield* markdown([
    table(HEADINGS, rows),
    failedFirst.map(
      ({ shown: { name, fidelity } }) =>
        fidelity && [note(`Fidelity of ${name}: ${fidelityVerdict(fidelity)}.`), fidelityTable(fidelity)],
    ),
    [...new Set(timings)].map((line) => note(`The ${line}.`)),
    run.repeats && note('The figures come from the first run that failed, or from the first run if none did.'),
  ]);
}

const testedIn = ({ properties: { environment, policy, analyzer } }: Suite) =>
  `Tested on ${environment}, with policy ${policy} and ${analyzer}.`;
