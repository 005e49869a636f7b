import { isObject, textAt, valueAt } from '../../../platform/json.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { InputError, refusal } from '../../../platform/problems.ts';
import type { DumpPlace } from '../cluster/versions.ts';
import type { RecordedSeries } from './dump.ts';
import { isTime, readNumber, readSampleLine } from './sample-line.ts';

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
export function readMetricsText(text: string, file: string): RecordedSeries[] {
  const isOpenMetrics = /^# EOF\s*$/m.test(text);
  // OpenMetrics counts in seconds, and an excerpt of it has lost the line that marks it.
  const isInSeconds = (time: number) => isOpenMetrics || (time >= MIN_UNIX_SECONDS && time < MIN_UNIX_MS);
  const series = new Map<string, { labels: Labels; points: Point[]; place: DumpPlace }>();
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(?:#|$)/.test(line)) continue;
    const sample = readSampleLine(line.trimEnd());
    if ('message' in sample) throw new InputError([{ file, line: index + 1, ...sample }]);
    const { labels, value, time } = sample;
    const key = JSON.stringify(Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1)));
    const known = series.get(key) ?? { labels, points: [], place: { file, line: index + 1 } };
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
