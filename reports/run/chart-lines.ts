import { median } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { type Column, type Line, PALETTE_SIZE } from '../html/timeline.ts';

/** Three figures are all that a chart can show, and they keep the page small. */
export const rounded = (column: Column): Column =>
  column.map((value) => (value === null || Number.isInteger(value) ? value : Number(value.toPrecision(3))));

export const highest = (values: readonly number[]) => values.reduce((a, b) => Math.max(a, b));
const lowest = (values: readonly number[]) => values.reduce((a, b) => Math.min(a, b));
export const sum = (values: Column) => values.reduce<number>((total, value) => total + (value ?? 0), 0);
export const middleOf = (values: readonly number[]) => median(values, 'upper');

/** From the palette's far end, so as not to be taken for the first pods. */
export const backendColor = (index: number) => PALETTE_SIZE - 1 - (index % PALETTE_SIZE);

/** One value for each bucket, from those columns that have one there. */
export function across(columns: readonly Column[], combine: (values: readonly number[]) => number): Column {
  return (columns[0] ?? []).map((_, bucket) => {
    const values = columns.map((column) => column[bucket]).filter((value) => typeof value === 'number');
    return values.length === 0 ? null : combine(values);
  });
}

/** A share over blocks of `size` buckets, in which each bucket counts by its requests. */
export function pooled(share: Column, admitted: readonly number[], size: number): Column {
  const blocks = Array.from({ length: Math.ceil(share.length / size) }, (_, block) => {
    const shares = share.slice(block * size, (block + 1) * size);
    const counts = admitted.slice(block * size, (block + 1) * size);
    if (sum(counts) === 0 || shares.every((value) => value === null)) return null;
    return sum(shares.map((value, index) => (value ?? 0) * (counts[index] ?? 0))) / sum(counts);
  });
  return share.map((_, bucket) => blocks[Math.floor(bucket / size)] ?? null);
}

/** What a baseline of `--compare` has in place of the run's own. */
export interface Rival<Series> {
  readonly policy: string;
  readonly series: Series | undefined;
}

export function rivalLines<Series>(
  rivals: readonly Rival<Series>[],
  what: string | ((series: Series) => string),
  columnOf: (series: Series) => Column | undefined,
): Line[] {
  return rivals.flatMap(({ policy, series }, index) => {
    const values = series && columnOf(series);
    const color = `baseline-${(index % 4) as 0 | 1 | 2 | 3}` as const;
    if (!series || !values) return [];
    return {
      label: `${policy}, ${typeof what === 'string' ? what : what(series)}`,
      color,
      values: rounded(values),
      isDashed: true,
    };
  });
}

/** Many as one: their median, inside a band from the lowest to the highest. */
export function bandLines(noun: string, middles: readonly Column[], lows = middles, highs = middles): Line[] {
  if (middles.length === 0) return [];
  const range = { low: rounded(across(lows, lowest)), high: rounded(across(highs, highest)) };
  return [{ label: countOf(middles.length, noun), color: 'quiet', values: rounded(across(middles, middleOf)), range }];
}
