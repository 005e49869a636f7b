import { diffSuites } from '../../../reports/diff/ci.ts';
import { type DiffDetail, type DiffResult, isRegression } from '../../../reports/diff/result.ts';
import { diffEnding, diffLines } from '../../../reports/diff/terminal.ts';
import { DIFF_FORMATS } from '../../../reports/formats.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { EXIT, type ExitCode } from './command.ts';
import type { Reporter } from './reporter.ts';

/** Prints each scenario as it is settled, and then writes the reports. */
export async function reportDiff(
  heading: Pick<DiffResult, 'before' | 'after' | 'tolerance'>,
  compared: AsyncIterable<DiffDetail> | Iterable<DiffDetail>,
  reporter: Reporter,
): Promise<ExitCode> {
  const details: DiffDetail[] = [];
  for await (const detail of compared) {
    details.push(detail);
    reporter.print(diffLines, detail.diff, reporter.style);
  }
  const scenarios = details.map(({ diff }) => diff);
  const result: DiffResult = { version: 1, passed: !scenarios.some(isRegression), ...heading, scenarios };
  reporter.print(diffEnding, result);
  reporter.annotate(diffSuites(result));
  reporter.printJson(wholeJson, result);
  reporter.write(DIFF_FORMATS, result, details);
  return result.passed ? EXIT.success : EXIT.checkFailed;
}
