import type { WeightEntry } from '../../platform/annotations/weights.ts';
import { concat } from '../../platform/grouping.ts';
import type { Backend, Member, Rule } from '../../platform/members.ts';
import type { AnnotationStyle } from '../settings.ts';
import { apportion, defaultTotal, isCoarse } from './apportion.ts';
import { backendId } from './pools.ts';

export interface Slot {
  readonly backend: Backend;
  readonly member: Member;
  /** Its part of its pool. */
  readonly share: number;
  readonly reason: string;
}

export interface MemberWeight {
  readonly key: string;
  readonly address: string;
  readonly pod: string | undefined;
  readonly weight: number;
  readonly reason: string;
}

/** The key under which the annotation lists each backend of a route. */
export function keysOf(rules: readonly Rule[], style: AnnotationStyle): (backend: Backend) => string {
  if (style.keys !== 'pool') return ({ name }) => name;
  const order = [...new Set(concat(rules).map(backendId))];
  return (backend) => `pool-${order.indexOf(backendId(backend)) + 1}`;
}

/** The numbers that the annotation is to hold, and the total that they reach. */
export function weigh(
  pools: readonly (readonly Slot[])[],
  rules: readonly Rule[],
  style: AnnotationStyle,
  written: readonly WeightEntry[],
  /** Set where a pool is so near its capacity that a point of weight matters. */
  turn?: number,
) {
  // A pool's part of the total follows its size, so that every pod's weight is equally fine.
  const slots = pools.map((pool) => pool.map((slot) => ({ slot, share: slot.share * pool.length })));
  const divisions = style.scope === 'route' ? [concat(slots)] : slots;
  const largest = Math.max(0, ...divisions.map((division) => division.length));
  const total = style.total !== undefined && style.total >= largest ? style.total : defaultTotal(largest);
  const unit = style.numbers === 'float' ? 100 : 1;
  const keyOf = keysOf(rules, style);

  const writtenAt = new Map(written.map(({ address, weight }) => [address, weight]));

  const weights = divisions.map((division) => {
    const shares = division.map(({ share }) => share);
    const before = division.map(({ slot }) => (writtenAt.get(slot.member.address) ?? 0) * unit);
    const units = apportion(
      shares,
      total * unit,
      unit,
      before,
      isCoarse(total * unit, division.length) ? turn : undefined,
    );
    return division.map(({ slot: { backend, member, reason } }, index): MemberWeight => {
      const key = keyOf(backend);
      return { key, address: member.address, pod: member.pod, weight: (units[index] as number) / unit, reason };
    });
  });
  return { weights: concat(weights), total };
}
