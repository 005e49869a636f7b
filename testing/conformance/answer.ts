import type { Prometheus } from '../../mocks/prometheus/prometheus.ts';
import { PromqlError } from '../../mocks/prometheus/promql/error.ts';
import type { Point } from '../../mocks/prometheus/storage/chunk.ts';
import type { Labels } from '../../platform/metrics-query.ts';

/** Go and V8 round differently, and add in different orders. */
const TOLERANCE = 1e-9;
/** What is left of a subtraction has the error of its operands, so smaller values are held to this one's margin. */
const MIN_SCALE = 1e-3;

export interface AnswerSeries {
  readonly key: string;
  readonly points: readonly Point[];
}

/** What either Prometheus says to a query, in one form. */
export interface Answer {
  readonly type: 'error' | 'string' | 'scalar' | 'vector' | 'matrix';
  readonly text?: string;
  readonly series: readonly AnswerSeries[];
}

export const keyOf = (labels: Labels) => JSON.stringify(labels, Object.keys(labels).sort());

export const valuesOf = ({ series }: Answer) => series.flatMap(({ points }) => points.map(({ value }) => value));

export function embeddedAnswer(prometheus: Prometheus, query: string, atMs: number): Answer {
  try {
    const result = prometheus.query(query, atMs);
    const { type } = result;
    if (type === 'string') return { type, text: result.value, series: [] };
    if (type === 'matrix') {
      return { type, series: result.series.map(({ labels, points }) => ({ key: keyOf(labels), points })) };
    }
    const samples = type === 'scalar' ? [{ labels: {}, value: result.value }] : result.samples;
    return { type, series: samples.map(({ labels, value }) => ({ key: keyOf(labels), points: [{ atMs, value }] })) };
  } catch (error) {
    if (error instanceof PromqlError) return { type: 'error', text: error.message, series: [] };
    throw error;
  }
}

export function sameValue(left: number, right: number, tolerance = TOLERANCE): boolean {
  if (!Number.isFinite(left - right) || tolerance === 0) return Object.is(left, right);
  return Math.abs(left - right) <= tolerance * Math.max(MIN_SCALE, Math.abs(left), Math.abs(right));
}

export function sameValues(left: readonly number[], right: readonly number[]): boolean {
  return left.length === right.length && left.every((value, index) => sameValue(value, right[index]));
}

/** The keys of the series that only one answer has, or that have other points in the two. */
export function differingKeys(left: Answer, right: Answer, tolerance = TOLERANCE): string[] {
  const [lefts, rights] = [left, right].map(({ series }) => new Map(series.map(({ key, points }) => [key, points])));
  return [...new Set([...lefts.keys(), ...rights.keys()])].filter((key) => {
    const [ours = [], theirs = []] = [lefts.get(key), rights.get(key)];
    const same = ({ atMs, value }: Point, index: number) =>
      atMs === theirs[index].atMs && sameValue(value, theirs[index].value, tolerance);
    return ours.length !== theirs.length || !ours.every(same);
  });
}

/** The order of series and the wording of errors are free. */
export function agree(left: Answer, right: Answer, tolerance = TOLERANCE): boolean {
  if (left.type !== right.type || left.series.length !== right.series.length) return false;
  return left.type === 'string' ? left.text === right.text : differingKeys(left, right, tolerance).length === 0;
}

export function describeAnswer(answer: Answer, other: Answer): string {
  const keys = differingKeys(answer, other);
  const shown = answer.series.filter(({ key }) => keys.includes(key)).slice(0, 2);
  const lines = shown.map(({ key, points }) => `${key} ${points.map(({ value }) => value).join(' ')}`);
  return `${answer.type} ${answer.text ?? `of ${answer.series.length}: ${lines.join('; ')}`}`;
}
