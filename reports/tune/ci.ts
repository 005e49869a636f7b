import { countOf } from '../../platform/wording.ts';
import { note } from '../blocks/blocks.ts';
import { markdown, title } from '../blocks/markdown.ts';
import type { Suite, TestCase } from '../ci/suite.ts';
import { nameOf } from '../run/wording.ts';
import { adviceOf, candidatesTable, notesOf, objectiveNotes, sizingTable, verdictHeading } from './blocks.ts';
import type { TuningResult } from './result.ts';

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
    (message): TestCase => ({ ...outcome, name: 'warning', status: 'warning', message, details: undefined }),
  );
  return [
    { name, properties: { analyzer: nameOf(analyzer), environment, verdict }, cases: [outcome], warnings: warned },
  ];
}

/** The recommendation, what was tested, and a row for each candidate. */
export function* tuningSummary(result: TuningResult): Generator<string> {
  const { analyzer, environment, seeds, confidencePercent, recommendation } = result;
  const [verdict] = verdictHeading(result);
  const confidence = seeds > 1 ? `, and ± is ${confidencePercent}% confidence` : '';
  yield title(recommendation.verdict !== 'none-meets-objective', `Weighbridge tune: ${verdict.toLowerCase()}`);
  yield* markdown([
    adviceOf(result),
    note(`Tested on ${environment} with ${nameOf(analyzer)}. Figures are over ${countOf(seeds, 'seed')}${confidence}.`),
    objectiveNotes(result),
    candidatesTable(result),
    sizingTable(result),
    notesOf(result),
  ]);
}
