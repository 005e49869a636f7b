import * as z from 'zod';
import { formatDuration } from '../../../platform/duration.ts';
import { durationOfAtLeast } from '../../../platform/fields.ts';
import { isObject } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { shown } from '../../../platform/wording.ts';
import type { RatePlan, RatePoint } from '../../model/arrivals.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { readRateCurve } from '../traces/rate-file.ts';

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

export const rateTable = z
  .strictObject({
    file: z.string().min(1).describe('A table of times and rates, such as a CSV that Grafana exports.'),
    scale: z.number().positive().default(1).describe('Each rate is multiplied by this.'),
    column: z.string().min(1).optional().describe('The column of rates, where it has several.'),
    per: durationOfAtLeast('1ms')
      .optional()
      .describe('Each value is the requests in this time. By default, as its header says.'),
    counter: z.boolean().optional().describe('Whether the values are a running total. By default, as its header says.'),
  })
  .refine(({ per, counter }) => !(per && counter), { path: ['per'], error: 'cannot go with counter' });

function meanRateOf(points: readonly RatePoint[], spanMs: number): number {
  const areas = points.slice(1).map((to, at) => {
    const from = points[at] as RatePoint;
    return ((from.perSecond + to.perSecond) / 2) * (to.atMs - from.atMs);
  });
  return sum(areas) / spanMs;
}

function readRateTable(field: Field, windowMs: number): RatePlan | undefined {
  const table = parse(field, rateTable);
  if (!table) return undefined;
  return field.at('file').readFile((file) => {
    const { points, notes, doubt } = readRateCurve(file, table);
    const spanMs = (points.at(-1) as RatePoint).atMs;
    const perSecond = meanRateOf(points, spanMs);
    const curve = `${Number(perSecond.toPrecision(3))} requests a second over ${formatDuration(Math.round(spanMs))}`;
    const rest = spanMs > windowMs ? `the first ${formatDuration(windowMs)} is played` : 'nothing is sent after that';
    field.note('trace-read', `${file}: read as a rate curve: ${curve}${spanMs === windowMs ? '' : `; ${rest}`}`);
    for (const note of notes) field.note('trace-rows', `${file}: ${note}`);
    if (doubt) field.at('file').warn('trace-rows', `${file} ${doubt}`);
    return { perSecond, points };
  });
}

function readBase(field: Field, hasBursts: boolean, windowMs: number): RatePlan | undefined {
  if (field.has('file')) {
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
  const hasBursts = load.has('burst');
  const base = readBase(load.at('rate'), hasBursts, untilMs - fromMs);
  if (!hasBursts) return base;
  const waves = parse(load.at('burst'), burst);
  return base && waves && { ...base, burst: waves };
}
