import { COMPARISONS } from '../../mocks/prometheus/promql/operators.ts';
import { type Answer, agree, differingKeys, keyOf, valuesOf } from './answer.ts';
import type { Query } from './query-generator.ts';
import type { Trial } from './twins.ts';

/** Where Prometheus 2.34 answers otherwise than 3, which we follow. */
export interface VersionDifference {
  readonly name: string;
  /** Shows it at 100s. */
  readonly example: string;
  /** A function that the older server does not have. */
  readonly lacks?: string;
  /** Whether it accounts for a mismatch whose operands agree. Without it, the generator never meets the case. */
  explains?(trial: Trial): boolean;
}

const lacking = (name: string, operands: string): VersionDifference => ({
  name,
  example: `${name}(${operands})`,
  lacks: name,
  explains: ({ query, real }) => query.root === name && real.type === 'error',
});

export const VERSION_DIFFERENCES: readonly VersionDifference[] = [
  { name: 'left-open windows', example: 'count_over_time(vector(1)[1m:10s])' },
  {
    name: 'dot matches a line break',
    example: 'label_replace(label_replace(vector(1), "a", "\\n", "", ""), "b", "c", "a", ".")',
  },
  { name: 'quoted names', example: '{"heat"}' },
  { name: 'durations as numbers', example: '1m' },
  lacking('day_of_year', ''),
  lacking('first_over_time', 'heat[1m]'),
  lacking('histogram_fraction', '0, 1, wait_bucket'),
  {
    name: 'atan2 drops the name',
    example: 'heat atan2 1',
    explains: ({ query, embedded, real }) =>
      query.root === 'atan2' &&
      (agree(embedded, nameless(real)) || (embedded.type === 'error' && hasTwins(nameless(real)))),
  },
  {
    name: 'extrapolation to zero',
    example: 'increase((vector(time() - 62) > 0)[95s:10s])',
    explains: (trial) =>
      ['rate', 'increase'].includes(trial.query.root) &&
      trial.embedded.series.length === trial.real.series.length &&
      differingKeys(trial.embedded, trial.real).every((key) => beginsLateNearZero(trial, key)),
  },
  {
    name: 'deviation of one NaN or infinity',
    example: 'stddev(vector(Inf))',
    explains: ({ query, embedded, real }) =>
      ['stddev', 'stdvar'].includes(query.root) &&
      embedded.type === real.type &&
      differingKeys(embedded, real).every((key) => Number.isNaN(valueAt(embedded, key)) && valueAt(real, key) === 0),
  },
  {
    name: 'labels of absent',
    example: 'absent(missing{job!="a", job="b"})',
    explains: ({ query, embedded, real }) =>
      query.root.startsWith('absent') &&
      embedded.series.length === real.series.length &&
      /\b(\w+)(!=|=~|!~).*\b\1=[^~]/.test(query.text),
  },
  {
    name: 'topk of -Inf',
    example: 'topk(-Inf, heat)',
    explains: ({ embedded, real }) => agree(embedded, NOTHING) && /^Scalar value -.* overflows/.test(real.text ?? ''),
  },
  {
    name: 'ambiguous match in a filter',
    example: 'calls_total < on (pod) (heat - Inf)',
    explains: ({ query, embedded, real }) =>
      COMPARISONS.has(query.root) &&
      !query.text.slice(query.operands[0].text.length).startsWith(`) ${query.root} bool`, 1) &&
      real.type === 'vector' &&
      /^multiple matches/.test(embedded.text ?? ''),
  },
  {
    name: 'pinned range in a subquery',
    example: 'predict_linear(heat[1m] @ 200.5, 0)[65s:20s]',
    explains: ({ query }) => query.root === 'subquery' && hasPinnedRangeThatVaries(query),
  },
  {
    name: 'subquery with no step',
    example: 'vector(1)[10s:1m]',
    explains: ({ query, atMs, embedded, real }) =>
      query.root === 'subquery' &&
      embedded.type === 'matrix' &&
      embedded.series.length === 0 &&
      (real.type === 'error'
        ? query.window.endMs(atMs) % query.window.stepMs > query.window.rangeMs
        : real.series.every(({ points }) => points[0].atMs > query.window.endMs(atMs))),
  },
];

export function differencesFor(majorVersion: number): readonly VersionDifference[] {
  return majorVersion < 3 ? VERSION_DIFFERENCES : [];
}

const NOTHING: Answer = { type: 'vector', series: [] };

const only = (answer: Answer, key: string) => answer.series.filter((series) => series.key === key);
const valueAt = (answer: Answer, key: string) => valuesOf({ ...answer, series: only(answer, key) })[0];
const hasTwins = ({ series }: Answer) => new Set(series.map(({ key }) => key)).size < series.length;

function nameless(answer: Answer): Answer {
  const strip = (key: string) => keyOf({ ...JSON.parse(key), __name__: undefined });
  return { ...answer, series: answer.series.map(({ key, points }) => ({ key: strip(key), points })) };
}

/** Of the functions of a range, only these two can vary with time when `@` pins the range. */
function hasPinnedRangeThatVaries({ root, operands }: Query): boolean {
  const isPinned = ({ window }: Query) => window && window.endMs(0) === window.endMs(1);
  const varies = ['predict_linear', 'quantile_over_time'].includes(root);
  return (varies && operands.some(isPinned)) || operands.some(hasPinnedRangeThatVaries);
}

/** The series begins well inside the window, and its line meets zero between 0.5 and 1.1 intervals before that. */
function beginsLateNearZero({ operands: [range], atMs }: Trial, key: string): boolean {
  const [{ points }] = only(nameless(range.real), key);
  const [first, last] = [points[0], points.at(-1)];
  const lost = points.reduce((total, { value }, index) => total + (points[index + 1]?.value < value ? value : 0), 0);
  const intervals = points.length - 1;
  const intervalsToZero = (intervals * first.value) / (last.value - first.value + lost);
  const leadMs = first.atMs - (range.query.window.endMs(atMs) - range.query.window.rangeMs);
  return leadMs >= (1.1 * (last.atMs - first.atMs)) / intervals && intervalsToZero > 0.5 && intervalsToZero <= 1.1;
}
