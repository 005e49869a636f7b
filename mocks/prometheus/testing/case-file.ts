import { Prometheus, type QueryResult } from '../prometheus.ts';
import { PromqlError } from '../promql/error.ts';
import { operandsOf } from '../promql/expression.ts';
import { parsePromql } from '../promql/parse.ts';

/*
 * Runs PromQL cases in the format of Prometheus's promqltest:
 *
 *   load 10s                          samples every 10s from time 0
 *     depth{pod="a"} 1 2+3x4 _ stale    2+3x4 is 2 5 8 11 14; _ is no sample; stale is a failed scrape
 *   eval instant at 50s sum(depth)    or `eval range from 0 to 1m step 10s`
 *     {} 14                             or a bare number, `expect ordered`, or `expect fail msg: part of the message`
 *   clear
 */

interface Row {
  readonly subject: string;
  /** Undefined at a step with no sample. */
  readonly values: (number | undefined)[];
}

const UNIT_MS = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const EVAL = /^eval(_fail)? (?:instant(?: at (\S+))?|range from (\S+) to (\S+) step (\S+)) (.*)$/;
const NATIVE = /\{\{/;

/**
 * How many cases ran, and a description of each that failed. A case that reads a native histogram is only counted.
 * Another program's suite is `isForeign`: its messages are not ours, and it rounds its figures.
 */
export function runCases(file: string, text: string, { isForeign = false } = {}) {
  const fresh = () => new Prometheus({ retentionMs: Infinity });
  let prometheus = fresh();
  /** Holds a stand-in for each native histogram, to tell which queries select one. */
  let natives = fresh();
  const outcome = { count: 0, native: 0, failures: [] as string[] };
  for (const { line, command, body } of readBlocks(text)) {
    const [, fails, time = '0', from, to, step, query] = EVAL.exec(command) ?? [];
    if (query !== undefined) {
      if (NATIVE.test(body.join()) || selectsAny(query, natives)) {
        outcome.native++;
        continue;
      }
      outcome.count++;
      const [startMs, endMs, stepMs] = [from ?? time, to ?? time, step ?? '0'].map(durationMs);
      const seen = mismatch(
        () => rowsOver(prometheus, query, { startMs, endMs, stepMs }),
        fails ? ['expect fail'] : body,
        isForeign,
      );
      if (seen !== undefined)
        outcome.failures.push(`${file}:${line}  ${query} at ${from ?? time}\n  expected ${list(body)}\n  saw ${seen}`);
    } else if (command.startsWith('load')) {
      const [verb, interval] = command.split(/\s+/);
      // Of two lines for one series, the later counts.
      const lines = new Map(body.map(readSeries).map((series) => [subjectOf(series.labels), series]));
      for (const { labels, rest } of lines.values()) {
        if (NATIVE.test(rest)) load(natives, labels, '1', 1);
        else load(prometheus, labels, rest, durationMs(interval));
        const { __name__: name, le, ...others } = labels;
        if (verb === 'load_with_nhcb' && le)
          load(natives, { ...others, __name__: name.replace(/_bucket$/, '') }, '1', 1);
      }
    } else if (command === 'clear') [prometheus, natives] = [fresh(), fresh()];
    else throw new Error(`${file}:${line}: unknown command ${command}`);
  }
  return outcome;
}

function selectsAny(query: string, store: Prometheus): boolean {
  const selects = (expression) =>
    expression.matchers
      ? store.series(expression.matchers, -1, 1).some(isLoaded)
      : operandsOf(expression).some(selects);
  try {
    return selects(parsePromql(query, { startMs: 0, endMs: 1000, stepMs: 1000 }));
  } catch (error) {
    if (error instanceof PromqlError) return false;
    throw error;
  }
}

/** Each target also has an `up` and the like, with no labels. */
const isLoaded = (labels) => Object.keys(labels).length > 1 || !/^(up|scrape_.*)$/.test(labels.__name__ ?? '');

function readBlocks(text: string) {
  const blocks: { line: number; command: string; body: string[] }[] = [];
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    if (/^\s*(eval|load|clear)(_\w+)?(\s|$)/.test(line))
      blocks.push({ line: index + 1, command: line.trim().replace(/^(\S+)\s+/, '$1 '), body: [] });
    else blocks.at(-1).body.push(line.trim());
  }
  return blocks;
}

function load(prometheus: Prometheus, { __name__: name = '', ...labels }, samples: string, intervalMs: number): void {
  const families = [{ name, type: 'gauge' as const, help: '', series: [{ name, labels }] }];
  const target = prometheus.addTarget({});
  for (const [index, value] of samples.split(/\s+/).flatMap(expand).entries()) {
    if (value === '_') continue;
    target.record(index * intervalMs, value === 'stale' ? undefined : { families, values: Float64Array.of(value) });
  }
}

function expand(term: string): (number | '_' | 'stale')[] {
  if (term === '_' || term === 'stale') return [term];
  const [, start, step = '0', times] = /^(.+?)((?<!e)[+-].+)?x(\d+)$/.exec(term) ?? [];
  if (times === undefined) return [readNumber(term)];
  if (start === '_') return Array(Number(times)).fill('_');
  return Array.from({ length: Number(times) + 1 }, (_, index) => readNumber(start) + index * readNumber(step));
}

/** What was seen, when it is not what the case expects. */
function mismatch(evaluate: () => Row[], body: string[], isForeign: boolean): string | undefined {
  const failure = body.find((line) => line.startsWith('expect fail'))?.replace(/^expect fail( msg: )?/, '');
  let seen: Row[];
  try {
    seen = evaluate();
  } catch (error) {
    if (!(error instanceof PromqlError)) throw error;
    const isMeant =
      failure !== undefined && (isForeign ? !/not supported/.test(error.message) : error.message.includes(failure));
    return isMeant ? undefined : `the error: ${error.message}`;
  }
  const description = list(seen.map(({ subject, values }) => `${subject} ${values.join(' ')}`.trim()));
  if (failure !== undefined) return description;
  const expected = body.filter((line) => !/^expect (?!string)/.test(line)).map(readRow);
  if (body.some((line) => line.startsWith('expect range vector'))) {
    for (const { values } of expected) values.splice(0, Infinity, ...values.filter((value) => value !== undefined));
  }
  if (!body.includes('expect ordered')) {
    for (const rows of [seen, expected]) rows.sort((left, right) => (left.subject < right.subject ? -1 : 1));
  }
  const tolerance = isForeign ? 1e-6 : 1e-9;
  return seen.length === expected.length && seen.every((row, index) => agree(row, expected[index], tolerance))
    ? undefined
    : description;
}

function rowsOver(prometheus: Prometheus, query: string, span): Row[] {
  if (span.stepMs === 0) return rowsOf(prometheus.query(query, span.startMs));
  const rows = new Map<string, Row>();
  for (let step = 0; span.startMs + step * span.stepMs <= span.endMs; step++) {
    for (const { subject: found, values } of rowsOf(prometheus.query(query, span.startMs + step * span.stepMs, span))) {
      const subject = found || '{}';
      rows.set(subject, rows.get(subject) ?? { subject, values: [] }).get(subject).values[step] = values[0];
    }
  }
  return [...rows.values()];
}

function rowsOf(result: QueryResult): Row[] {
  if (result.type === 'scalar') return [{ subject: '', values: [result.value] }];
  if (result.type === 'string') return [{ subject: result.value, values: [] }];
  if (result.type === 'matrix')
    return result.series.map(({ labels, points }) => ({
      subject: subjectOf(labels),
      values: points.map(({ value }) => value),
    }));
  return result.samples
    .filter(({ labels }) => isLoaded(labels))
    .map(({ labels, value }) => ({ subject: subjectOf(labels), values: [value] }));
}

function readRow(line: string): Row {
  const [, quoted] = /^expect string (.*)$/.exec(line) ?? [];
  if (quoted) return { subject: quoted.startsWith('`') ? quoted.slice(1, -1) : JSON.parse(quoted), values: [] };
  if (!/[\s{]/.test(line)) return { subject: '', values: [readNumber(line)] };
  const { labels, rest } = readSeries(line);
  const values = rest.split(/\s+/).flatMap(expand);
  return { subject: subjectOf(labels), values: values.map((value) => (typeof value === 'number' ? value : undefined)) };
}

function readSeries(line: string): { labels: Record<string, string>; rest: string } {
  const [, name, inside = '', rest] =
    /^([\w:]*) ?(?:\{(?!\{)((?:"(?:[^"\\]|\\.)*"|[^"}])*)\})?\s*(.*?)(?:\s+#.*)?$/.exec(line);
  const pairs = [...inside.matchAll(/(?:(\w+|"[^"]*")\s*=\s*)?("(?:[^"\\]|\\.)*")/g)].map(
    ([, key = '__name__', value]) => [key.replaceAll('"', ''), JSON.parse(value)],
  );
  return { labels: Object.fromEntries(name ? [['__name__', name], ...pairs] : pairs), rest };
}

function subjectOf({ __name__: name = '', ...labels }: Record<string, string>): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `${name}{${pairs.sort().join(', ')}}`;
}

function agree(seen: Row, expected: Row, tolerance: number): boolean {
  const isNear = (one, other) =>
    Number.isFinite(other) ? Math.abs(one - other) <= tolerance * Math.abs(other) : Object.is(one, other);
  const steps = Array.from({ length: Math.max(seen.values.length, expected.values.length) });
  return (
    seen.subject === expected.subject && steps.every((_, step) => isNear(seen.values[step], expected.values[step]))
  );
}

function readNumber(text: string): number {
  const value = Number(text.replace(/inf$/i, 'Infinity'));
  if (Number.isNaN(value) && !/^nan$/i.test(text)) throw new Error(`${text} is not a number`);
  return value;
}

function durationMs(text: string): number {
  const parts = [...text.matchAll(/([\d.]+)(ms|[smhd])?/g)].map(
    ([, count, unit = 's']) => Number(count) * UNIT_MS[unit],
  );
  return Math.round(parts.reduce((all, part) => all + part));
}

function list(lines: string[]): string {
  return lines.join('; ') || 'nothing';
}
