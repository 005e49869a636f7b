import { countOf } from '../../../platform/wording.ts';
import type { ScenarioResult } from '../../../reports/run/result.ts';
import { type RunOutline, TerminalReport } from '../../../reports/run/terminal.ts';
import { nextSteps, themeLines } from '../../../reports/run/tour.ts';
import type { Run } from '../../run/run-scenario.ts';
import { EXIT, type ExitCode } from '../output/command.ts';
import type { Reporter } from '../output/reporter.ts';

const SHOWN = 'slow-pod';

/** What `run --summary` prints: on one screen, the folders' tallies, one scenario closely, and what to try next. */
export async function reportSummary(runs: AsyncIterable<[unknown, Run]>, reporter: Reporter): Promise<ExitCode> {
  const verdicts: RunOutline[] = [];
  let shown: ScenarioResult | undefined;
  for await (const [, { result }] of runs) {
    const { file, status, reason, expectations, replay } = result;
    verdicts.push({ file, status, reason, expectations, replay });
    if (!shown || result.name === SHOWN) shown = result;
  }
  reporter.print(summaryText, verdicts, shown, reporter.style.color);
  if (verdicts.some(({ status }) => status === 'error')) return EXIT.environmentFailed;
  return verdicts.some(({ status }) => status === 'failed') ? EXIT.checkFailed : EXIT.success;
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
