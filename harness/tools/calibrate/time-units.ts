import { median } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { listOf } from '../../../platform/wording.ts';
import { quoteCell } from '../../input/traces/cells.ts';
import { type BenchmarkColumn, MS_PER_UNIT, type TimeUnit } from './columns.ts';
import type { Sheet } from './sheet.ts';

type Time = 'ttft' | 'gap';
export type GivenUnits = { readonly [time in Time]?: TimeUnit | undefined };
type Row = Readonly<Record<Time | 'promptTokens', number>>;

const UNITS = Object.keys(MS_PER_UNIT) as TimeUnit[];
/** A stated unit is believed this many times further out than a guessed one. */
const STATED_SLACK = 10;
const GAP_RANGE_MS = { least: 1, most: 2000 };
/** A first token takes about a step at least. In the quickest run, it takes at most a few steps and a slow prefill. */
const FIRST_TOKEN_STEPS = { least: 0.5, most: 50, morePerPromptToken: 0.2 };

/** The unit of each time column: from its header, else from a flag, else the only one that its values allow. */
export function settleUnits(
  sheet: Sheet,
  columns: Readonly<Record<Time, BenchmarkColumn>>,
  rows: readonly Row[],
  given: GivenUnits,
) {
  const notes: string[] = [];
  const settle = (time: Time, isPlausible: (msPerUnit: number, slack: number) => boolean): TimeUnit => {
    const { header, unit } = columns[time];
    const flag = `--${time}-unit`;
    const refused = (message: string) => refusal({ file: sheet.file, line: sheet.headerLine, field: header }, message);
    if (unit && given[time] && unit !== given[time]) throw refused(`is in ${unit}, but ${flag} says ${given[time]}`);
    const stated = unit ?? given[time];
    if (stated && isPlausible(MS_PER_UNIT[stated], STATED_SLACK)) return stated;
    const plausible = UNITS.filter((candidate) => isPlausible(MS_PER_UNIT[candidate], 1));
    const [only, another] = plausible;
    if (stated) {
      throw refused(`has values that no server gives in ${stated}${only ? `; are they in ${listOf(plausible)}?` : ''}`);
    }
    if (!only || another) {
      const readings = only ? `could be in ${listOf(plausible)}` : 'do not show one';
      throw refused(`names no unit, and its values ${readings}; put the unit in the header, or give ${flag}`);
    }
    notes.push(`${quoteCell(header)} names no unit, and is read in ${only}, the only one that its values allow`);
    return only;
  };

  const middleGap = median(
    rows.map((row) => row.gap),
    'upper',
  );
  const gap = settle(
    'gap',
    (scale, slack) => middleGap * scale >= GAP_RANGE_MS.least / slack && middleGap * scale <= GAP_RANGE_MS.most * slack,
  );
  const ttft = settle('ttft', (scale, slack) => {
    const { least, most, morePerPromptToken } = FIRST_TOKEN_STEPS;
    const stepsOf = (row: Row) => (row.ttft * scale) / (row.gap * MS_PER_UNIT[gap]);
    return (
      rows.filter((row) => stepsOf(row) >= least / slack).length > rows.length / 2 &&
      rows.some((row) => stepsOf(row) <= (most + morePerPromptToken * row.promptTokens) * slack)
    );
  });
  return { units: { ttft, gap }, notes };
}
