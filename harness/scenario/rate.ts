import * as z from 'zod';
import { durationOfAtLeast } from '../../platform/fields.ts';
import { isObject } from '../../platform/json.ts';
import type { Field } from './input/field.ts';
import { parse } from './input/parse.ts';
import { shown } from './input/wording.ts';
import { LIMITS } from './limits.ts';
import type { RatePlan } from './scenario.ts';

const positiveRate = z.number().positive().max(LIMITS.ratePerSecond);
export const rateOrSilence = z.number().min(0).max(LIMITS.ratePerSecond);

export const ramp = z
  .strictObject({ from: rateOrSilence, to: rateOrSilence })
  .refine(({ from, to }) => from + to > 0, { path: ['to'], error: 'must be above 0 when from is 0' });

export const burst = z
  .strictObject({ every: durationOfAtLeast('1s'), for: durationOfAtLeast('1ms'), rate: positiveRate })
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
