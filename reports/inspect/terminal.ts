import picocolors from 'picocolors';
import { countOf } from '../../platform/wording.ts';
import { table } from '../text/columns.ts';
import { printable } from '../text/printable.ts';
import type { Finding, Gap, InspectedRoute, InspectResult } from './result.ts';
import { andMore, historyTable, type Style, splitTable } from './tables.ts';
import { closingNotes, describeSplit, NOT_CHECKED, titleOf } from './wording.ts';

const MAX_ROWS = 24;
/** With more rules than this, one that has nothing wrong takes a line. */
const MAX_IN_FULL = 12;
const MAX_ANNOTATION_CHARACTERS = 400;
const LABELS = { error: ['error  ', 'red'], warning: ['warning', 'yellow'], info: ['note   ', 'cyan'] } as const;

function section(title: string, parts: readonly (readonly string[])[]): string {
  const paragraphs = parts
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map((line) => `  ${line}\n`).join(''));
  return `${title}\n${paragraphs.join('\n')}\n`;
}

function findingLines(findings: readonly (Finding & { subject?: string })[], { colors, maxRows }: Style): string[] {
  const counts = new Map<string, number>();
  const lines = findings.flatMap(({ code, severity, message, subject }) => {
    counts.set(code, (counts.get(code) ?? 0) + 1);
    if ((counts.get(code) ?? 0) > maxRows) return [];
    const [label, color] = LABELS[severity];
    return `${colors[color](label)} ${printable(subject ? `${subject}: ${message}` : message)} ${colors.dim(`[${code}]`)}`;
  });
  const hidden = [...counts].filter(([, count]) => count > maxRows);
  return [...lines, ...hidden.map(([code, count]) => colors.dim(`${code}: ${andMore(count - maxRows)}`))];
}

function gapLines(gaps: readonly Gap[], { colors, maxRows }: Style): string[] {
  const lines = gaps
    .slice(0, maxRows)
    .flatMap(({ message, command }) => [printable(message), `  ${colors.cyan(printable(command))}`]);
  return gaps.length > maxRows ? [...lines, colors.dim(andMore(gaps.length - maxRows))] : lines;
}

function answerLines({ annotation, keys, scope, numberTypes, evidence, findings }: InspectedRoute, style: Style) {
  if (annotation === null) return [];
  const { bold, dim, yellow } = style.colors;
  const answers = [
    ['keys', keys, evidence.keys],
    ['scope', scope, evidence.scope],
    ['numbers', numberTypes.join(', ') || 'undetermined', evidence.numberTypes],
  ] as const;
  const painted = answers.map(([question, answer, why]) => {
    const paint = answer === 'undetermined' ? yellow : bold;
    return [dim(question), `${paint(answer)} `, printable(why)];
  });
  const lines = table(painted, { gap: ' ' });
  const isWhole = !Number.isFinite(style.maxRows) || annotation.length <= MAX_ANNOTATION_CHARACTERS;
  const raw = printable(isWhole ? annotation : `${annotation.slice(0, MAX_ANNOTATION_CHARACTERS)}…`);
  return findings.some(({ code }) => code.startsWith('bad-')) ? [...lines, `${dim('raw    ')} ${raw}`] : lines;
}

function* routeReports(routes: readonly InspectedRoute[], style: Style): Generator<string> {
  const { bold, dim } = style.colors;
  const isCompact = routes.length > MAX_IN_FULL && Number.isFinite(style.maxRows);
  const lines: string[] = [];
  const sections: string[] = [];
  for (const [index, route] of routes.entries()) {
    const { rule, source, analyzers } = route;
    const title = printable(titleOf(route, routes[index + 1]));
    if (isCompact && route.history.length === 0 && route.findings.every(({ severity }) => severity === 'info')) {
      const remarks = [
        ...new Set(route.findings.map(({ code }) => code)),
        ...(route.gaps[0] ? ['partly checked'] : []),
      ];
      lines.push(`${title}  ${printable(describeSplit(route))}  ${dim(remarks.join(', '))}`.trimEnd());
      continue;
    }
    const origin = [source, ...analyzers.map((analyzer) => `analyzer ${analyzer}`)].join(', ');
    sections.push(
      section(`${bold(title)}  ${dim(printable(origin))}`, [
        splitTable(route, style),
        answerLines(route, style),
        rule === 0 ? historyTable(route, style) : [],
        findingLines(route.findings, style),
        route.gaps.length > 0 ? [dim('To learn more:'), ...gapLines(route.gaps, style)] : [],
      ]),
    );
  }
  // What needs attention comes last, where the eye is when the output stops.
  if (lines.length > 0)
    yield section(`${bold('No error or warning')}  ${dim('--verbose shows these in full')}`, [lines]);
  yield* sections;
}

/** The report for people, in pieces. */
export function* inspectionReport(result: InspectResult, options: { color: boolean; verbose: boolean }) {
  const style = { colors: picocolors.createColors(options.color), maxRows: options.verbose ? Infinity : MAX_ROWS };
  const { bold, dim, red, yellow, green } = style.colors;
  const { routes, findings, gaps, counts } = result;
  yield* routeReports(routes, style);
  if (findings.length > 0) yield section(bold('Other findings'), [findingLines(findings, style)]);
  if (gaps.length > 0) yield section(bold(NOT_CHECKED), [gapLines(gaps, style)]);
  const notes = closingNotes(result);
  const shown = notes.length > style.maxRows ? [...notes.slice(0, MAX_ROWS), andMore(notes.length - MAX_ROWS)] : notes;
  if (shown.length > 0) yield `${shown.map((line) => dim(printable(line))).join('\n')}\n\n`;

  const firstRules = routes.filter(({ rule }) => rule === 0);
  const bare = firstRules.filter(({ kind }) => kind === null).length;
  const subjects = [
    ...(bare === 0 || bare < firstRules.length ? [countOf(firstRules.length - bare, 'route')] : []),
    ...(bare > 0 ? [countOf(bare, 'annotation')] : []),
  ];
  const paint = counts.error > 0 ? red : counts.warning > 0 ? yellow : green;
  const tally = `${subjects.join(' and ')}: ${countOf(counts.error, 'error')}, ${countOf(counts.warning, 'warning')}`;
  yield `${bold(paint(tally))}\n`;
}
