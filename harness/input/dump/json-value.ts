import { listAt } from '../../../platform/json.ts';
import { DUMP_LIMITS, TOO_DEEP, TOO_MANY_VALUES } from './limits.ts';
import type { Parsed, Source } from './source.ts';

const [NEWLINE, TAB, SPACE, QUOTE, BACKSLASH] = [10, 9, 32, 34, 92];
const LITERAL = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const LAST_WORD = /[\w\\.+-]{0,5}\s*$/y;

/** The JSON value that begins at `start`, whatever follows it. */
export function readJsonValue(source: Source, start: number): Parsed {
  const scanner = new JsonScanner(source, start);
  scanner.value(0, true);
  const value: unknown = JSON.parse(source.text.slice(start, scanner.at));
  const items = Array.isArray(value) ? value : listAt(value, 'items');
  const offsets = new Map(scanner.itemOffsets.map((offset, index) => [items[index], offset]));
  return { value, start, end: scanner.at, offsets };
}

/** JSON.parse finds no value's end, gives no lines, has no limits, and quotes the text in its errors. */
class JsonScanner {
  readonly itemOffsets: number[] = [];
  private values = 0;
  private readonly text: string;

  constructor(
    private readonly source: Source,
    public at: number,
  ) {
    this.text = source.text;
  }

  value(depth: number, holdsItems: boolean): void {
    if (depth > DUMP_LIMITS.depth) throw this.source.refuse(this.at, TOO_DEEP);
    if (++this.values > DUMP_LIMITS.values) throw this.source.refuse(this.at, TOO_MANY_VALUES);
    const first = this.peek();
    if (first === '"') this.string();
    else if (first === '{') this.object(depth);
    else if (first === '[') this.list(depth, holdsItems);
    else this.skip(LITERAL, 'a value');
  }

  private object(depth: number): void {
    this.at++;
    if (this.takes('}')) return;
    do {
      if (this.peek() !== '"') throw this.expected('a key in double quotes');
      const holdsItems = depth === 0 && this.text.startsWith('"items"', this.at);
      this.string();
      if (!this.takes(':')) throw this.expected('":"');
      this.value(depth + 1, holdsItems);
    } while (this.takes(','));
    if (!this.takes('}')) throw this.expected('"," or "}"');
  }

  private list(depth: number, holdsItems: boolean): void {
    this.at++;
    if (this.takes(']')) return;
    do {
      if (holdsItems && this.peek()) this.itemOffsets.push(this.at);
      this.value(depth + 1, false);
    } while (this.takes(','));
    if (!this.takes(']')) throw this.expected('"," or "]"');
  }

  private string(): void {
    const { text } = this;
    let at = this.at + 1;
    for (;;) {
      let code = text.charCodeAt(at);
      while (code >= SPACE && code !== QUOTE && code !== BACKSLASH) code = text.charCodeAt(++at);
      this.at = at;
      if (code === QUOTE) break;
      if (code !== BACKSLASH) throw this.expected('a closing quote; a terminal may have wrapped or cut the line');
      this.skip(ESCAPE, 'an escape such as \\n');
      at = this.at;
    }
    this.at++;
  }

  private peek(): string | undefined {
    const { text } = this;
    let { at } = this;
    let code = text.charCodeAt(at);
    while (code === SPACE || code === NEWLINE || code === TAB) code = text.charCodeAt(++at);
    this.at = at;
    return text[at];
  }

  private takes(mark: string): boolean {
    if (this.peek() !== mark) return false;
    this.at++;
    return true;
  }

  private skip(pattern: RegExp, what: string): void {
    pattern.lastIndex = this.at;
    if (!pattern.test(this.text)) throw this.expected(what);
    this.at = pattern.lastIndex;
  }

  private expected(what: string): Error {
    return this.source.match(LAST_WORD, this.at)
      ? this.source.refuse(this.text.trimEnd().length, 'is truncated: the text ends in the middle of a JSON value')
      : this.source.refuse(this.at, `not valid JSON: expected ${what}`);
  }
}
