import { setImmediate } from 'node:timers/promises';
import type { Suite } from '../../../reports/ci/suite.ts';
import { scenarioSuite } from '../../../reports/run/ci.ts';
import { Repeats } from '../../../reports/run/repeats.ts';
import type { RepeatSummary, RunResult, ScenarioResult } from '../../../reports/run/result.ts';
import type { RunDetail } from '../../../reports/run/series.ts';
import { type RunOutline, TerminalReport } from '../../../reports/run/terminal.ts';
import { jsonReport } from '../../../reports/text/json.ts';
import type { Run } from '../../run/run-scenario.ts';
import { EXIT, type ExitCode } from '../output/command.ts';
import type { Reporter } from '../output/reporter.ts';
import type { PlannedRun } from './plan.ts';

export type ReportedJob = Pick<PlannedRun, 'stem' | 'isLast'>;

interface Reporting {
  readonly compact: boolean;
  readonly isRepeated: boolean;
  /** In every shard, not only this one. */
  readonly allSkipped: boolean;
}

/** Prints and writes the runs as they end. It keeps whole results only for the JSON. */
export async function reportRuns(
  runs: AsyncIterable<[ReportedJob, Run]>,
  reporter: Reporter,
  { compact, isRepeated, allSkipped }: Reporting,
): Promise<ExitCode> {
  const { folder, flags } = reporter;
  const report = new TerminalReport({ color: reporter.style.color, compact });
  const scenarios: ScenarioResult[] = [];
  const summaries: RepeatSummary[] = [];
  const verdicts: RunOutline[] = [];
  const suites: Suite[] = [];
  const details: RunDetail[] = [];
  const charted: RunDetail[] = [];
  let repeats: Repeats | undefined;
  // Most runs write no files, and start sooner without the code that would.
  const files = folder && new (await import('./run-files.ts')).RunFiles(reporter);

  for await (const [{ stem, isLast }, ended] of runs) {
    const { result, series, baselines = [] } = ended;
    if (flags.json || folder) scenarios.push(result);
    repeats ??= new Repeats(result);
    const isFirstToFail = repeats.add(result);
    // Of a scenario's repeats, only those that the reports quote get charts.
    if (folder && (isFirstToFail || repeats.worst === result)) charted.push({ result, series, baselines });
    if (isLast) {
      if (folder) details.push(detailOf(repeats.worst, charted.splice(0)));
      const worst = repeats.judged();
      const summary = repeats.summary();
      const { file, status, reason, expectations, replay } = worst;
      verdicts.push({ file, status, reason, expectations, replay });
      summaries.push(summary);
      suites.push(scenarioSuite({ judged: worst }));
      if (isRepeated) reporter.print(report.repeats.bind(report), summary, worst);
      else reporter.print(report.scenario.bind(report), worst);
      repeats = undefined;
    }
    if (stem !== undefined) files?.writeRun(stem, ended);
    // Merging waits for nothing else, and a signal must be heard.
    await setImmediate();
  }
  reporter.print(report.ending.bind(report), verdicts);
  reporter.annotate(suites);

  const passed = !allSkipped && summaries.every((summary) => summary.passed);
  const run: RunResult = { version: 1, passed, repeats: isRepeated ? summaries : undefined, scenarios };
  reporter.printJson(jsonReport, run);
  files?.writeReports(run, details);

  if (verdicts.some(({ status }) => status === 'error')) return EXIT.environmentFailed;
  return passed ? EXIT.success : EXIT.checkFailed;
}

function detailOf(worst: ScenarioResult, runs: readonly RunDetail[]): RunDetail {
  const otherFailures = runs.filter(({ result }) => result !== worst && result.status === 'failed');
  return { ...(runs.find(({ result }) => result === worst) as RunDetail), otherFailures };
}
