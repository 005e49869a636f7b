import { memoize } from '../../../platform/grouping.ts';
import { bySeries, type Labels, type Sample } from '../../../platform/metrics-query.ts';
import {
  describeLabels,
  dropLabels,
  keepLabels,
  labelSet,
  labelValue,
  signature,
  withoutName,
} from '../storage/label-set.ts';
import { PromqlError } from './error.ts';
import { groupLabeller, mapValues, type Operation, requireDistinct } from './evaluation.ts';
import type { Binary } from './expression.ts';
import { ARITHMETIC, COMPARISONS, SET_OPERATORS } from './operators.ts';

type Join = (sides: [Sample[], Sample[]]) => Sample[];

export function compileBinary(binary: Binary): Operation {
  if (binary.left.type === 'vector' && binary.right.type === 'vector')
    return SET_OPERATORS.has(binary.symbol) ? setJoin(binary) : matchingJoin(binary);
  const operate = operation(binary);
  if (binary.type === 'scalar') return ([left, right]: [number, number]) => operate(left, right);
  const applyTo = (samples: Sample[], apply: (value: number) => number) =>
    isFilter(binary) ? samples.filter(({ value }) => apply(value) === 1) : mapValues(samples, binary.position, apply);
  return binary.left.type === 'scalar'
    ? ([left, right]: [number, Sample[]]) => applyTo(right, (value) => operate(left, value))
    : ([left, right]: [Sample[], number]) => applyTo(left, (value) => operate(value, right));
}

/** A comparison gives 1 or 0. */
function operation({ symbol }: Binary): (left: number, right: number) => number {
  const compare = COMPARISONS.get(symbol);
  return ARITHMETIC.get(symbol) ?? ((left, right) => (compare?.(left, right) ? 1 : 0));
}

/** A comparison without `bool` keeps or drops samples, and leaves their names alone. */
function isFilter({ symbol, bool }: Binary): boolean {
  return COMPARISONS.has(symbol) && !bool;
}

function matchKey({ matching }: Binary): (labels: Labels) => string {
  const matched = groupLabeller(matching);
  return memoize((labels: Labels) => signature(matched(labels)));
}

function setJoin(binary: Binary): Join {
  const keyOf = matchKey(binary);
  const keysOf = bySeries((series) => new Set(series.map(keyOf)));
  if (binary.symbol === 'or') {
    return ([left, right]) => {
      if (left.length === 0) return right;
      if (right.length === 0) return left;
      const taken = keysOf(left);
      return left.concat(right.filter(({ labels }) => !taken.has(keyOf(labels))));
    };
  }
  const wanted = binary.symbol === 'and';
  return ([left, right]) => {
    const present = keysOf(right);
    return left.filter(({ labels }) => present.has(keyOf(labels)) === wanted);
  };
}

function matchingJoin(binary: Binary): Join {
  const { group, position } = binary;
  const swapped = group?.side === 'right';
  const keyOf = matchKey(binary);
  const labelsOf = resultLabeller(binary);
  const operate = operation(binary);
  const filter = isFilter(binary);
  const ambiguity = group
    ? 'grouping labels must ensure unique matches'
    : 'many-to-one matching must be explicit (group_left/group_right)';

  return ([left, right]) => {
    if (left.length === 0 || right.length === 0) return [];
    const partners = indexOneSide(swapped ? left : right, keyOf, binary);
    const matches = new Set<string>();
    const results: Sample[] = [];
    for (const sample of swapped ? right : left) {
      const key = keyOf(sample.labels);
      const partner = partners.get(key);
      if (!partner) continue;
      const labels = labelsOf(sample.labels, partner.labels);
      const match = group ? `${key.length}:${key}${signature(labels)}` : key;
      if (matches.has(match)) {
        throw new PromqlError(`multiple matches for labels ${describeLabels(labels)}: ${ambiguity}`, position);
      }
      matches.add(match);
      const leftValue = swapped ? partner.value : sample.value;
      const value = operate(leftValue, swapped ? sample.value : partner.value);
      if (!filter) results.push({ labels, value });
      else if (value === 1) results.push({ labels, value: leftValue });
    }
    return requireDistinct(results, position);
  };
}

function indexOneSide(samples: Sample[], keyOf: (labels: Labels) => string, binary: Binary): Map<string, Sample> {
  const index = new Map<string, Sample>();
  for (const sample of samples) {
    const twin = index.get(keyOf(sample.labels));
    if (twin) {
      const side = binary.group?.side === 'right' ? 'left' : 'right';
      const pair = `${describeLabels(twin.labels)} and ${describeLabels(sample.labels)}`;
      throw new PromqlError(
        `many-to-many matching not allowed: ${pair} on the ${side} of ${binary.symbol} match the same labels`,
        binary.position,
      );
    }
    index.set(keyOf(sample.labels), sample);
  }
  return index;
}

function resultLabeller(binary: Binary): (labels: Labels, partner: Labels) => Labels {
  const { matching, group } = binary;
  const named = isFilter(binary) ? (labels: Labels) => labels : withoutName;
  if (!group) {
    return memoize((labels: Labels) => (matching.keep ? keepLabels : dropLabels)(named(labels), matching.names));
  }
  if (group.names.length === 0) return named;
  const joined = memoize((labels: Labels) =>
    memoize((partner: Labels) =>
      labelSet([
        ...Object.entries(named(labels)),
        ...group.names.map((name) => [name, labelValue(partner, name)] as const),
      ]),
    ),
  );
  return (labels, partner) => joined(labels)(partner);
}
