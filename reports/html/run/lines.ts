import { countOf } from '../../figures.ts';
import type { Column } from '../../series.ts';
import type { Line } from '../timeline.ts';
import { across, highest, lowest, median, rounded } from './columns.ts';

/** What a baseline of `--compare` has in place of the run's own. */
export interface Rival<Series> {
  readonly policy: string;
  readonly series: Series | undefined;
}

export function rivalLines<Series>(
  rivals: readonly Rival<Series>[],
  what: string,
  columnOf: (series: Series) => Column | undefined,
): Line[] {
  return rivals.flatMap(({ policy, series }, index) => {
    const values = series && columnOf(series);
    const color = index % 2 === 0 ? 'baseline-0' : 'baseline-1';
    return values ? [{ label: `${policy}, ${what}`, color, values: rounded(values), isDashed: true }] : [];
  });
}

/** Many as one: their median, inside a band from the lowest to the highest. */
export function crowdLines(noun: string, middles: readonly Column[], lows = middles, highs = middles): Line[] {
  if (middles.length === 0) return [];
  const range = { low: rounded(across(lows, lowest)), high: rounded(across(highs, highest)) };
  return [{ label: countOf(middles.length, noun), color: 'quiet', values: rounded(across(middles, median)), range }];
}
