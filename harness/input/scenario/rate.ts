import * as z from 'zod';
import { formatDuration } from '../../../platform/duration.ts';
import { durationOfAtLeast } from '../../../platform/fields.ts';
import { isObject } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { InputError } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { listOf, shown, unknownWord } from '../../../platform/wording.ts';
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
  scale: z
    .number()
    .positive()
    .default(1)
    .describe('Each rate is multiplied by this, such as 0.0167 for rates a minute.'),
  column: z.string().min(1).optional().describe('The column of rates, where it has several.'),
});

const PER_MINUTE = /\/ ?m(in(ute)?)?\b|per min|\brpm\b/i;

/** Throws `InputError`. The last rate holds for one more interval, as each of the others does. */
function readCurve(file: string, column: string | undefined, isScaled: boolean): RatePoint[] {
  const refusal = (message: string, line?: number) => new InputError([{ file, line, message }]);
  const text = readTextFile(file, LIMITS.fileBytes);
  const { names } = readTimeTable(text, file, () => false);
  const named = names.filter(Boolean);
  const name = column ?? (named.length === 1 ? named[0] : undefined);
  if (name === undefined)
    throw refusal(`has several columns of values; choose ${listOf(named.slice(0, 9).map(shown))} with column`);
  if (!names.includes(name)) throw refusal(unknownWord('column', name, names));
  const { rows } = readTimeTable(text, file, (other) => other === name);
  const points = rows.flatMap(({ line, atMs, values }, index) => {
    const value = values[names.indexOf(name)];
    if (atMs === rows[index - 1]?.atMs) throw refusal(`has the same time as line ${rows[index - 1]?.line}`, line);
    if ((value ?? 0) > LIMITS.ratePerSecond)
      throw refusal(`has a rate over the limit of ${LIMITS.ratePerSecond}`, line);
    return value === undefined ? [] : { atMs: atMs - (rows[0]?.atMs ?? 0), perSecond: value };
  });
  const [before, last] = points.slice(-2);
  if (!before || !last || !points.some(({ perSecond }) => perSecond > 0))
    throw refusal('needs at least two rates, and one above 0');
  if (PER_MINUTE.test(name) && !isScaled)
    throw refusal(`has the column ${shown(name)}, and rates are read as per second; add scale: 0.0167`);
  // A row with no value is bridged, at the start as anywhere else.
  const opening = points[0]?.atMs ? [{ ...points[0], atMs: 0 }] : [];
  return [...opening, ...points, { atMs: 2 * last.atMs - before.atMs, perSecond: last.perSecond }];
}

function readRateTable(field: Field, windowMs: number): RatePlan | undefined {
  const table = parse(field, rateTable);
  return (
    table &&
    field.at('file').readFile((file) => {
      const points = readCurve(file, table.column, field.at('scale').isGiven).map(({ atMs, perSecond }) => ({
        atMs,
        perSecond: perSecond * table.scale,
      }));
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
