import { diffEnding, diffLines, diffSuites } from '../../../reports/diff/report.ts';
import { type DiffDetail, type DiffResult, isRegression, verdictOf } from '../../../reports/diff/result.ts';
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
  const all: DiffDetail[] = [];
  const isPending = ({ diff }: DiffDetail) => Boolean(diff.unsimulated?.length);
  for await (const detail of compared) {
    all.push(detail);
    if (!isPending(detail)) reporter.print(diffLines, detail.diff, reporter.style);
  }
  // It is enough for one scenario to simulate a change.
  const simulated = new Set(all.flatMap((detail) => detail.simulated ?? []));
  const details = all.map((detail) => {
    if (!isPending(detail)) return detail;
    const unsimulated = detail.diff.unsimulated?.filter(({ subject }) => !simulated.has(subject));
    const diff = { ...detail.diff, unsimulated, verdict: verdictOf(detail.diff.figures, unsimulated) };
    reporter.print(diffLines, diff, reporter.style);
    return { ...detail, diff };
  });
  const scenarios = details.map(({ diff }) => diff);
  const result: DiffResult = { version: 1, passed: !scenarios.some(isRegression), ...heading, scenarios };
  reporter.print(diffEnding, result);
  reporter.annotate(diffSuites(result));
  reporter.printJson(wholeJson, result);
  reporter.write(DIFF_FORMATS, result, details);
  return result.passed ? EXIT.success : EXIT.checkFailed;
}
