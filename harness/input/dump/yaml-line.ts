const KEY = /^[A-Za-z_.][!-~]*?:(?= |$)/;
const PLAIN = /^(?:[\w/.$(]|-\S)(?!.*(?:: | #|\t))(?:.*[^\s:])?$/;
const QUOTED = /^(?:"[^"\\]*"|'[^']*')$/;
const INTEGER = /^(?:0|[1-9]\d{0,14})$/;
const MAYBE_NOT_TEXT = /^(?:true|false|null|-?\.(?:inf|nan)|-?0[box][\da-f_]+|-?[\d_]*(?:\.[\d_]*)?(?:e[+-]?\d+)?)$/i;

const REMEMBERED_LINES = 20_000;

export interface YamlLine {
  /** Undefined when the line does not begin with a simple key. */
  readonly key: string | undefined;
  /** What follows the key. Undefined when that is nothing, or anything but a simple value. */
  readonly value: unknown;
}

/** Most lines of a dump repeat, and to remember them saves both the time to read them and their memory. */
const known = new Map<string, YamlLine>();

/** One line of block YAML, without its indentation and dashes. */
export function readYamlLine(text: string): YamlLine {
  let line = known.get(text);
  if (line) return line;
  const key = KEY.exec(text)?.[0].slice(0, -1);
  line = { key, value: simpleValue(key === undefined ? text : text.slice(key.length + 2)) };
  if (known.size === REMEMBERED_LINES) known.clear();
  known.set(text, line);
  return line;
}

function simpleValue(word: string): unknown {
  if (PLAIN.test(word)) {
    if (!MAYBE_NOT_TEXT.test(word)) return word;
    if (INTEGER.test(word)) return Number(word);
    return word === 'true' ? true : word === 'false' ? false : word === 'null' ? null : undefined;
  }
  if (QUOTED.test(word)) return word.slice(1, -1);
  return word === '{}' ? {} : word === '[]' ? [] : undefined;
}
