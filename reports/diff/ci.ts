import { codeBlock, inline, paragraph, table } from '../ci/markdown.ts';
import type { Suite, TestCase } from '../ci/suite.ts';
import { type DiffResult, isRegression, type ScenarioDiff } from './result.ts';
import {
  cellsOf,
  doubtsOf,
  HEADINGS,
  methodOf,
  notableFigures,
  OVERVIEW_HEADINGS,
  overviewCells,
  overviewOf,
  scopeOf,
  sharingOf,
  tallyOf,
  worstFirst,
} from './wording.ts';

/** GitHub refuses a comment of over 65,536 characters. */
export const MAX_COMMENT_BYTES = 60_000;

/** A case for each figure and check. */
export function diffSuites({ scenarios }: DiffResult): Suite[] {
  return scenarios.map((diff) => {
    const { name, file, verdict, changedInputs, sharedInputs = [], replay } = diff;
    const details = [...changedInputs.map((input) => `changed: ${input}`), ...(replay ? [`replay: ${replay}`] : [])];
    const cases = diff.figures.map((figure): TestCase => {
      const [title = '', before, after, change, outcome] = cellsOf(figure);
      const message = `${outcome}: ${before} before, ${after} after${change && ` (${change})`}`;
      const fails = figure.verdict === 'worse' || (figure.verdict === 'unclear' && verdict === 'unclear');
      return {
        name: title,
        status: fails ? 'failed' : 'passed',
        file,
        line: figure.line,
        message,
        details: fails ? details : [],
      };
    });
    for (const { subject, message } of diff.unsimulated ?? [])
      cases.push({ name: `simulated: ${subject}`, status: 'failed', file, message, details });
    const unpaired: TestCase = {
      name: 'both versions exist',
      status: 'skipped',
      file,
      message: `it was ${verdict}`,
      details: [],
    };
    return {
      name,
      properties: {
        verdict,
        seeds: String(diff.seeds),
        ...(sharedInputs.length > 0 && { shared: sharedInputs.join(', ') }),
      },
      cases: cases.length > 0 ? cases : [unpaired],
      warnings: diff.warnings.map((message) => ({ name: 'warning', status: 'warning', file, message, details: [] })),
    };
  });
}

/** For a pull request's comment: a table of it all, and then what moved in full. */
export function* diffSummary(result: DiffResult): Generator<string> {
  yield `## ${result.passed ? '✅' : '❌'} Weighbridge diff: ${tallyOf(result)}\n\n`;
  yield* table(OVERVIEW_HEADINGS, overviewOf(result).map(overviewCells));
  yield* sharingOf(result.scenarios).map(paragraph);
  const isQuiet = (diff: ScenarioDiff) =>
    !isRegression(diff) && notableFigures(diff).length + diff.warnings.length === 0;
  for (const diff of worstFirst(result.scenarios, (each) => each).filter((each) => !isQuiet(each))) {
    yield `### ${isRegression(diff) ? '❌ ' : ''}${inline(diff.name)}: ${diff.verdict}\n\n${paragraph(scopeOf(diff))}`;
    if (diff.changedInputs.length > 0) yield codeBlock(diff.changedInputs);
    if (notableFigures(diff).length > 0) yield* table(HEADINGS, notableFigures(diff).map(cellsOf));
    for (const warning of [...doubtsOf(diff), ...diff.warnings]) yield `⚠️ ${paragraph(warning)}`;
    if (isRegression(diff) && diff.replay) yield codeBlock([diff.replay]);
  }
  yield paragraph(methodOf(result));
}
