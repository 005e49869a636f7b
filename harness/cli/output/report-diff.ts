import { diffSuites } from '../../../reports/diff/ci.ts';
import { type DiffDetail, type DiffResult, isRegression } from '../../../reports/diff/result.ts';
import { diffEnding, diffLines } from '../../../reports/diff/terminal.ts';
import { DIFF_FORMATS } from '../../../reports/formats.ts';
import { wholeJson } from '../../../reports/text/json.ts';
import { EXIT, type ExitCode, type Streams } from './command.ts';
import { annotate, type GithubFlags } from './github-annotations.ts';
import { OutputFolder } from './output-folder.ts';

export interface DiffReporting extends GithubFlags {
  readonly out?: string;
  readonly json?: true;
  readonly verbose?: boolean;
}

/** Prints each scenario as it is settled, and then writes the reports. */
export async function reportDiff(
  heading: Pick<DiffResult, 'before' | 'after' | 'tolerance'>,
  compared: AsyncIterable<DiffDetail> | Iterable<DiffDetail>,
  { stdout, stderr }: Streams,
  flags: DiffReporting,
): Promise<ExitCode> {
  const output = flags.json ? stderr : stdout;
  const folder = flags.out === undefined ? undefined : new OutputFolder(flags.out);
  const details: DiffDetail[] = [];
  for await (const detail of compared) {
    details.push(detail);
    output.write(diffLines(detail.diff, { color: output.color, verbose: flags.verbose }));
  }
  const scenarios = details.map(({ diff }) => diff);
  const result: DiffResult = { version: 1, passed: !scenarios.some(isRegression), ...heading, scenarios };
  output.write(diffEnding(result));
  annotate(output, flags, diffSuites(result));
  if (flags.json) stdout.write(wholeJson(result));
  folder?.writeAll(DIFF_FORMATS, result, details);
  return result.passed ? EXIT.success : EXIT.checkFailed;
}
