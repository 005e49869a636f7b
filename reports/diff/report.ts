import { countOf } from '../../platform/wording.ts';
import { command, note, withColumns } from '../blocks/blocks.ts';
import { htmlOf } from '../blocks/html.ts';
import { inline, markdown, title } from '../blocks/markdown.ts';
import { indented, paints, terminalLines } from '../blocks/terminal.ts';
import type { Suite, TestCase } from '../ci/suite.ts';
import { type Content, html } from '../html/markup.ts';
import { page } from '../html/page.ts';
import { badge, charts, entry, folded, section } from '../html/parts.ts';
import { runTimeline } from '../run/page-timeline.ts';
import { printable } from '../text/printable.ts';
import {
  cellsOf,
  figuresTable,
  findingsOf,
  methodOf,
  notableFigures,
  overviewTable,
  scopeOf,
  sharingNotes,
  TONES,
  tallyOf,
  worstFirst,
} from './blocks.ts';
import { type DiffDetail, type DiffResult, isRegression, type ScenarioDiff } from './result.ts';

/** GitHub refuses a comment of over 65,536 characters. */
export const MAX_COMMENT_BYTES = 60_000;
const MAX_OPEN = 3;
const MIXED = ' Mixed means that some figures got worse and others better.';

const replayOf = ({ replay }: ScenarioDiff) => replay !== undefined && command(replay, 'replay');

/** One scenario: a line, and under it what changed. With `verbose`, also the figures that did not. */
export function diffLines(diff: ScenarioDiff, { color = false, verbose = false }): string {
  const { strong, quiet, [isRegression(diff) ? 'bad' : TONES[diff.verdict]]: paint } = paints({ color });
  const heading = `${strong(paint(diff.verdict.toUpperCase()))} ${strong(printable(diff.name))}  ${quiet(scopeOf(diff))}`;
  const details = [findingsOf(diff, verbose), isRegression(diff) && replayOf(diff)];
  return `${[heading, ...indented(terminalLines(details, { color }))].join('\n')}\n`;
}

/** A terminal is read from its end, so that is where the overview goes. What would make it too wide is just above. */
export function diffEnding(result: DiffResult): string {
  const overview = withColumns(overviewTable(result), (heading) => heading !== 'what moved');
  const summary = terminalLines([note(methodOf(result)), sharingNotes(result.scenarios), note(tallyOf(result))]);
  return `\n${[...(overview.rows.length > 1 ? [...terminalLines(overview), ''] : []), ...summary].join('\n')}\n`;
}

/** For a pull request's comment: a table of it all, and then what moved in full. */
export function* diffSummary(result: DiffResult): Generator<string> {
  yield title(result.passed, `Weighbridge diff: ${tallyOf(result)}`);
  yield* markdown([overviewTable(result), sharingNotes(result.scenarios)]);
  for (const diff of worstFirst(result.scenarios, (each) => each)) {
    if (!isRegression(diff) && notableFigures(diff.figures).length + diff.warnings.length === 0) continue;
    yield `### ${isRegression(diff) ? '❌ ' : ''}${inline(diff.name)}: ${diff.verdict}\n\n`;
    yield* markdown([note(scopeOf(diff)), findingsOf(diff), isRegression(diff) && replayOf(diff)]);
  }
  yield* markdown(note(methodOf(result)));
}

/** Each scenario, the worst first, with both versions on the same charts. */
export function diffPage(result: DiffResult, details: readonly DiffDetail[]): Iterable<string> {
  const heading = {
    command: 'diff',
    tone: result.passed ? 'good' : 'bad',
    verdict: `${countOf(details.length, 'scenario')} compared: ${tallyOf(result)}`,
    scope: [methodOf(result), result.scenarios.some(({ verdict }) => verdict === 'mixed') && MIXED],
  } as const;
  return page(heading, [
    section('Overview', htmlOf(overviewTable(result))),
    section('Scenarios', worstFirst(details, ({ diff }) => diff).map(scenarioEntry)),
  ]);
}

function scenarioEntry({ diff, overlay }: DiffDetail, index: number, all: readonly DiffDetail[]): Content {
  const { name, verdict, changedInputs, figures } = diff;
  const summary = html`${badge(TONES[verdict], verdict)}<b>${name}</b><span class="gist">${changedInputs[0]}</span>
    <span class="quiet">${scopeOf(diff)}</span>`;
  return entry(`diff-${index + 1}`, all.length <= MAX_OPEN || (index < MAX_OPEN && isRegression(diff)), summary, [
    htmlOf([findingsOf(diff), sharingNotes([diff])]),
    figures.length > 0 && folded('All figures and checks', htmlOf(figuresTable(figures))),
    overlay?.series && [
      html`<p class="quiet">Seed ${overlay.result.seed}. Solid lines are after the change, and dashed lines before it.</p>`,
      charts(runTimeline(overlay, overlay.series)),
    ],
    htmlOf(replayOf(diff)),
  ]);
}

/** A case for each figure and check. */
export function diffSuites({ scenarios }: DiffResult): Suite[] {
  return scenarios.map((diff) => {
    const { name, file, verdict, changedInputs, sharedInputs = [], replay } = diff;
    const details = [...changedInputs.map((input) => `changed: ${input}`), ...(replay ? [`replay: ${replay}`] : [])];
    const cases = diff.figures.map((figure): TestCase => {
      const [name = '', before, after, change, outcome] = cellsOf(figure);
      const message = `${outcome}: ${before} before, ${after} after${change && ` (${change})`}`;
      const fails = figure.verdict === 'worse' || (figure.verdict === 'unclear' && verdict === 'unclear');
      return { name, status: fails ? 'failed' : 'passed', file, line: figure.line, message, ...(fails && { details }) };
    });
    for (const { subject, message } of diff.unsimulated ?? [])
      cases.push({ name: `simulated: ${subject}`, status: 'failed', file, message, details });
    if (cases.length === 0)
      cases.push({ name: 'both versions exist', status: 'skipped', file, message: `it was ${verdict}` });
    const shared = sharedInputs.length > 0 && { shared: sharedInputs.join(', ') };
    return {
      name,
      properties: { verdict, seeds: String(diff.seeds), ...shared },
      cases,
      warnings: diff.warnings.map((message) => ({ name: 'warning', status: 'warning', file, message })),
    };
  });
}
