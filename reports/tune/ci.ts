import { countOf } from '../../platform/wording.ts';
import { codeBlock, inline, paragraph, table } from '../ci/markdown.ts';
import type { Suite, TestCase } from '../ci/suite.ts';
import { nameOf } from '../run/wording.ts';
import type { TuningResult } from './result.ts';
import { HEADINGS, inOrder, objectiveLine, rowOf, SIZING_HEADINGS, sizingRows, verdictHeading } from './table.ts';

/** One case, since a candidate that loses is no failure. */
export function tuningSuites({ analyzer, environment, scenarios, recommendation, warnings }: TuningResult): Suite[] {
  const { verdict, text, commands } = recommendation;
  const [message = verdict, ...more] = text;
  const outcome: TestCase = {
    name: 'a candidate meets the objective',
    status: verdict === 'none-meets-objective' ? 'failed' : 'passed',
    file: scenarios[0]?.file,
    message,
    details: [...more, ...commands],
  };
  const name = `tune ${scenarios.map((scenario) => scenario.name).join(', ')}`;
  const warned = warnings.map(
    (message): TestCase => ({ ...outcome, name: 'warning', status: 'warning', message, details: [] }),
  );
  return [
    { name, properties: { analyzer: nameOf(analyzer), environment, verdict }, cases: [outcome], warnings: warned },
  ];
}

/** The recommendation, what was tested, and a row for each candidate. */
export function* tuningSummary(result: TuningResult): Generator<string> {
  const { analyzer, environment, seeds, confidencePercent, scenarios, notes, reference } = result;
  const { verdict, text, commands } = result.recommendation;
  yield `## ${verdict === 'none-meets-objective' ? '❌' : '✅'} Weighbridge tune: ${verdictHeading(result)[0].toLowerCase()}\n\n`;
  yield* text.map(paragraph);
  for (const command of commands) yield codeBlock([command]);
  const confidence = seeds > 1 ? `, and ± is ${confidencePercent}% confidence` : '';
  yield paragraph(
    `Tested on ${environment} with ${nameOf(analyzer)}. Figures are over ${countOf(seeds, 'seed')}${confidence}.`,
  );
  for (const scenario of scenarios) yield `${inline(scenario.name)}: ${paragraph(objectiveLine(scenario))}`;
  const rows = inOrder(result).map((candidate) => {
    const { cells, remark } = rowOf(candidate, reference);
    const remarks = [remark, candidate.availableInF5 ? '' : "not in F5's product"];
    return [candidate.id, ...cells.slice(1), remarks.filter(Boolean).join('; ')];
  });
  yield* table([...HEADINGS, 'remarks'], rows);
  if (result.sizing) yield* table(SIZING_HEADINGS, sizingRows(result));
  for (const note of notes) yield `${result.warnings.includes(note) ? 'Warning' : 'Note'}: ${paragraph(note)}`;
}
