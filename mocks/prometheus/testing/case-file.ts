import { Prometheus, type QueryResult } from '../prometheus.ts';
import { PromqlError } from '../promql/error.ts';

/*
 * Runs PromQL cases written in a subset of the format of Prometheus's promqltest:
 *
 *   load 10s                          samples every 10s from time 0
 *     depth{pod="a"} 1 2+3x4 _ stale    2+3x4 is 2 5 8 11 14; _ is no sample; stale is a failed scrape
 *   eval instant at 50s sum(depth)
 *     {} 14                             or a bare number, `expect ordered`, or `expect fail msg: part of the message`
 *   clear
 */

interface Block {
  readonly line: number;
  readonly command: string;
  readonly body: string[];
}

interface Row {
  readonly subject: string;
  readonly value: number;
}

const RELATIVE_TOLERANCE = 1e-9;
const UNIT_MS = { ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const EXPECT_FAILURE = 'expect fail msg: ';

/** Returns how many cases ran, and a description of each that failed. */
export function runCases(file: string, text: string): { count: number; failures: string[] } {
  const fresh = () => new Prometheus({ retentionMs: Infinity });
  let prometheus = fresh();
  let count = 0;
  const failures: string[] = [];
  for (const { line, command, body } of readBlocks(text)) {
    const [, time, query] = /^eval instant at (\S+) (.*)$/.exec(command) ?? [];
    if (query !== undefined) {
      count++;
      const seen = mismatch(() => prometheus.query(query, durationMs(time)), body);
      if (seen === undefined) continue;
      failures.push(`${file}:${line}  ${query} at ${time}\n  expected ${list(body)}\n  saw ${seen}`);
    } else if (command.startsWith('load ')) {
      for (const series of body) load(prometheus, series, durationMs(command.slice('load '.length)));
    } else if (command === 'clear') prometheus = fresh();
    else throw new Error(`${file}:${line}: unknown command ${command}`);
  }
  return { count, failures };
}

function readBlocks(text: string): Block[] {
  const blocks: Block[] = [];
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    if (/^\s/.test(line)) blocks.at(-1).body.push(line.trim());
    else blocks.push({ line: index + 1, command: line.trim(), body: [] });
  }
  return blocks;
}

function load(prometheus: Prometheus, line: string, intervalMs: number): void {
  const {
    labels: { __name__: name, ...labels },
    rest,
  } = readSeries(line);
  const families = [{ name, type: 'gauge' as const, help: '', series: [{ name, labels }] }];
  const target = prometheus.addTarget({});
  for (const [index, value] of rest.split(/\s+/).flatMap(expand).entries()) {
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
function mismatch(evaluate: () => QueryResult, body: string[]): string | undefined {
  const failure = body.find((line) => line.startsWith(EXPECT_FAILURE))?.slice(EXPECT_FAILURE.length);
  let seen: Row[];
  try {
    seen = rowsOf(evaluate());
  } catch (error) {
    if (!(error instanceof PromqlError)) throw error;
    return failure !== undefined && error.message.includes(failure) ? undefined : `the error: ${error.message}`;
  }
  const description = list(seen.map(({ subject, value }) => `${subject} ${value}`.trim()));
  if (failure !== undefined) return description;

  const expected = body.filter((line) => line !== 'expect ordered').map(readRow);
  if (!body.includes('expect ordered')) {
    for (const rows of [seen, expected]) rows.sort((left, right) => (left.subject < right.subject ? -1 : 1));
  }
  return seen.length === expected.length && seen.every((row, index) => agree(row, expected[index]))
    ? undefined
    : description;
}

function rowsOf(result: QueryResult): Row[] {
  if (result.type === 'scalar') return [{ subject: '', value: result.value }];
  if (result.type !== 'vector') throw new Error(`a case cannot expect a ${result.type}`);
  return result.samples.map(({ labels, value }) => ({ subject: subjectOf(labels), value }));
}

function readRow(line: string): Row {
  if (!/[\s{]/.test(line)) return { subject: '', value: readNumber(line) };
  const { labels, rest } = readSeries(line);
  return { subject: subjectOf(labels), value: readNumber(rest) };
}

function readSeries(line: string): { labels: Record<string, string>; rest: string } {
  const [, name, inside = '', rest] = /^([\w:]*)(?:\{(.*)\})?\s+(.*)$/.exec(line);
  const pairs = [...inside.matchAll(/(\w+)\s*=\s*("(?:[^"\\]|\\.)*")/g)].map(([, key, value]) => [
    key,
    JSON.parse(value),
  ]);
  return { labels: Object.fromEntries(name ? [['__name__', name], ...pairs] : pairs), rest };
}

function subjectOf({ __name__: name = '', ...labels }: Record<string, string>): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `${name}{${pairs.sort().join(', ')}}`;
}

function agree(seen: Row, expected: Row): boolean {
  if (seen.subject !== expected.subject) return false;
  if (!Number.isFinite(expected.value)) return Object.is(seen.value, expected.value);
  return Math.abs(seen.value - expected.value) <= RELATIVE_TOLERANCE * Math.abs(expected.value);
}

function readNumber(text: string): number {
  const value = Number(text.replace(/inf$/i, 'Infinity'));
  if (Number.isNaN(value) && text !== 'NaN') throw new Error(`${text} is not a number`);
  return value;
}

function durationMs(text: string): number {
  const [, count, unit] = /^([\d.]+)(ms|s|m|h)$/.exec(text);
  return Math.round(Number(count) * UNIT_MS[unit]);
}

function list(lines: string[]): string {
  return lines.join('; ') || 'nothing';
}
