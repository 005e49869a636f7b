import { codeBlock, inline, paragraph, table } from '../ci/markdown.ts';
import type { Suite, TestCase } from '../ci/suite.ts';
import { type DiffResult, isRegression } from './result.ts';
import { cellsOf, HEADINGS, methodOf, notableFigures, scopeOf, sharingOf, tallyOf, worstFirst } from './wording.ts';

/** GitHub refuses a comment of over 65,536 characters. */
export const MAX_COMMENT_BYTES = 60_000;

/** A case for each figure and check. */
export function diffSuites({ scenarios }: DiffResult): Suite[] {
  return scenarios.map((diff) => {
    const { name, file, verdict, changedInputs, sharedInputs = [], replay } = diff;
    const details = [...changedInputs.map((input) => `changed: ${input}`), ...(replay ? [`replay: ${replay}`] : [])];
    const cases = diff.figures.map((figure): TestCase => {
      const [, before, after, change] = cellsOf(figure);
      const message = `${figure.verdict}: ${before} before, ${after} after${change && ` (${change})`}`;
      const isWorse = figure.verdict === 'worse';
      return {
        name: figure.name,
        status: isWorse ? 'failed' : 'passed',
        file,
        line: figure.line,
        message,
        details: isWorse ? details : [],
      };
    });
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

/** For a pull request's comment: what moved in full, and the rest in a line. */
export function* diffSummary(result: DiffResult): Generator<string> {
  yield `## ${result.passed ? '✅' : '❌'} Weighbridge diff: ${tallyOf(result)}\n\n`;
  yield* sharingOf(result.scenarios).map(paragraph);
  const quiet = result.scenarios.filter(({ verdict, warnings }) => verdict === 'same' && warnings.length === 0);
  for (const diff of worstFirst(result.scenarios, (each) => each).filter((each) => !quiet.includes(each))) {
    yield `### ${isRegression(diff) ? '❌ ' : ''}${inline(diff.name)}: ${diff.verdict}\n\n${paragraph(scopeOf(diff))}`;
    if (diff.changedInputs.length > 0) yield codeBlock(diff.changedInputs);
    if (notableFigures(diff).length > 0) yield* table(HEADINGS, notableFigures(diff).map(cellsOf));
    for (const warning of diff.warnings) yield `⚠️ ${paragraph(warning)}`;
    if (isRegression(diff) && diff.replay) yield codeBlock([diff.replay]);
  }
  if (quiet.length > 0) yield `Same: ${quiet.map(({ name }) => inline(name)).join(', ')}\n\n`;
  yield paragraph(methodOf(result));
}
