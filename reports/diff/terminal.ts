import picocolors from 'picocolors';
import { columns } from '../text/columns.ts';
import { printable } from '../text/printable.ts';
import { type DiffResult, isRegression, type ScenarioDiff } from './result.ts';
import { cellsOf, HEADINGS, methodOf, notableFigures, scopeOf, sharingOf, tallyOf } from './wording.ts';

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
    ...diff.warnings.map((warning) => `${yellow('warning')}: ${printable(warning)}`),
    ...(isRegression(diff) && diff.replay ? [`replay: ${printable(diff.replay)}`] : []),
  ];
  const heading = `${bold(tone(diff.verdict.toUpperCase()))} ${bold(printable(diff.name))}  ${dim(scopeOf(diff))}`;
  return `${[heading, ...details.map((line) => `  ${line}`)].join('\n')}\n`;
}

export const diffEnding = (result: DiffResult) =>
  `\n${[methodOf(result), ...sharingOf(result.scenarios), tallyOf(result)].map((line) => printable(line)).join('\n')}\n`;
