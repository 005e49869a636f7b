import * as z from 'zod';
import { durationOfAtLeast } from '../../../platform/fields.ts';
import { isObject } from '../../../platform/json.ts';
import { shown } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { RatePlan } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';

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

function readBase(field: Field, hasBursts: boolean): RatePlan | undefined {
  if (isObject(field.value)) {
    const ends = parse(field, ramp);
    return ends && { perSecond: ends.from, finalPerSecond: ends.to };
  }
  if (typeof field.value !== 'number')
    return field.report(`expected a number or {from, to}, got ${shown(field.value)}`);
  const perSecond = parse(field, hasBursts ? rateOrSilence : positiveRate);
  return perSecond === undefined ? undefined : { perSecond };
}

/** `rate` and `burst` of one item of `load`. */
export function readRate(load: Field): RatePlan | undefined {
  const hasBursts = load.at('burst').isGiven;
  const base = readBase(load.at('rate'), hasBursts);
  if (!hasBursts) return base;
  const waves = parse(load.at('burst'), burst);
  return base && waves && { ...base, burst: waves };
}
