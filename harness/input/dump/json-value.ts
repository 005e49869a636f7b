import { printParseErrorCode, visit } from 'jsonc-parser';
import { listAt } from '../../../platform/json.ts';
import type { Parsed, Source } from './source.ts';
import { DUMP_LIMITS, TOO_DEEP, TOO_MANY_VALUES } from './source.ts';

const UP_TO_MARK = /[^"[\]{},]*(?:[[\]{},]|"[^\n]*?(?<!\\)(?:\\\\)*")/y;
const ITEMS_KEY = /\s*"items"\s*:\s*\[/y;
const NOT_BLANK = /\S|$/g;
const LAST_WORD = /[\w\\.+-]{0,5}\s*$/y;
const CAUSES: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  PropertyNameExpected: 'expected a key in double quotes',
  ColonExpected: 'expected ":"',
  CommaExpected: 'expected "," or a closing bracket',
  CloseBraceExpected: 'expected "," or "}"',
  CloseBracketExpected: 'expected "," or "]"',
  UnexpectedEndOfString: 'expected a closing quote; a terminal may have wrapped or cut the line',
  InvalidCharacter: 'a string holds a tab or another control character',
  InvalidEscapeCharacter: 'expected an escape such as \\n',
  InvalidUnicode: 'expected an escape such as \\u00e9',
  InvalidSymbol: 'expected a value, a key in double quotes, "," or ":"',
};

/** The JSON value that begins at `start`, whatever follows it. */
export function readJsonValue(source: Source, start: number): Parsed {
  const { end, itemOffsets } = extentOf(source, start);
  const value = parse(source, start, end);
  const items = Array.isArray(value) ? value : listAt(value, 'items');
  return { value, start, end, offsets: new Map(itemOffsets.map((offset, index) => [items[index], offset])) };
}

/** Counts brackets and commas, since jsonc-parser would make a large dump twice as slow (docs/architecture.md). */
function extentOf(source: Source, start: number): { end: number; itemOffsets: number[] } {
  const { text } = source;
  const itemOffsets: number[] = [];
  let itemDepth = text[start] === '[' ? 1 : 0;
  let [depth, values] = [0, 0];
  for (UP_TO_MARK.lastIndex = start; UP_TO_MARK.test(text); ) {
    const end = UP_TO_MARK.lastIndex;
    const mark = text[end - 1];
    if (mark === '[' || mark === '{') depth++;
    else if (mark === ']' || mark === '}') depth--;
    if (depth === 0) return { end, itemOffsets };
    if (mark === '"' || mark === ']' || mark === '}') continue;
    if (depth > DUMP_LIMITS.depth + 1) throw source.refuse(end - 1, TOO_DEEP);
    if (++values > DUMP_LIMITS.values) throw source.refuse(end - 1, TOO_MANY_VALUES);
    if (depth === itemDepth) itemOffsets.push(source.match(NOT_BLANK, end)?.index ?? end);
    else if (depth === 1) itemDepth = source.match(ITEMS_KEY, end) ? 2 : 0;
  }
  return { end: text.length, itemOffsets };
}

function parse(source: Source, start: number, end: number): unknown {
  const text = source.text.slice(start, end);
  try {
    return JSON.parse(text);
  } catch {
    // Node's error quotes the text, and often gives no place.
    const onError = (code: number, offset: number, length: number) => {
      const name = printParseErrorCode(code);
      const isCut = name === 'UnexpectedEndOfString' || name === 'UnexpectedEndOfNumber';
      throw source.match(LAST_WORD, start + offset + (isCut ? length : 0))
        ? source.refuse(source.text.trimEnd().length, 'is truncated: the text ends in the middle of a JSON value')
        : source.refuse(start + offset, `not valid JSON: ${CAUSES[name] ?? 'expected a value'}`);
    };
    visit(text, { onError }, { disallowComments: true });
    throw source.refuse(start, 'not valid JSON');
  }
}
