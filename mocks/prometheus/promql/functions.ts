import { memoize } from '../../../platform/grouping.ts';
import type { Labels, Sample } from '../../../platform/metrics-query.ts';
import { labelSet, labelValue, METRIC_NAME, NO_LABELS, withLabel } from '../storage/label-set.ts';
import { PromqlError } from './error.ts';
import { argument, mapValues, type PromqlFunction, type RangeWindow, requireDistinct, stringOf } from './evaluation.ts';
import type { Expression, FunctionCall } from './expression.ts';
import { HISTOGRAM_FUNCTIONS } from './histograms.ts';
import { RANGE_FUNCTIONS } from './range-functions.ts';
import { compileRegex, compileTemplate } from './regex.ts';
import { sortByValue } from './statistics.ts';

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
    apply([samples, ...scalars]: [Sample[], ...number[]], { position }) {
      const map = mapOf(...scalars);
      return map ? mapValues(samples, position, map) : [];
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
    apply: ([samples]: [Sample[]?], { position }, atMs) =>
      mapValues(samples ?? [{ labels: NO_LABELS, value: atMs / 1000 }], position, map),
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

const VALUE_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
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

/** Nested calls can double a label at each level. */
const MAX_LABEL_LENGTH = 65_536;

/** Gives the pieces of the new label's value, or nothing to leave the series as it is. */
type Rewrite = (labels: Labels) => string[] | undefined;

export function requireLabelName(expression: Expression): string {
  const name = stringOf(expression);
  if (name === '') throw new PromqlError('a label name cannot be empty', expression.position);
  if (name.includes('\ufffd')) throw new PromqlError('a label name must be valid UTF-8', expression.position);
  return name;
}

function rewriting(rewriteOf: (call: FunctionCall) => Rewrite): PromqlFunction {
  const relabellerOf = memoize((call: FunctionCall) => {
    const destination = requireLabelName(argument(call, 1));
    const rewrite = rewriteOf(call);
    return memoize((labels: Labels) => {
      const pieces = rewrite(labels);
      if (!pieces) return labels;
      if (pieces.reduce((length, piece) => length + piece.length, 0) > MAX_LABEL_LENGTH) {
        throw new PromqlError(`${call.name} makes a label of over ${MAX_LABEL_LENGTH} characters`, call.position);
      }
      return withLabel(labels, destination, pieces.join(''));
    });
  });
  return {
    parameters: ['vector', 'string', 'string', 'string', 'string'],
    check: relabellerOf,
    apply([samples]: [Sample[]], call) {
      const relabel = relabellerOf(call);
      const relabelled = samples.map(({ labels, value }) => ({ labels: relabel(labels), value }));
      return requireDistinct(relabelled, call.position);
    },
  };
}

function replace(call: FunctionCall): Rewrite {
  const template = stringOf(argument(call, 2));
  const source = stringOf(argument(call, 3));
  const regex = compileRegex(stringOf(argument(call, 4)), argument(call, 4).position);
  const expand = compileTemplate(template, regex);
  return (labels) => {
    const groups = regex.match(labelValue(labels, source));
    return groups && expand(groups);
  };
}

function join(call: FunctionCall): Rewrite {
  const separator = stringOf(argument(call, 2));
  const sources = call.operands.slice(3).map(requireLabelName);
  return (labels) => sources.flatMap((source) => [separator, labelValue(labels, source)]).slice(1);
}

const LABEL_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
  label_replace: rewriting(replace),
  label_join: { ...rewriting(join), parameters: ['vector', 'string', 'string', 'string'], last: 'repeated' },
};

const absence = (call: FunctionCall) => [{ labels: impliedLabels(argument(call, 0)), value: 1 }];

/** A missing series' labels: `{a="1", b=~"2"}` implies only a="1", and `{a="1", a="2"}` nothing. */
const impliedLabels = memoize((expression: Expression): Labels => {
  if (expression.kind !== 'selector' && expression.kind !== 'range') return NO_LABELS;
  const alreadySet = new Set([METRIC_NAME]);
  return labelSet(
    expression.matchers.map(({ name, operator, value }) => {
      if (operator !== '=' || alreadySet.has(name)) return [name, ''];
      alreadySet.add(name);
      return [name, value];
    }),
  );
});

/** Every function that we evaluate. The parser refuses any other by name. */
export const FUNCTIONS: ReadonlyMap<string, PromqlFunction> = new Map(
  Object.entries<PromqlFunction>({
    ...RANGE_FUNCTIONS,
    ...VALUE_FUNCTIONS,
    ...LABEL_FUNCTIONS,
    ...HISTOGRAM_FUNCTIONS,
    scalar: {
      parameters: ['vector'],
      returns: 'scalar',
      apply: ([[only, another]]: [Sample[]]) => (only && !another ? only.value : Number.NaN),
    },
    vector: { parameters: ['scalar'], apply: ([value]: [number]) => [{ labels: NO_LABELS, value }] },
    sort: { parameters: ['vector'], apply: ([samples]: [Sample[]]) => sortByValue(samples, 'ascending') },
    sort_desc: { parameters: ['vector'], apply: ([samples]: [Sample[]]) => sortByValue(samples, 'descending') },
    absent: {
      parameters: ['vector'],
      apply: ([samples]: [Sample[]], call) => (samples.length > 0 ? [] : absence(call)),
    },
    absent_over_time: {
      parameters: ['matrix'],
      apply: ([{ series }]: [RangeWindow], call) => (series.length > 0 ? [] : absence(call)),
    },
    pi: { parameters: [], returns: 'scalar', apply: () => Math.PI },
    time: { parameters: [], returns: 'scalar', apply: (_, __, atMs) => atMs / 1000 },
    // Of anything computed. `compile` gives a selector's samples their own times.
    timestamp: {
      parameters: ['vector'],
      apply: ([samples]: [Sample[]], call, atMs) => mapValues(samples, argument(call, 0).position, () => atMs / 1000),
    },
  }),
);
