import { countOf } from '../../platform/wording.ts';
import { isFailure, placeOf, type Suite, troublesIn } from '../ci/suite.ts';
import { escapeControls } from '../text/printable.ts';
import { type Blocks, flattened, type Row, type Table } from './blocks.ts';

/** GitHub drops a step's summary that is over 1 MiB. The rest is left for what else the step writes. */
const MAX_BYTES = 1_000_000;
const MAX_LINE_CHARACTERS = 2000;
const MAX_LINES_IN_BLOCK = 30;
const MAX_CASES_IN_FULL = 50;

/** Words and figures that no dialect turns into markup, a link, a mention or an emoji. */
const PLAIN = /^(?![\d\s]*[.)](?: |$))[\p{L}\p{N}](?:[\p{L}\p{N} ,.;%±/()'=+-]|:(?= ))*$/u;

const clipped = (text: string) =>
  escapeControls(text.length > MAX_LINE_CHARACTERS ? `${text.slice(0, MAX_LINE_CHARACTERS)}…` : text);

/** A row of backticks that is longer than any in the text. */
function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), least));
}

/** Any text, to be shown as it is. What is not plain becomes code, since GitHub makes links even of escaped text. */
export function inline(text: string): string {
  const line = clipped(text).trim();
  if (line === '' || (PLAIN.test(line) && !/www\./i.test(line))) return line;
  const fence = fenceFor(line, 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

export const title = (passed: boolean, words: string) => `## ${passed ? '✅' : '❌'} ${words}\n\n`;

/** In pieces, each of which is whole. */
export function* markdown(blocks: Blocks): Generator<string> {
  for (const block of flattened(blocks)) {
    if (block.kind === 'table') yield* tableLines(block);
    else if (block.kind === 'list') yield* markdown(block.notes);
    else if (block.kind === 'listing') yield codeBlock(block.lines);
    else if (block.kind === 'command') yield codeBlock([block.text]);
    else {
      const { text, tone, label, command } = block;
      const start = tone === 'warn' ? '⚠️ ' : label ? `${inline(label)}: ` : '';
      yield `${start}${inline(text)}\n\n${command ? codeBlock([command]) : ''}`;
    }
  }
}

/** The last line always stays, because that is where a cause or a command is. */
function codeBlock(lines: readonly string[]): string {
  const isShort = lines.length <= MAX_LINES_IN_BLOCK;
  const shown = isShort ? lines : [...lines.slice(0, MAX_LINES_IN_BLOCK - 2), '…', ...lines.slice(-1)];
  const text = shown.map(clipped).join('\n');
  const fence = fenceFor(text, 3);
  return `${fence}text\n${text}\n${fence}\n\n`;
}

function* tableLines({ headings, rows }: Table): Generator<string> {
  const all = rows.flatMap((row) => [row, ...(row.children ?? [])]);
  const hasRemarks = all.some(({ remark }) => remark);
  const line = ({ cells, remark = '' }: Row) => {
    const texts = [...headings.map((_, column) => cells[column] ?? ''), ...(hasRemarks ? [remark] : [])];
    return `| ${texts.map((text) => inline(text).replaceAll('|', '\\|')).join(' | ')} |\n`;
  };
  yield `${line({ cells: headings, remark: 'remarks' })}|${'---|'.repeat(headings.length + Number(hasRemarks))}\n`;
  for (const row of all) yield line(row);
  yield '\n';
}

/** Failures first, then warnings. */
export function* troubles(suites: readonly Suite[]): Generator<string> {
  const cases = troublesIn(suites).flat();
  for (const each of cases.slice(0, MAX_CASES_IN_FULL)) {
    const { suite, name, message, details = [] } = each;
    yield `### ${isFailure(each) ? '❌' : '⚠️'} ${inline(suite)}: ${inline(name)}\n\n`;
    yield codeBlock([placeOf(each), message, ...details].filter(Boolean));
  }
  if (cases.length > MAX_CASES_IN_FULL) {
    yield `And ${countOf(cases.length - MAX_CASES_IN_FULL, 'other')}, which \`junit.xml\` lists.\n\n`;
  }
}

/** As many whole pieces as a job summary can hold. */
export function* withinLimit(pieces: Iterable<string>, maxBytes = MAX_BYTES): Generator<string> {
  let bytes = 0;
  for (const piece of pieces) {
    bytes += Buffer.byteLength(piece);
    if (bytes > maxBytes) return yield '\nThe rest does not fit in a job summary. `result.json` has it all.\n';
    yield piece;
  }
}
