import { countOf } from '../../platform/wording.ts';
import { note } from '../blocks/blocks.ts';
import { aligned, andMore, indented, paints, type Style, terminalLines } from '../blocks/terminal.ts';
import { printable } from '../text/printable.ts';
import {
  answersOf,
  closingNotes,
  describeSplit,
  describeVersion,
  gapList,
  historyTable,
  NOT_CHECKED,
  originOf,
  shownVersions,
  splitTable,
  titleOf,
} from './blocks.ts';
import type { Finding, InspectedRoute, InspectResult } from './result.ts';

const MAX_ROWS = 24;
/** With more rules than this, one that has nothing wrong takes a line. */
const MAX_IN_FULL = 12;
const MAX_ANNOTATION_CHARACTERS = 400;
const LABELS = { error: ['error  ', 'bad'], warning: ['warning', 'warn'], info: ['note   ', 'info'] } as const;

/** The report for people, in pieces. */
export function* inspectionReport(result: InspectResult, options: { color: boolean; verbose: boolean }) {
  const style = { color: options.color, maxRows: options.verbose ? undefined : MAX_ROWS };
  const { strong, bad, warn, good } = paints(style);
  const { routes, findings, gaps, counts } = result;
  yield* routeReports(routes, style);
  if (findings.length > 0) yield section(strong('Other findings'), [findingLines(findings, style)]);
  if (gaps.length > 0) yield section(strong(NOT_CHECKED), [terminalLines(gapList(gaps), style)]);
  const notes = terminalLines(closingNotes(result), style);
  if (notes.length > 0) yield `${notes.join('\n')}\n\n`;

  const firstRules = routes.filter(({ rule }) => rule === 0);
  const bare = firstRules.filter(({ kind }) => kind === null).length;
  const subjects = [
    ...(bare === 0 || bare < firstRules.length ? [countOf(firstRules.length - bare, 'route')] : []),
    ...(bare > 0 ? [countOf(bare, 'annotation')] : []),
  ];
  const paint = counts.error > 0 ? bad : counts.warning > 0 ? warn : good;
  const tally = `${subjects.join(' and ')}: ${countOf(counts.error, 'error')}, ${countOf(counts.warning, 'warning')}`;
  yield `${strong(paint(tally))}\n`;
}

function* routeReports(routes: readonly InspectedRoute[], style: Style): Generator<string> {
  const { strong, quiet } = paints(style);
  const isCompact = routes.length > MAX_IN_FULL && style.maxRows;
  const lines: string[] = [];
  const sections: string[] = [];
  for (const [index, route] of routes.entries()) {
    const { rule, history, findings, gaps } = route;
    const title = printable(titleOf(route, routes[index + 1]));
    if (isCompact && history.length === 0 && findings.every(({ severity }) => severity === 'info')) {
      const remarks = [...new Set(findings.map(({ code }) => code)), ...(gaps[0] ? ['partly checked'] : [])];
      lines.push(`${title}  ${printable(describeSplit(route))}  ${quiet(remarks.join(', '))}`.trimEnd());
      continue;
    }
    const shown = shownVersions(history, style.maxRows ? undefined : Infinity);
    const versions = history.map((version, at) => shown.includes(at) && note(describeVersion(version, at), 'quiet'));
    sections.push(
      section(`${strong(title)}  ${quiet(printable(originOf(route)))}`, [
        terminalLines(splitTable(route), style),
        answerLines(route, style),
        terminalLines(rule === 0 && [historyTable(history, shown), versions], style),
        findingLines(findings, style),
        terminalLines(gaps.length > 0 && [note('To learn more:', 'quiet'), gapList(gaps)], style),
      ]),
    );
  }
  // What needs attention comes last, where the eye is when the output stops.
  if (lines.length > 0)
    yield section(`${strong('No error or warning')}  ${quiet('--verbose shows these in full')}`, [lines]);
  yield* sections;
}

function section(title: string, parts: readonly (readonly string[])[]): string {
  const paragraphs = parts.filter((lines) => lines.length > 0).map((lines) => `${indented(lines).join('\n')}\n`);
  return `${title}\n${paragraphs.join('\n')}\n`;
}

function findingLines(findings: readonly (Finding & { subject?: string })[], style: Style): string[] {
  const { maxRows = Infinity } = style;
  const paint = paints(style);
  const counts = new Map<string, number>();
  const lines = findings.flatMap(({ code, severity, message, subject }) => {
    counts.set(code, (counts.get(code) ?? 0) + 1);
    if ((counts.get(code) ?? 0) > maxRows) return [];
    const [label, tone] = LABELS[severity];
    return `${paint[tone](label)} ${printable(subject ? `${subject}: ${message}` : message)} ${paint.quiet(`[${code}]`)}`;
  });
  const hidden = [...counts].filter(([, count]) => count > maxRows);
  return [...lines, ...hidden.map(([code, count]) => paint.quiet(`${code}: ${andMore(count - maxRows)}`))];
}

function answerLines(route: InspectedRoute, style: Style): string[] {
  const { annotation, findings } = route;
  if (annotation === null) return [];
  const { strong, quiet, warn } = paints(style);
  const painted = answersOf(route).map(([question, answer, why]) => {
    const paint = answer === 'undetermined' ? warn : strong;
    return [quiet(question), `${paint(answer)} `, printable(why)];
  });
  const lines = aligned(painted, { gap: ' ' });
  const isWhole = !style.maxRows || annotation.length <= MAX_ANNOTATION_CHARACTERS;
  const raw = printable(isWhole ? annotation : `${annotation.slice(0, MAX_ANNOTATION_CHARACTERS)}…`);
  return findings.some(({ code }) => code.startsWith('bad-')) ? [...lines, `${quiet('raw    ')} ${raw}`] : lines;
}
