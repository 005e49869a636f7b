import { formatLatency } from '../../platform/duration.ts';
import { formatCount } from '../../platform/numbers.ts';
import { paragraph, table, troubles } from '../ci/markdown.ts';
import { isFailure, type Suite } from '../ci/suite.ts';
import { fidelityRows, fidelityVerdict } from './fidelity.ts';
import { repeatFindings } from './repeat-wording.ts';
import { judgedScenarios } from './repeats.ts';
import type { RunResult } from './result.ts';
import { scenarioSuite } from './suites.ts';
import { tallyOf, timingLines, VERDICTS } from './wording.ts';

const HEADINGS = ['Verdict', 'Scenario', 'Checks passed', 'Runs', 'Requests', 'Rejected', 'TTFT p99', 'Remarks'];

/** The tally, what was tested, each failure, and a row for each scenario. */
export function* runSummary(run: RunResult): Generator<string> {
  const scenarios = judgedScenarios(run).map((each) => ({
    repeats: each.repeats,
    shown: each.judged,
    suite: scenarioSuite(each),
  }));
  const suites = scenarios.map(({ suite }) => suite);
  yield `## ${run.passed ? '✅' : '❌'} Weighbridge: ${tallyOf(scenarios.map(({ shown }) => shown))}\n\n`;
  const tested = scenarios.filter(({ shown }) => shown.status !== 'skipped').map(({ suite }) => testedIn(suite));
  for (const sentence of new Set(tested)) yield paragraph(sentence);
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
    const ran = status === 'passed' || status === 'failed';
    return [VERDICTS[status].word, name, ...figures.map((cell) => (ran ? cell : '')), remarks.join('; ')];
  });
  yield '### Scenarios\n\n';
  yield* table(HEADINGS, rows);
  for (const { name, fidelity } of failedFirst.map(({ shown }) => shown)) {
    if (!fidelity) continue;
    const [headings = [], ...pods] = fidelityRows(fidelity);
    yield paragraph(`Fidelity of ${name}: ${fidelityVerdict(fidelity)}.`);
    yield* table(headings, pods);
  }
  const bases = new Set(
    run.scenarios.flatMap(({ timing = [] }) =>
      timing.flatMap((each) => timingLines({ timing: [{ ...each, backend: 'pods' }] })),
    ),
  );
  for (const line of bases) yield paragraph(`The ${line}.`);
  if (run.repeats)
    yield paragraph('The figures come from the first run that failed, or from the first run if none did.');
}

const testedIn = ({ properties: { environment, policy, analyzer } }: Suite) =>
  `Tested on ${environment}, with policy ${policy} and ${analyzer}.`;
