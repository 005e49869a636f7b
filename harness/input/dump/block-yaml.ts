import { type JsonObject, valueAt } from '../../../platform/json.ts';
import { parseAnyYaml, YamlProblem } from './any-yaml.ts';
import { DUMP_LIMITS, TOO_DEEP, TOO_MANY_VALUES } from './limits.ts';
import { readYamlLine, type YamlLine } from './yaml-line.ts';

const [NEWLINE, SPACE, HASH, DASH] = [10, 32, 35, 45];
const END = -1;
const ITEM_DEPTH = 2;

/**
 * Reads the block style that kubectl prints, several times as fast as the library does. It knows only mappings, lists
 * and simple values on one line, and hands every other part to the library. Throws `YamlProblem`.
 */
export class BlockYaml {
  /** The first character that is not yet read, its column, and the end of its line. */
  private at = 0;
  private column = 0;
  private lineEnd = -1;
  private values = 0;
  private readonly lastBlocks = new Map<string, { parentColumn: number; text: string; value: unknown }>();

  /** The text ends with a line break. */
  constructor(
    private readonly text: string,
    private readonly offsets: Map<unknown, number>,
    private readonly base: number,
  ) {}

  parse(): unknown {
    this.nextLine();
    const value = this.node(END, 0);
    if (this.column !== END) throw new YamlProblem(this.at, 'not valid YAML: bad indentation');
    return value;
  }

  private node(parentColumn: number, depth: number): unknown {
    if (depth > DUMP_LIMITS.depth) throw new YamlProblem(this.at, TOO_DEEP);
    if (this.isAtDash()) return this.list(depth);
    const line = this.line();
    return line.key === undefined ? this.scalar(line, parentColumn) : this.mapping(line, parentColumn, depth);
  }

  private list(depth: number): unknown[] {
    const { column } = this;
    const list: unknown[] = [];
    while (this.column === column && this.isAtDash()) {
      const isOnThisLine = this.moveTo(this.at + 1);
      list.push(isOnThisLine || this.column > column ? this.node(column, depth + 1) : null);
    }
    // The copy has none of the spare room that pushing leaves.
    return list.slice();
  }

  private mapping(first: YamlLine, parentColumn: number, depth: number): unknown {
    const { at: start, column } = this;
    const mapping: JsonObject = {};
    if (depth <= ITEM_DEPTH) this.offsets.set(mapping, this.base + start);
    for (let line = first; ; line = this.line()) {
      const { key } = line;
      if (key === undefined || key in mapping) return this.delegate(start, column, parentColumn, '');
      if (this.moveTo(this.at + key.length + 1)) mapping[key] = this.scalar(line, column);
      else if (this.column > column || (this.column === column && this.isAtDash())) {
        mapping[key] = this.block(key, column, depth + 1);
      } else mapping[key] = null;
      if (this.column !== column) return mapping;
    }
  }

  /** Replicas stand side by side in a dump, so a block is often the same as the last one under its key. */
  private block(key: string, parentColumn: number, depth: number): unknown {
    const start = this.at - this.column;
    const last = this.lastBlocks.get(key);
    if (last?.parentColumn === parentColumn && this.text.slice(start, start + last.text.length) === last.text) {
      this.lineEnd = this.text.lastIndexOf('\n', start + last.text.length - 1);
      this.nextLine();
      return last.value;
    }
    const value = this.node(parentColumn, depth);
    // With the first character after it, which shows that the block ends there.
    const text = this.text.slice(start, this.at + 1);
    if (this.column !== END && depth > ITEM_DEPTH) this.lastBlocks.set(key, { parentColumn, text, value });
    return value;
  }

  private scalar({ key, value }: YamlLine, parentColumn: number): unknown {
    const { at: start, column } = this;
    this.nextLine();
    if (value !== undefined && this.column <= parentColumn) return value;
    // A block of text counts its indentation from its parent, so the library needs to see one.
    if (key !== undefined) return valueAt(this.delegate(start, parentColumn, parentColumn, 'k: '), 'k');
    if (parentColumn === END) return this.delegate(start, column, END, '');
    return valueAt(this.delegate(start, parentColumn, parentColumn, '-'.padEnd(Math.max(2, column - parentColumn))), 0);
  }

  /** Gives the library all from `start` that is indented more than its parent. */
  private delegate(start: number, column: number, parentColumn: number, parent: string): unknown {
    while (this.column > parentColumn) this.nextLine();
    const end = this.column === END ? this.text.length : this.at - this.column;
    const lead = ' '.repeat(column) + parent;
    try {
      return parseAnyYaml(lead + this.text.slice(start, end));
    } catch (error) {
      if (!(error instanceof YamlProblem)) throw error;
      throw new YamlProblem(start + Math.max(0, error.offset - lead.length), error.message);
    }
  }

  private isAtDash(): boolean {
    if (this.text.charCodeAt(this.at) !== DASH) return false;
    const next = this.text.charCodeAt(this.at + 1);
    return next === SPACE || next === NEWLINE;
  }

  private line(): YamlLine {
    return readYamlLine(this.text.slice(this.at, this.lineEnd));
  }

  /** Moves to the first word from `offset` on, and says whether that is on the same line. */
  private moveTo(offset: number): boolean {
    if (++this.values > DUMP_LIMITS.values) throw new YamlProblem(offset, TOO_MANY_VALUES);
    let at = offset;
    while (this.text.charCodeAt(at) === SPACE) at++;
    if (at === this.lineEnd || this.text.charCodeAt(at) === HASH) {
      this.nextLine();
      return false;
    }
    this.column += at - this.at;
    this.at = at;
    return true;
  }

  /** Passes over empty lines and comments. */
  private nextLine(): void {
    const { text } = this;
    for (let start = this.lineEnd + 1; start < text.length; start = this.lineEnd + 1) {
      let at = start;
      while (text.charCodeAt(at) === SPACE) at++;
      this.lineEnd = text.indexOf('\n', at);
      if (at === this.lineEnd || text.charCodeAt(at) === HASH) continue;
      this.at = at;
      this.column = at - start;
      return;
    }
    this.at = text.length;
    this.column = END;
  }
}
