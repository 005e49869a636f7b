import type { Rule } from '../../platform/members.ts';
import { sum } from '../../platform/numbers.ts';
import { poolsOf } from '../decide/pools.ts';
import { keysOf, type MemberWeight, weigh } from '../decide/weigh.ts';
import type { AnnotationStyle } from '../settings.ts';

/** The members that a script weighs, in their pools, each with the key that the annotation lists it under. */
export function slotsOf(rules: readonly Rule[], style: AnnotationStyle) {
  const keyOf = keysOf(rules, style);
  return poolsOf(rules, style.scope).map((pool) =>
    pool.flatMap((backend) => backend.members.map((member) => ({ backend, member, key: keyOf(backend) }))),
  );
}

/** A script's weights as it gave them, or scaled where the annotation cannot hold them. A zero stays zero. */
export function scriptWeights(
  given: ReadonlyMap<string, number>,
  rules: readonly Rule[],
  style: AnnotationStyle,
): MemberWeight[] {
  const pools = slotsOf(rules, style).map((pool) =>
    pool.flatMap((slot) => {
      const weight = given.get(slot.member.address);
      return weight === undefined ? [] : { ...slot, weight, reason: `got ${weight} from the script` };
    }),
  );
  const asGiven = pools.flat().map(({ key, member: { address, pod }, weight, reason }) => {
    return { key, address, pod, weight, reason };
  });
  const fits = (weight: number) =>
    style.numbers === 'integer' ? Number.isSafeInteger(weight) : weight <= Number.MAX_SAFE_INTEGER;
  if (asGiven.every(({ weight }) => fits(weight))) return asGiven;

  const shared = pools.map((pool) => {
    const positive = pool.filter(({ weight }) => weight > 0);
    // Through the largest, since the sum of finite numbers need not be finite.
    const largest = Math.max(...positive.map(({ weight }) => weight));
    const whole = sum(positive.map(({ weight }) => weight / largest));
    return positive.map((slot) => ({ ...slot, share: slot.weight / largest / whole }));
  });
  const { weights } = weigh(
    shared.filter((pool) => pool.length > 0),
    rules,
    style,
    [],
  );
  const scaled = new Map(weights.map(({ key, address, weight }) => [`${key} ${address}`, weight]));
  return asGiven.map((entry) => {
    const weight = scaled.get(`${entry.key} ${entry.address}`) ?? 0;
    return { ...entry, weight, reason: `${entry.reason}, scaled to ${weight}` };
  });
}
