import { dirname, relative, sep } from 'node:path';
import { aligned, isFigure } from '../blocks/terminal.ts';
import { printable } from '../text/printable.ts';
import type { Accuracy, BenchmarkRow, FitQuality, RecordedFitQuality } from './result.ts';

const HEADINGS = [
  'line',
  'load',
  'input',
  'output',
  'ITL ms',
  'fitted',
  'error',
  'left out',
  'TTFT ms',
  'fitted',
  'error',
  'left out',
];

const signed = (percent: number) => `${percent < 0 ? '' : '+'}${percent.toFixed(1)}%`;
const loadOf = ({ pace, concurrency }: Pick<BenchmarkRow, 'pace' | 'concurrency'>) =>
  pace ? `${Number(pace.perSecond.toPrecision(3))}/s` : concurrency;
const describe = ({ meanGapErrorPercent, medianTtftErrorPercent }: Accuracy) =>
  `ITL ${meanGapErrorPercent.toFixed(1)}% (mean), TTFT ${medianTtftErrorPercent.toFixed(1)}% (median)`;

/** How far the profile is from each row and from all, for a person. */
export function errorReport(file: string, columns: string, { rows, error, notes }: FitQuality): string {
  const hasFiles = new Set(rows.map((row) => row.file)).size > 1;
  let folder = dirname(rows[0]?.file ?? '');
  while (folder !== dirname(folder) && !rows.every((row) => row.file?.startsWith(folder + sep)))
    folder = dirname(folder);
  const cells = [
    hasFiles ? ['file', ...HEADINGS.slice(1)] : HEADINGS,
    ...rows.map(({ line, promptTokens, outputTokens, gapMs, ttftMs, fitted, heldOut, ...row }) => [
      hasFiles ? relative(folder, row.file ?? '') : String(line),
      ...[loadOf(row), promptTokens, outputTokens].map(String),
      ...[gapMs, fitted.gapMs].map((ms) => ms.toFixed(2)),
      ...[fitted.gapErrorPercent, heldOut.gapErrorPercent].map(signed),
      ...[ttftMs, fitted.ttftMs].map((ms) => ms.toFixed(0)),
      ...[fitted.ttftErrorPercent, heldOut.ttftErrorPercent].map(signed),
    ]),
  ];
  const lines = [
    `${file}: ${rows.length} points, from the columns ${columns}`,
    '',
    ...aligned(cells, { isRight: () => true }),
    '',
    `Error on the fitted rows:  ${describe(error.fitted)}`,
    `Error on rows left out:    ${describe(error.heldOut)}`,
    ...notes.map((note) => `note: ${note}`),
  ];
  return `${lines.map(printable).join('\n')}\n`;
}

const RECORDED_HEADINGS = ['pod', 'from', 'for', 'slow-down', ...HEADINGS.slice(1).filter((one) => one !== 'left out')];

export function recordingReport(file: string, { backend, rows, error, notes }: RecordedFitQuality): string {
  const cells = rows.map(({ pod, fromMs, untilMs, slowdown, gapMs, ttftMs, fitted, ...row }) => [
    pod,
    ...[fromMs, untilMs - fromMs].map((ms) => `${Math.round(ms / 1000)}s`),
    ...[slowdown === 1 ? '' : slowdown, loadOf(row), row.promptTokens, row.outputTokens].map(String),
    ...[gapMs.toFixed(2), fitted.gapMs.toFixed(2), signed(fitted.gapErrorPercent)],
    ...[ttftMs.toFixed(0), fitted.ttftMs.toFixed(0), signed(fitted.ttftErrorPercent)],
  ]);
  const lines = [
    `${file}: the recorded metrics of ${backend}`,
    '',
    ...aligned([RECORDED_HEADINGS, ...cells], { isRight: isFigure }),
    '',
    `Error at the recorded loads: ${describe(error.fitted)}`,
    ...notes.map((note) => `note: ${note}`),
  ];
  return `${lines.map(printable).join('\n')}\n`;
}
