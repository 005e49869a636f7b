import { dirname, relative, sep } from 'node:path';
import { aligned, isFigure } from '../blocks/terminal.ts';
import { printable } from '../text/printable.ts';
import type { Accuracy, BenchmarkRow, FitQuality, Prediction, RecordedFitQuality } from './result.ts';

const LOAD_HEADINGS = ['load', 'input', 'output'];

const signed = (percent: number) => `${percent < 0 ? '' : '+'}${percent.toFixed(1)}%`;
const describe = ({ meanGapErrorPercent, medianTtftErrorPercent }: Accuracy) =>
  `ITL ${meanGapErrorPercent.toFixed(1)}% (mean), TTFT ${medianTtftErrorPercent.toFixed(1)}% (median)`;

function loadCells({ pace, concurrency, promptTokens, outputTokens }: Omit<BenchmarkRow, 'line'>): string[] {
  return [pace ? `${Number(pace.perSecond.toPrecision(3))}/s` : concurrency, promptTokens, outputTokens].map(String);
}

/** ITL and then TTFT: as measured, as fitted, and the error of each prediction. */
function latencyCells({ gapMs, ttftMs }: Omit<BenchmarkRow, 'line'>, fitted: Prediction, ...others: Prediction[]) {
  return [
    ...[gapMs, fitted.gapMs].map((ms) => ms.toFixed(2)),
    ...[fitted, ...others].map(({ gapErrorPercent }) => signed(gapErrorPercent)),
    ...[ttftMs, fitted.ttftMs].map((ms) => ms.toFixed(0)),
    ...[fitted, ...others].map(({ ttftErrorPercent }) => signed(ttftErrorPercent)),
  ];
}

const latencyHeadings = (...errors: string[]) => ['ITL ms', 'TTFT ms'].flatMap((name) => [name, 'fitted', ...errors]);

function report(title: string, table: readonly string[], errors: readonly string[], notes: readonly string[]): string {
  const lines = [title, '', ...table, '', ...errors, ...notes.map((note) => `note: ${note}`)];
  return `${lines.map(printable).join('\n')}\n`;
}

/** How far the profile is from each row and from all, for a person. */
export function errorReport(file: string, columns: string, { rows, error, notes }: FitQuality): string {
  const hasFiles = new Set(rows.map((row) => row.file)).size > 1;
  let folder = dirname(rows[0]?.file ?? '');
  while (folder !== dirname(folder) && !rows.every((row) => row.file?.startsWith(folder + sep)))
    folder = dirname(folder);
  const headings = [hasFiles ? 'file' : 'line', ...LOAD_HEADINGS, ...latencyHeadings('error', 'left out')];
  const cells = rows.map((row) => [
    hasFiles ? relative(folder, row.file ?? '') : String(row.line),
    ...loadCells(row),
    ...latencyCells(row, row.fitted, row.heldOut),
  ]);
  return report(
    `${file}: ${rows.length} points, from the columns ${columns}`,
    aligned([headings, ...cells], { isRight: () => true }),
    [`Error on the fitted rows:  ${describe(error.fitted)}`, `Error on rows left out:    ${describe(error.heldOut)}`],
    notes,
  );
}

export function recordingReport(file: string, { backend, rows, error, notes }: RecordedFitQuality): string {
  const headings = ['pod', 'from', 'for', 'slow-down', ...LOAD_HEADINGS, ...latencyHeadings('error')];
  const cells = rows.map(({ pod, fromMs, untilMs, slowdown, ...row }) => [
    pod,
    ...[fromMs, untilMs - fromMs].map((ms) => `${Math.round(ms / 1000)}s`),
    slowdown === 1 ? '' : String(slowdown),
    ...loadCells(row),
    ...latencyCells(row, row.fitted),
  ]);
  return report(
    `${file}: the recorded metrics of ${backend}`,
    aligned([headings, ...cells], { isRight: isFigure }),
    [`Error at the recorded loads: ${describe(error.fitted)}`],
    notes,
  );
}
