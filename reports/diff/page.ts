import { countOf } from '../../platform/wording.ts';
import { type Content, html } from '../html/markup.ts';
import { page } from '../html/page.ts';
import { badge, charts, command, entry, folded, row, section, table } from '../html/parts.ts';
import { runTimeline } from '../run/page-timeline.ts';
import { type DiffDetail, type DiffResult, type FigureDiff, isRegression } from './result.ts';
import {
  cellsOf,
  doubtsOf,
  HEADINGS,
  methodOf,
  notableFigures,
  OVERVIEW_HEADINGS,
  overviewOf,
  scopeOf,
  sharingOf,
  tallyOf,
  worstFirst,
} from './wording.ts';

const MAX_OPEN = 3;
const MIXED = ' Mixed means that some figures got worse and others better.';
const TONES = {
  worse: 'bad',
  mixed: 'bad',
  better: 'good',
  unclear: 'warn',
  same: 'plain',
  added: 'plain',
  removed: 'plain',
  'no load': 'plain',
} as const;

const figuresTable = (figures: readonly FigureDiff[]) =>
  figures.length > 0 &&
  table(
    HEADINGS.slice(0, -1),
    figures.map((figure) => {
      const [name, ...values] = cellsOf(figure);
      const outcome = values.pop() ?? '';
      // Beside the name, where a narrow screen cannot scroll it out of sight.
      return row([html`${badge(TONES[figure.verdict], outcome)} ${name}`, ...values]);
    }),
  );

function scenario({ diff, overlay }: DiffDetail, index: number, all: readonly DiffDetail[]): Content {
  const { name, verdict, changedInputs, warnings, figures, replay } = diff;
  const summary = html`${badge(TONES[verdict], verdict)}<b>${name}</b><span class="gist">${changedInputs[0]}</span>
    <span class="quiet">${scopeOf(diff)}</span>`;
  return entry(`diff-${index + 1}`, all.length <= MAX_OPEN || (index < MAX_OPEN && isRegression(diff)), summary, [
    changedInputs.length > 0 && html`<h4>What changed</h4><pre>${changedInputs.join('\n')}</pre>`,
    sharingOf([diff]).map((sentence) => html`<p>${sentence}</p>`),
    doubtsOf(diff).map((doubt) => html`<p>${badge('warn', 'unclear')} ${doubt}</p>`),
    warnings.map((warning) => html`<p>${badge('warn', 'warning')} ${warning}</p>`),
    figuresTable(notableFigures(diff)),
    figures.length > 0 && folded('All figures and checks', figuresTable(figures)),
    overlay?.series && [
      html`<p class="quiet">Seed ${overlay.result.seed}. Solid lines are after the change, and dashed lines before it.</p>`,
      charts(runTimeline(overlay, overlay.series)),
    ],
    replay && command(replay),
  ]);
}

/** The report of `diff`: each scenario, the worst first, with both versions on the same charts. */
export function diffPage(result: DiffResult, details: readonly DiffDetail[]): Iterable<string> {
  const heading = {
    command: 'diff',
    tone: result.passed ? 'good' : 'bad',
    verdict: `${countOf(details.length, 'scenario')} compared: ${tallyOf(result)}`,
    scope: [methodOf(result), result.scenarios.some(({ verdict }) => verdict === 'mixed') && MIXED],
  } as const;
  const rows = overviewOf(result).map(({ diff, route, verdict, gist, input }) =>
    row([html`${badge(TONES[verdict], verdict)} ${diff.name}`, route, gist, input], 'stacked'),
  );
  return page(heading, [
    section('Overview', table(OVERVIEW_HEADINGS.toSpliced(2, 1), rows, 'prose')),
    section('Scenarios', worstFirst(details, ({ diff }) => diff).map(scenario)),
  ]);
}
