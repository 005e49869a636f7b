import { isObject, textAt, valueAt } from '../../../platform/json.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { refusal } from '../../../platform/problems.ts';
import type { DumpPlace } from '../cluster/versions.ts';
import type { RecordedSeries } from './dump.ts';

type Point = RecordedSeries['points'][number];

const SNIFFED_CHARACTERS = 65_536;
const FAMILY_COMMENT = /^# (?:TYPE [\w:]+ (?:counter|gauge|histogram|summary|untyped|unknown|info)|HELP [\w:]+ .*)$/;
/** The year 5138 in seconds, and 1973 in milliseconds. */
const MIN_UNIX_MS = 1e11;
/** 2001 in seconds. */
const MIN_UNIX_SECONDS = 1e9;

const oldestFirst = (a: Point, b: Point) => (a.atMs ?? 0) - (b.atMs ?? 0);

/** Whether it opens like a `/metrics` page. */
export function isMetricsText(text: string): boolean {
  for (const line of text.slice(0, SNIFFED_CHARACTERS).split('\n')) {
    const content = line.trim();
    if (FAMILY_COMMENT.test(content)) return true;
    if (content === '' || content.startsWith('#')) continue;
    const sample = readSampleLine(content);
    // `replicas: 3` is YAML and `error 404` is prose, though both would parse.
    return 'labels' in sample && /^[\w:]*\{|^[\w:]*_[\w:]*\w\s/.test(content);
  }
  return false;
}

/** Prometheus text or OpenMetrics. A series that comes again, as in pages put end to end, gains a point. */
export function readMetricsText(text: string, file: string, firstLine = 1): RecordedSeries[] {
  const isOpenMetrics = /^# EOF\s*$/m.test(text);
  // OpenMetrics counts in seconds, and an excerpt of it has lost the line that marks it.
  const isInSeconds = (time: number) => isOpenMetrics || (time >= MIN_UNIX_SECONDS && time < MIN_UNIX_MS);
  const series = new Map<string, { labels: Labels; points: Point[]; place: DumpPlace }>();
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(?:#|$)/.test(line)) continue;
    const sample = readSampleLine(line.trimEnd());
    if ('message' in sample) throw refusal({ file, line: firstLine + index, column: sample.column }, sample.message);
    const { labels, value, time } = sample;
    const key = JSON.stringify(Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1)));
    const known = series.get(key) ?? { labels, points: [], place: { file, line: firstLine + index } };
    series.set(key, known);
    known.points.push({ atMs: time !== undefined && isInSeconds(time) ? Math.round(time * 1000) : time, value });
  }
  for (const { points } of series.values()) points.sort(oldestFirst);
  return [...series.values()];
}

/** An answer of Prometheus's query API, or its `data` alone. Undefined for any other value. */
export function readQueryResult(value: unknown, place: DumpPlace): RecordedSeries[] | undefined {
  const refuse = (field: string, message: string) => refusal({ ...place, field }, message);
  if (textAt(value, 'status') === 'error' && textAt(value, 'errorType') !== undefined) {
    throw refuse('status', "is Prometheus's answer to a query that failed, and holds no metrics");
  }
  const isWhole = textAt(value, 'data', 'resultType') !== undefined;
  const data = isWhole ? valueAt(value, 'data') : value;
  const path = isWhole ? 'data.' : '';
  const type = textAt(data, 'resultType');
  if (type === undefined) return undefined;
  if (type !== 'vector' && type !== 'matrix') {
    throw refuse(`${path}resultType`, 'expected vector or matrix, since nothing else says which pod it is about');
  }
  const result = valueAt(data, 'result');
  if (!Array.isArray(result)) throw refuse(`${path}result`, 'expected a list of series');

  return result.flatMap((item: unknown, index) => {
    const field = `${path}result[${index}]`;
    const labels = valueAt(item, 'metric');
    if (!isLabels(labels)) throw refuse(`${field}.metric`, 'expected a map of labels, each with text as its value');
    const key = type === 'vector' ? 'value' : 'values';
    const given = valueAt(item, key);
    // No server that we know has native histograms.
    if (given === undefined && (valueAt(item, 'histogram') ?? valueAt(item, 'histograms'))) return [];
    if (!Array.isArray(given)) throw refuse(`${field}.${key}`, 'expected a list');
    const points = (type === 'vector' ? [given] : given).map((pair: unknown, at) => {
      const point = readPoint(pair);
      if (point) return point;
      throw refuse(`${field}.${key}${type === 'vector' ? '' : `[${at}]`}`, 'expected [seconds, "number"]');
    });
    return [{ labels, points: points.sort(oldestFirst), place }];
  });
}

function isLabels(value: unknown): value is Labels {
  return isObject(value) && Object.values(value).every((text) => typeof text === 'string');
}

function readPoint(pair: unknown): Point | undefined {
  if (!Array.isArray(pair) || pair.length !== 2) return undefined;
  const [seconds, text] = pair;
  const value = typeof text === 'string' ? readNumber(text) : undefined;
  return isTime(seconds) && value !== undefined ? { atMs: Math.round(seconds * 1000), value } : undefined;
}

interface SampleLine {
  readonly labels: Labels;
  readonly value: number;
  /** In whichever unit the format has. */
  readonly time: number | undefined;
}

/** It never quotes the line, which may be anything, a password included. */
interface LineFault {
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
const isTime = (time: unknown): time is number => typeof time === 'number' && Math.abs(time) < 9e12;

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
