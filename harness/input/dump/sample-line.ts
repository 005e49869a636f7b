import type { Labels } from '../../../platform/metrics-query.ts';

export interface SampleLine {
  readonly labels: Labels;
  readonly value: number;
  /** In whichever unit the format has. */
  readonly time: number | undefined;
}

/** It never quotes the line, which may be anything, a password included. */
export interface LineFault {
  readonly column: number;
  readonly message: string;
}

const NAME = /[a-zA-Z_:][\w:]*/y;
const LABEL = /[a-zA-Z_]\w*/y;
const WORD = /\S+/y;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** A number as Prometheus writes one. Undefined for other text. */
export function readNumber(text: string): number | undefined {
  if (DECIMAL.test(text)) return Number(text);
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^nan$/i.test(text) ? Number.NaN : undefined;
}

/** In seconds or milliseconds, and small enough that a millisecond still tells two times apart. */
export const isTime = (time: unknown): time is number => typeof time === 'number' && Math.abs(time) < 9e12;

class Scanner {
  index = 0;

  constructor(private readonly line: string) {}

  /** The next character that is not blank. */
  peek(): string | undefined {
    while (this.line[this.index] === ' ' || this.line[this.index] === '\t') this.index++;
    return this.line[this.index];
  }

  take(character: string): boolean {
    if (this.peek() !== character) return false;
    this.index++;
    return true;
  }

  match(pattern: RegExp): string | undefined {
    this.peek();
    pattern.lastIndex = this.index;
    const text = pattern.exec(this.line)?.[0];
    this.index += text?.length ?? 0;
    return text;
  }

  quoted(): string | undefined {
    if (this.peek() !== '"') return undefined;
    let end = this.index + 1;
    while (end < this.line.length && this.line[end] !== '"') end += this.line[end] === '\\' ? 2 : 1;
    if (end >= this.line.length) return undefined;
    const text = this.line.slice(this.index + 1, end);
    this.index = end + 1;
    return text.replace(/\\(["\\n])/g, (_, escaped: string) => (escaped === 'n' ? '\n' : escaped));
  }

  number(isAllowed = (_: number) => true): number | undefined {
    this.peek();
    const start = this.index;
    const value = readNumber(this.match(WORD) ?? '');
    if (value !== undefined && isAllowed(value)) return value;
    this.index = start;
    return undefined;
  }

  expected(what: string): LineFault {
    const ending = this.peek() === undefined ? ', but the line ends; it may be cut short' : '';
    return { column: this.index + 1, message: `expected ${what}${ending}` };
  }
}

function readLabels(scanner: Scanner, labels: Map<string, string>): LineFault | undefined {
  while (!scanner.take('}')) {
    const quoted = scanner.quoted();
    const label = quoted ?? scanner.match(LABEL);
    if (label === undefined) return scanner.expected('a label\'s name or "}"');
    const hasValue = scanner.take('=');
    if (!hasValue && quoted === undefined) return scanner.expected('"="');
    // Since Prometheus 3, quoted text on its own is the metric's name.
    const [name, value] = hasValue ? [label, scanner.quoted()] : ['__name__', label];
    if (value === undefined) return scanner.expected("a label's value, with both its quotes");
    if (labels.has(name)) return { column: scanner.index, message: 'a label is given twice' };
    labels.set(name, value);
    if (!scanner.take(',') && scanner.peek() !== '}') return scanner.expected('"," or "}"');
  }
  return undefined;
}

/** One line of Prometheus text or OpenMetrics that is no comment. An exemplar is ignored. */
export function readSampleLine(line: string): SampleLine | LineFault {
  const scanner = new Scanner(line);
  const name = scanner.match(NAME);
  const labels = new Map(name === undefined ? [] : [['__name__', name]]);
  const fault = scanner.take('{') ? readLabels(scanner, labels) : undefined;
  if (fault) return fault;
  if (!labels.get('__name__')) return { column: 1, message: "expected a metric's name" };

  const value = scanner.number();
  if (value === undefined) return scanner.expected('a number');
  const isOver = () => scanner.peek() === undefined || scanner.peek() === '#';
  const hasTime = !isOver();
  const time = hasTime ? scanner.number(isTime) : undefined;
  if (hasTime && time === undefined) return scanner.expected('a timestamp');
  if (!isOver()) return scanner.expected('the end of the line');
  // To Prometheus an empty label is no label.
  return { labels: Object.fromEntries([...labels].filter(([, text]) => text !== '')), value, time };
}
