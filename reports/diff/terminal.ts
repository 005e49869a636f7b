import picocolors from 'picocolors';
import { columns, table } from '../text/columns.ts';
import { printable } from '../text/printable.ts';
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
} from './wording.ts';

/** One scenario: a line, and under it what changed. With `verbose`, also the figures that did not. */
export function diffLines(diff: ScenarioDiff, { color = false, verbose = false }): string {
  const { bold, dim, red, green, yellow } = picocolors.createColors(color);
  const tone = isRegression(diff) ? red : diff.verdict === 'better' ? green : String;
  const paints = { worse: red, better: green, unclear: yellow, same: String };
  const rows = (verbose ? diff.figures : notableFigures(diff)).map((figure) => ({
    cells: cellsOf(figure),
    paint: paints[figure.verdict],
  }));
  const details = [
    ...diff.changedInputs.map((input) => dim(`changed: ${printable(input)}`)),
    ...(rows.length > 0 ? columns([{ cells: HEADINGS, paint: dim }, ...rows]) : []),
    ...doubtsOf(diff).map((doubt) => yellow(printable(doubt))),
    ...diff.warnings.map((warning) => `${yellow('warning')}: ${printable(warning)}`),
    ...(isRegression(diff) && diff.replay ? [`replay: ${printable(diff.replay)}`] : []),
  ];
  const heading = `${bold(tone(diff.verdict.toUpperCase()))} ${bold(printable(diff.name))}  ${dim(scopeOf(diff))}`;
  return `${[heading, ...details.map((line) => `  ${line}`)].join('\n')}\n`;
}

/** A terminal is read from its end, so that is where the overview goes. What would make it too wide is just above. */
export function diffEnding(result: DiffResult): string {
  const rows = overviewOf(result).map(overviewCells);
  const overview = table(
    [OVERVIEW_HEADINGS, ...rows].map((cells) => cells.toSpliced(3, 1).map((cell) => printable(cell))),
  );
  const summary = [methodOf(result), ...sharingOf(result.scenarios), tallyOf(result)].map((line) => printable(line));
  return `\n${[...(rows.length > 1 ? [...overview, ''] : []), ...summary].join('\n')}\n`;
}
