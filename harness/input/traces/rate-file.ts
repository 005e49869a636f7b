import { basename } from 'node:path';
import { formatDuration } from '../../../platform/duration.ts';
import { median } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { listOf, plainCountOf, shown, unknownWord } from '../../../platform/wording.ts';
import type { RatePoint } from '../../model/arrivals.ts';
import { LIMITS } from '../../model/limits.ts';
import { readTimeTable } from '../tables/time-table.ts';
import { readLegend } from './rate-legend.ts';

/** Rows this many usual intervals apart have lost some between them. */
const GAP_INTERVALS = 3;
/** Whole numbers that climb past this may be a counter's. A ramp that someone typed, such as 5, 10, 20, seldom goes so far. */
const LEAST_SUSPECT_TOTAL = 100;

/** A smaller `scale` may be how its user turns tokens into requests. */
const MAX_CONVERTING_SCALE = 0.05;

/** What the user says of a file. `per` is in milliseconds. */
interface RateOptions {
  readonly scale: number;
  readonly column?: string | undefined;
  readonly per?: number | undefined;
  readonly counter?: boolean | undefined;
}

interface Reading {
  readonly line: number;
  readonly atMs: number;
  readonly value: number;
  /** Where its cell has a unit. */
  readonly seconds: number | undefined;
}

type Column = ReturnType<typeof readColumn>;

const isWhole = ({ value }: Reading) => Math.abs(value - Math.round(value)) < 1e-6;
const stepsOf = <Item>(items: readonly Item[]) => items.slice(1).map((to, at) => ({ from: items[at] as Item, to }));

function readColumn(file: string, column: string | undefined) {
  let name = '';
  const { names, rows } = readTimeTable(readTextFile(file, LIMITS.fileBytes), file, (all) => {
    const named = all.filter(Boolean);
    if (column === undefined && named.length !== 1)
      throw refusal(file, `has several columns of values; choose ${listOf(named.slice(0, 9).map(shown))} with column`);
    name = column ?? (named[0] as string);
    if (!all.includes(name)) throw refusal(file, unknownWord('column', name, all));
    if (all.indexOf(name) !== all.lastIndexOf(name))
      throw refusal(file, `has the column ${shown(name)} twice; rename one`);
    return [name];
  });
  const [at, startMs] = [names.indexOf(name), rows[0]?.atMs ?? 0];
  const readings: Reading[] = rows.flatMap(({ line, atMs, values, seconds }) =>
    values[at] === undefined ? [] : { line, atMs: atMs - startMs, value: values[at], seconds: seconds[at] },
  );
  const intervalsMs = stepsOf(rows).map(({ from, to }) => {
    if (to.atMs === from.atMs) throw refusal({ file, line: to.line }, `has the same time as line ${from.line}`);
    return to.atMs - from.atMs;
  });
  if (readings.length < 2 || readings.every(({ value }) => value === 0))
    throw refusal(file, 'needs at least two rates, and one above 0');
  const stepMs = median(intervalsMs);
  const gaps = intervalsMs.filter((ms) => ms > GAP_INTERVALS * stepMs).length;
  const missing = [
    ...(rows.length > readings.length ? [`${plainCountOf(rows.length - readings.length, 'row')} with no value`] : []),
    ...(gaps > 0 ? [`${plainCountOf(gaps, 'gap')} between rows`] : []),
  ];
  return { file, name, readings, stepMs, missing, endMs: (rows.at(-1)?.atMs ?? 0) - startMs + stepMs };
}

/** How often the values rise and fall. A `dip` keeps over half of the value, which a restart seldom does. */
function movesOf(readings: readonly Reading[]) {
  const steps = stepsOf(readings);
  const falls = steps.filter(({ from, to }) => to.value < from.value);
  return {
    rises: steps.filter(({ from, to }) => to.value > from.value).length,
    falls: falls.length,
    dips: falls.filter(({ from, to }) => to.value > from.value / 2).length,
  };
}

/** Whether the column is a counter, or else the seconds that its values are counted over. Throws where that is in doubt. */
function settleUnit({ file, name, readings, stepMs }: Column, { per, counter, scale }: RateOptions) {
  if (counter) return { isCounter: true };
  if (per) return { seconds: per / 1000 };
  const step = formatDuration(Math.round(stepMs));
  const advice = `add per: 1s if they are rates, per: ${step} if they are counts in each ${step}, or counter: true if they are a running total`;
  const refuse = (cause: string, remedy = advice) =>
    refusal(file, `has the column ${shown(name)}, ${cause}; ${remedy}`);
  const { measure: said, isQuery, other } = readLegend(name, stepMs);
  // Grafana names the file after its panel.
  const title = /^(.+)-data-/.exec(basename(file))?.[1] ?? '';
  const measure = said === 'unsaid' ? readLegend(title, stepMs).measure : said;
  if (other && scale > MAX_CONVERTING_SCALE)
    throw refuse(
      `which says ${shown(other)}, and so is no rate of requests`,
      'export one, such as sum(rate(vllm:request_success_total[1m])), or add per: 1s if it is',
    );

  const isScaledFrom = (seconds: number) => seconds > 1 && Math.abs(scale * seconds - 1) < 0.03;
  const cellSeconds = isQuery ? undefined : readings.find(({ seconds }) => seconds)?.seconds;
  const seconds = cellSeconds ?? (typeof measure === 'number' ? measure : undefined);
  if (seconds) {
    if (isScaledFrom(seconds) && !isQuery) throw refuse('which is already converted to rates a second', 'remove scale');
    return { seconds: isScaledFrom(seconds) ? 1 : seconds, byCells: !isQuery };
  }
  const { rises, falls, dips } = movesOf(readings);
  const areWhole = readings.every(isWhole);
  const climbs = rises >= 3 && 2 * rises >= readings.length && 20 * dips <= rises;
  // Outside a server's metrics, request_count is as often a count in each interval, so its values must bear it out.
  const isBorneOut = /count\b/i.test(name) && !name.includes(':') ? climbs : rises > falls && rises >= 4 * dips;
  if (!climbs && (isScaledFrom(stepMs / 1000) || isScaledFrom(60))) return { seconds: 1 };
  if (measure === 'counter' && counter !== false) {
    if (areWhole && isBorneOut) return { isCounter: true };
    throw refuse("which is named as a counter, but whose values do not rise as a counter's do");
  }
  if (measure === 'unclear') throw refuse('a query whose unit cannot be told');
  if (areWhole && climbs && counter !== false && readings.some(({ value }) => value > LEAST_SUSPECT_TOTAL))
    throw refuse("whose values climb as a counter's do");
  if (measure === 'count' && (areWhole || /increase|delta/i.test(name)))
    throw refuse('which counts requests, and does not say over what time');
  if (!areWhole || stepMs <= 1000) return { seconds: 1 };
  const doubt = `names no unit for ${shown(name)}, whose whole numbers are read as requests a second; ${advice}`;
  return { seconds: 1, doubt };
}

/** Each rise is spread evenly over its interval. A fall is a restart, which hides that interval's requests. */
function ratesOfCounter(readings: readonly Reading[]) {
  return stepsOf(readings).flatMap(({ from, to }, at) => {
    // A sum of counters also falls when one pod misses a scrape, and then leaps back.
    const before = readings[at - 1]?.value ?? 0;
    const isLeapBack = from.value < before && to.value >= before;
    if (to.value < from.value || isLeapBack) return [];
    const lengthMs = to.atMs - from.atMs;
    const perSecond = (1000 * (to.value - from.value)) / lengthMs;
    // The curve takes no two points at one time.
    return [from.atMs, to.atMs - lengthMs / 1e6].map((atMs) => ({ line: to.line, atMs, perSecond }));
  });
}

/** A dashboard's export as requests a second. The last rate holds for one more interval, as each of the others does. Throws `InputError`. */
export function readRateCurve(file: string, options: RateOptions) {
  const column = readColumn(file, options.column);
  const { name, readings, missing } = column;
  const { isCounter, seconds = 1, byCells, doubt } = settleUnit(column, options);
  const secondsOf = (reading: Reading) => (byCells && reading.seconds) || seconds;
  const rates = isCounter
    ? ratesOfCounter(readings)
    : readings.map((reading) => ({ ...reading, perSecond: reading.value / secondsOf(reading) }));
  const points = rates.map(({ line, atMs, perSecond }): RatePoint => {
    if (perSecond * options.scale > LIMITS.ratePerSecond)
      throw refusal({ file, line }, `has a rate over the limit of ${LIMITS.ratePerSecond}`);
    return { atMs, perSecond: perSecond * options.scale };
  });
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || points.every(({ perSecond }) => perSecond === 0))
    throw refusal(file, `has the counter ${shown(name)}, which never rises`);

  const falls = isCounter ? movesOf(readings).falls : 0;
  const longestSeconds = readings.reduce((longest, reading) => Math.max(longest, secondsOf(reading)), 0);
  const source = isCounter ? 'a running total' : `counts in ${formatDuration(1000 * longestSeconds)}`;
  const notes = [
    (isCounter || longestSeconds !== 1) && `converted ${shown(name)} to rates a second, from ${source}`,
    falls > 0 && `interpolated over ${plainCountOf(falls, 'reset')} of the counter`,
    !isCounter && missing.length > 0 && `interpolated over ${listOf(missing, 'and')}; write 0 where nothing arrived`,
  ].filter((note) => note !== false);
  const endMs = isCounter ? (readings.at(-1) as Reading).atMs : column.endMs;
  return {
    points: [...(first.atMs > 0 ? [{ ...first, atMs: 0 }] : []), ...points, { ...last, atMs: endMs }],
    notes,
    doubt,
  };
}
