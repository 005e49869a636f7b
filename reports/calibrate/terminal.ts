import { table } from '../text/columns.ts';
import { printable } from '../text/printable.ts';
import type { Accuracy, FitQuality } from './result.ts';

const HEADINGS = [
  ...['line', 'clients', 'input', 'output'],
  ...['gap ms', 'fitted', 'error', 'left out'],
  ...['TTFT ms', 'fitted', 'error', 'left out'],
];

const signed = (percent: number) => `${percent < 0 ? '' : '+'}${percent.toFixed(1)}%`;
const describe = ({ meanGapErrorPercent, medianTtftErrorPercent }: Accuracy) =>
  `token gap ${meanGapErrorPercent.toFixed(1)}% (mean), time to first token ${medianTtftErrorPercent.toFixed(1)}% (median)`;

/** How far the profile is from each row and from all, for a person. */
export function errorReport(file: string, columns: string, { rows, error, notes }: FitQuality): string {
  const cells = [
    HEADINGS,
    ...rows.map(({ line, concurrency, promptTokens, outputTokens, gapMs, ttftMs, fitted, heldOut }) => [
      ...[line, concurrency, promptTokens, outputTokens].map(String),
      ...[gapMs, fitted.gapMs].map((ms) => ms.toFixed(2)),
      ...[fitted.gapErrorPercent, heldOut.gapErrorPercent].map(signed),
      ...[ttftMs, fitted.ttftMs].map((ms) => ms.toFixed(0)),
      ...[fitted.ttftErrorPercent, heldOut.ttftErrorPercent].map(signed),
    ]),
  ];
  const lines = [
    `${file}: ${rows.length} points, from the columns ${columns}`,
    '',
    ...table(cells, { align: HEADINGS.map(() => 'r') }),
    '',
    `Error on the fitted rows:  ${describe(error.fitted)}`,
    `Error on rows left out:    ${describe(error.heldOut)}`,
    ...notes.map((note) => `note: ${note}`),
  ];
  return `${lines.map(printable).join('\n')}\n`;
}
