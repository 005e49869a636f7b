import { formatCount } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import {
  READING_KEYS,
  type Reading,
  type ReadingKey,
  type ReadingsSummary,
  type RepeatSummary,
  type ScenarioResult,
} from './result.ts';

const SETTING_NAMES: Record<ReadingKey, string> = {
  'annotation.scope': "the writer's scope",
  'annotation.keys': 'the key style',
  'annotation.numbers': 'the number style',
  'ingress.scope': "the ingress's scope",
};

/** Such as `seeds 1-20, 24 readings`. */
export function repeatScope({ seeds: { first, count }, readings }: RepeatSummary): string {
  const seeds = count === 1 ? `seed ${first}` : `seeds ${first}-${first + count - 1}`;
  return readings ? `${seeds}, ${countOf(readings.count, 'reading')}` : seeds;
}

export function describeReading(reading: Reading, keys: readonly ReadingKey[] = READING_KEYS): string {
  return keys.flatMap((key) => (key in reading ? [`${key}=${reading[key]}`] : [])).join(' ');
}

/** Which of a scenario's runs this is. */
export function describeRun({ seed, reading }: Pick<ScenarioResult, 'seed' | 'reading'>): string {
  return `seed ${seed}${reading ? `, ${describeReading(reading)}` : ''}`;
}

/** Which seeds and readings failed, and what the verdict depends on. */
export function repeatFindings({ seeds, readings, status }: RepeatSummary): string[] {
  const count = `${formatCount(seeds.failed.length)} of ${countOf(seeds.count, 'seed')}`;
  return [
    ...(seeds.count > 1 && seeds.failed.length > 0 ? [`fails on ${count}: ${rangesOf(seeds.failed)}`] : []),
    ...(readings ? readingFindings(readings, status) : []),
  ];
}

function readingFindings(readings: ReadingsSummary, status: RepeatSummary['status']): string[] {
  const { count, varied, dependsOn, failed } = readings;
  const independence = status === 'error' ? 'not every reading could be judged' : 'the verdict depends on no reading';
  const names = dependsOn.map((key) => SETTING_NAMES[key]).join(' and ');
  const cases = failed.length < count && dependsOn.length > 0 ? `: ${failingCases(readings)}` : '';
  return [
    dependsOn.length > 0 ? `the verdict depends on ${names}` : independence,
    ...(failed.length > 0 ? [`fails under ${failed.length} of ${countOf(count, 'reading')}${cases}`] : []),
    ...(varied.length < READING_KEYS.length
      ? ["only the ingress's scope varies: our analyzer writes nothing here"]
      : []),
  ];
}

function failingCases({ count, dependsOn, failed }: ReadingsSummary): string {
  const disagrees = (reading: Reading) =>
    'annotation.scope' in reading && reading['annotation.scope'] !== reading['ingress.scope'];
  if (failed.length === count / 2 && failed.every(disagrees)) return 'those where the two scopes disagree';
  return [...new Set(failed.map((reading) => describeReading(reading, dependsOn)))].join('; ');
}

/** Such as `3, 7-9`. */
function rangesOf(ascending: readonly number[]): string {
  const starts = ascending.filter((seed, index) => ascending[index - 1] !== seed - 1);
  const ends = ascending.filter((seed, index) => ascending[index + 1] !== seed + 1);
  return starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`)).join(', ');
}
