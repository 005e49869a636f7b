import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { countOf } from '../../../platform/wording.ts';
import type { Suite } from '../../../reports/ci/suite.ts';
import { scenarioSuite } from '../../../reports/run/ci.ts';
import { Repeats } from '../../../reports/run/repeats.ts';
import type { RepeatSummary, RunResult, ScenarioResult } from '../../../reports/run/result.ts';
import type { RunDetail } from '../../../reports/run/series.ts';
import { type RunOutline, TerminalReport } from '../../../reports/run/terminal.ts';
import { nextSteps, themeLines } from '../../../reports/run/tour.ts';
import { jsonReport } from '../../../reports/text/json.ts';
import type { Run } from '../../run/run-scenario.ts';
import { EXIT, type ExitCode } from '../output/command.ts';
import type { Reporter } from '../output/reporter.ts';
import type { PlannedRun } from './plan.ts';

/** As they end, in order. */
export type Runs = AsyncIterable<[Pick<PlannedRun, 'stem' | 'isLast'>, Run]>;

/** How the whole is to be reported, which only the list of all scenarios, in every shard, can tell. */
export const reporting = z.object({
  environment: z.string(),
  isBrief: z.boolean(),
  isRepeated: z.boolean(),
  allSkipped: z.boolean(),
});

/** The scenario that `--summary` shows closely. */
const SHOWN = 'slow-pod';

const outlineOf = ({ file, status, reason, expectations, replay }: RunOutline): RunOutline => ({
  file,
  status,
  reason,
  expectations,
  replay,
});

function exitCodeOf(verdicts: readonly RunOutline[], passed: boolean): ExitCode {
  if (verdicts.some(({ status }) => status === 'error')) return EXIT.environmentFailed;
  return passed ? EXIT.success : EXIT.checkFailed;
}

/** Prints and writes the runs as they end. It keeps whole results only for the JSON. */
export async function reportRuns(
  runs: Runs,
  reporter: Reporter,
  { isBrief, isRepeated, allSkipped }: z.infer<typeof reporting>,
): Promise<ExitCode> {
  const { folder, flags } = reporter;
  const report = new TerminalReport({ color: reporter.style.color, compact: isBrief && !flags.verbose });
  const scenarios: ScenarioResult[] = [];
  const summaries: RepeatSummary[] = [];
  const verdicts: RunOutline[] = [];
  const suites: Suite[] = [];
  const details: RunDetail[] = [];
  const charted: RunDetail[] = [];
  let repeats: Repeats | undefined;
  // Most runs write no files, and start sooner without the code that would.
  const files = folder && (await import('./run-files.ts'));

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
      verdicts.push(outlineOf(worst));
      summaries.push(summary);
      suites.push(scenarioSuite({ judged: worst }));
      if (isRepeated) reporter.print(report.repeats.bind(report), summary, worst);
      else reporter.print(report.scenario.bind(report), worst);
      repeats = undefined;
    }
    if (stem !== undefined) files?.writeRun(reporter, stem, ended);
    // Merging waits for nothing else, and a signal must be heard.
    await setImmediate();
  }
  reporter.print(report.ending.bind(report), verdicts);
  reporter.annotate(suites);

  const passed = !allSkipped && summaries.every((summary) => summary.passed);
  const run: RunResult = { version: 1, passed, repeats: isRepeated ? summaries : undefined, scenarios };
  reporter.printJson(jsonReport, run);
  files?.writeReports(reporter, run, details);
  return exitCodeOf(verdicts, passed);
}

/** What `run --summary` prints: on one screen, the folders' tallies, one scenario closely, and what to try next. */
export async function reportSummary(runs: Runs, reporter: Reporter): Promise<ExitCode> {
  const verdicts: RunOutline[] = [];
  let shown: ScenarioResult | undefined;
  for await (const [, { result }] of runs) {
    verdicts.push(outlineOf(result));
    if (!shown || result.name === SHOWN) shown = result;
  }
  reporter.print(summaryText, verdicts, shown, reporter.style.color);
  const passed = verdicts.every(({ status }) => status !== 'failed');
  return exitCodeOf(verdicts, passed);
}

function summaryText(verdicts: readonly RunOutline[], shown: ScenarioResult | undefined, color: boolean): string {
  const report = new TerminalReport({ color });
  const program = process.env.npm_lifecycle_event === 'start' ? 'npx weighbridge' : 'weighbridge';
  const lines = [
    `Weighbridge ran ${countOf(verdicts.length, 'scenario')} of LLM load balancing, with simulated pods and no GPU:`,
    ...themeLines(verdicts),
    '',
    ...(shown ? [report.sample(shown)] : []),
  ];
  return `${lines.join('\n')}${report.ending(verdicts)}${shown ? `${nextSteps(program, shown.file).join('\n')}\n` : ''}`;
}

function detailOf(worst: ScenarioResult, runs: readonly RunDetail[]): RunDetail {
  const otherFailures = runs.filter(({ result }) => result !== worst && result.status === 'failed');
  return { ...(runs.find(({ result }) => result === worst) as RunDetail), otherFailures };
}
