import { NO_LABELS } from '../storage/label-set.ts';
import { argument, mapValues, type PromqlFunction } from './evaluation.ts';

const DAY_MS = 86_400_000;
/** The calendar repeats every 400 years, weekdays included. That lets us read times too far off for a Date. */
const CYCLE_YEARS = 400;
const CYCLE_SECONDS = 146_097 * 86_400;

/** `mapOf` takes the scalar arguments. When it gives no function, the result is empty. */
function mapping(
  scalarCount: number,
  mapOf: (...scalars: number[]) => ((value: number) => number) | undefined,
): PromqlFunction {
  return {
    parameters: ['vector', ...Array<'scalar'>(scalarCount).fill('scalar')],
    returns: 'vector',
    compile(call, compiler) {
      const vector = compiler.vector(argument(call, 0));
      const scalars = call.operands.slice(1).map((operand) => compiler.scalar(operand));
      return (atMs, evaluation) => {
        const samples = vector(atMs, evaluation);
        const map = mapOf(...scalars.map((scalar) => scalar(atMs, evaluation)));
        return map ? mapValues(samples, call.position, map) : [];
      };
    },
  };
}

/** Reads a field of a Unix time in UTC: of each sample's value, or of the time of the query. */
function calendar(field: (date: Date, yearsLeftOut: number) => number): PromqlFunction {
  const map = (seconds: number) => {
    if (!(Math.abs(seconds) < 2 ** 63)) return Number.NaN;
    const withinCycle = Math.trunc(seconds) % CYCLE_SECONDS;
    return field(new Date(withinCycle * 1000), CYCLE_YEARS * Math.round((seconds - withinCycle) / CYCLE_SECONDS));
  };
  return {
    parameters: ['vector'],
    last: 'optional',
    returns: 'vector',
    compile({ operands: [operand], position }, compiler) {
      if (!operand) return (atMs) => [{ labels: NO_LABELS, value: map(atMs / 1000) }];
      const vector = compiler.vector(operand);
      return (atMs, evaluation) => mapValues(vector(atMs, evaluation), position, map);
    },
  };
}

function clampBetween(least: number, most: number): ((value: number) => number) | undefined {
  if (most < least) return undefined;
  // In Go's min and max, the infinity on the winning side beats NaN.
  return (value) => {
    const capped = most === -Infinity || value === -Infinity ? -Infinity : Math.min(most, value);
    return least === Infinity || capped === Infinity ? Infinity : Math.max(least, capped);
  };
}

function roundTo(nearest = 1): (value: number) => number {
  const inverse = 1 / nearest;
  return (value) => Math.floor(value * inverse + 0.5) / inverse;
}

const { abs, ceil, floor, exp, sqrt, log2, log10, sin, cos, tan, asin, acos, atan } = Math;
const { sinh, cosh, tanh, asinh, acosh, atanh } = Math;

const MATHS: Readonly<Record<string, (value: number) => number>> = {
  ...{ abs, ceil, floor, exp, sqrt, log2, log10, ln: Math.log, sgn: Math.sign },
  ...{ sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh },
  deg: (radians) => (radians * 180) / Math.PI,
  rad: (degrees) => (degrees * Math.PI) / 180,
};

export const VALUE_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
  ...Object.fromEntries(Object.entries(MATHS).map(([name, map]) => [name, mapping(0, () => map)])),
  round: { ...mapping(1, roundTo), last: 'optional' },
  clamp: mapping(2, clampBetween),
  clamp_min: mapping(1, (least) => clampBetween(least, Infinity)),
  clamp_max: mapping(1, (most) => clampBetween(-Infinity, most)),
  minute: calendar((date) => date.getUTCMinutes()),
  hour: calendar((date) => date.getUTCHours()),
  day_of_week: calendar((date) => date.getUTCDay()),
  day_of_month: calendar((date) => date.getUTCDate()),
  day_of_year: calendar((date) => (date.getTime() - date.setUTCMonth(0, 1)) / DAY_MS + 1),
  days_in_month: calendar((date) => new Date(date.setUTCMonth(date.getUTCMonth() + 1, 0)).getUTCDate()),
  month: calendar((date) => date.getUTCMonth() + 1),
  year: calendar((date, yearsLeftOut) => date.getUTCFullYear() + yearsLeftOut),
};
