import * as z from 'zod';
import { formatDuration } from '../../../platform/duration.ts';
import { durationOfAtLeast } from '../../../platform/fields.ts';
import { isObject } from '../../../platform/json.ts';
import { lowMedian, sum } from '../../../platform/numbers.ts';
import { InputError } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { countOf, listOf, shown, unknownWord } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { RatePlan, RatePoint, Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { readTimeTable } from '../traces/time-table.ts';

const positiveRate = z.number().positive().max(LIMITS.ratePerSecond);
export const rateOrSilence = z.number().min(0).max(LIMITS.ratePerSecond);

export const ramp = z
  .strictObject({
    from: rateOrSilence.describe('Arrivals a second when the ramp starts.'),
    to: rateOrSilence.describe('Arrivals a second when the ramp ends.'),
  })
  .refine(({ from, to }) => from + to > 0, { path: ['to'], error: 'must be above 0 when from is 0' });

export const burst = z
  .strictObject({
    every: durationOfAtLeast('1s').describe('From the start of one burst to the next.'),
    for: durationOfAtLeast('1ms').describe('How long each lasts.'),
    rate: positiveRate.describe('Arrivals a second during one.'),
  })
  .refine((wave) => wave.for < wave.every, { path: ['for'], error: 'must be shorter than every' })
  .transform((wave) => ({ everyMs: wave.every, forMs: wave.for, perSecond: wave.rate }));

export const rateTable = z.strictObject({
  file: z.string().min(1).describe('A table of times and rates, such as a CSV that Grafana exports.'),
  scale: z.number().positive().default(1).describe('Each rate is multiplied by this.'),
  column: z.string().min(1).optional().describe('The column of rates, where it has several.'),
});

const PER_MINUTE = /\/ ?m(in(ute)?)?\b|per[ _]min|(?<![a-z])[rq]pm(?![a-z])/i;
const PER_HOUR = /\/ ?h(r|our)?\b|per[ _]hour/i;

function secondsOf(legend: string): number {
  const [name = ''] = legend.split('{');
  return PER_MINUTE.test(name) ? 60 : PER_HOUR.test(name) ? 3600 : 1;
}

/** Rows this many usual intervals apart have lost some between them. */
const GAP_INTERVALS = 3;

/** Throws `InputError`. The last rate holds for one more interval, as each of the others does. */
function readCurve(file: string, { column, scale }: z.output<typeof rateTable>) {
  const refusal = (message: string, line?: number) => new InputError([{ file, line, message }]);
  let name = '';
  const choose = (all: readonly string[]) => {
    const named = all.filter(Boolean);
    if (column === undefined && named.length !== 1)
      throw refusal(`has several columns of values; choose ${listOf(named.slice(0, 9).map(shown))} with column`);
    name = column ?? (named[0] as string);
    if (!all.includes(name)) throw refusal(unknownWord('column', name, all));
    if (all.indexOf(name) !== all.lastIndexOf(name)) throw refusal(`has the column ${shown(name)} twice; rename one`);
    return [name];
  };
  const { names, converted, rows } = readTimeTable(readTextFile(file, LIMITS.fileBytes), file, { choose, secondsOf });
  if (converted.has(name) && Math.round(1 / scale) === 60)
    throw refusal(`has the column ${shown(name)}, which is already converted to rates a second; remove scale`);
  const points = rows.flatMap(({ line, atMs, values }, index) => {
    const value = values[names.indexOf(name)];
    if (atMs === rows[index - 1]?.atMs) throw refusal(`has the same time as line ${rows[index - 1]?.line}`, line);
    if ((value ?? 0) * scale > LIMITS.ratePerSecond)
      throw refusal(`has a rate over the limit of ${LIMITS.ratePerSecond}`, line);
    return value === undefined ? [] : { atMs: atMs - (rows[0]?.atMs ?? 0), perSecond: value * scale };
  });
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || first === last || !points.some(({ perSecond }) => perSecond > 0))
    throw refusal('needs at least two rates, and one above 0');
  const intervalsMs = rows.slice(1).map(({ atMs }, at) => atMs - (rows[at]?.atMs ?? 0));
  const usualMs = lowMedian(intervalsMs);
  const gaps = intervalsMs.filter((ms) => ms > GAP_INTERVALS * usualMs).length;
  const missing = [
    ...(rows.length > points.length ? [`${countOf(rows.length - points.length, 'row')} with no value`] : []),
    ...(gaps > 0 ? [`${countOf(gaps, 'gap')} between rows`] : []),
  ];
  const notes = [
    ...(converted.has(name) ? [`converted ${shown(name)} to rates a second`] : []),
    ...(missing.length > 0 ? [`interpolated over ${listOf(missing, 'and')}; write 0 where nothing arrived`] : []),
  ];
  const endMs = sum(intervalsMs) + usualMs;
  return { points: [...(first.atMs > 0 ? [{ ...first, atMs: 0 }] : []), ...points, { ...last, atMs: endMs }], notes };
}

function readRateTable(field: Field, windowMs: number): RatePlan | undefined {
  const table = parse(field, rateTable);
  return (
    table &&
    field.at('file').readFile((file) => {
      const { points, notes } = readCurve(file, table);
      const spanMs = (points.at(-1) as RatePoint).atMs;
      const areas = points.slice(1).map((to, at) => {
        const from = points[at] as RatePoint;
        return ((from.perSecond + to.perSecond) / 2) * (to.atMs - from.atMs);
      });
      const perSecond = sum(areas) / spanMs;
      const use =
        spanMs < windowMs
          ? '; nothing is sent after that'
          : spanMs > windowMs
            ? `; the first ${formatDuration(windowMs)} is played`
            : '';
      const span = formatDuration(Math.round(spanMs));
      field.origin.findings.note(
        'info',
        'trace-read',
        `${file}: read as a rate curve: ${Number(perSecond.toPrecision(3))} requests a second over ${span}${use}`,
      );
      for (const note of notes) field.origin.findings.note('info', 'trace-rows', `${file}: ${note}`);
      return { perSecond, points };
    })
  );
}

function readBase(field: Field, hasBursts: boolean, windowMs: number): RatePlan | undefined {
  if (field.at('file').isGiven) {
    return hasBursts ? field.at('file').report('cannot go with burst') : readRateTable(field, windowMs);
  }
  if (isObject(field.value)) {
    const ends = parse(field, ramp);
    return ends && { perSecond: ends.from, finalPerSecond: ends.to };
  }
  if (typeof field.value !== 'number')
    return field.report(`expected a number, {from, to} or {file}, got ${shown(field.value)}`);
  const perSecond = parse(field, hasBursts ? rateOrSilence : positiveRate);
  return perSecond === undefined ? undefined : { perSecond };
}

/** `rate` and `burst` of one item of `load`. */
export function readRate(load: Field, { fromMs, untilMs }: Window): RatePlan | undefined {
  const hasBursts = load.at('burst').isGiven;
  const base = readBase(load.at('rate'), hasBursts, untilMs - fromMs);
  if (!hasBursts) return base;
  const waves = parse(load.at('burst'), burst);
  return base && waves && { ...base, burst: waves };
}
