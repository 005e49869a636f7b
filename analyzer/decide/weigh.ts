import type { WeightEntry } from '../../platform/annotations/weights.ts';
import { concat } from '../../platform/grouping.ts';
import type { Backend, Member, Rule } from '../../platform/members.ts';
import { sum } from '../../platform/numbers.ts';
import type { AnnotationStyle } from '../settings.ts';
import { backendId } from './pools.ts';

const isCoarse = (total: number, members: number) => total < 50 * members;

/** 100 for a small pool, as in every public sample. Beyond that, 100 is too coarse: rounding alone overloads pods. */
export function defaultTotal(members: number): number {
  let total = 100;
  while (members > 6 && isCoarse(total, members)) total *= 10;
  return total;
}

/** A member that was rounded up last time stays so until another's claim is this much better. Else noise flips it. */
const STICKINESS = 0.3;

/**
 * Whole numbers in proportion to `shares` that sum exactly to `total`, none below `floor`. Given a `turn`, the members
 * take turns at being rounded up, so that over time each gets its exact share.
 */
export function apportion(
  shares: readonly number[],
  total: number,
  floor = 1,
  before: readonly number[] = [],
  turn?: number,
): number[] {
  if (shares.length * floor > total) throw new RangeError(`${shares.length} members cannot share a total of ${total}`);
  const slots = shares.map((share, index) => ({ share, before: before[index] ?? 0, weight: floor, remainder: -1 }));

  // Raising the smallest to the floor leaves less for the rest, which may push the next one under it.
  const ascending = slots.toSorted((a, b) => a.share - b.share);
  let shareLeft = sum(shares);
  let totalLeft = total;
  let floored = 0;
  for (const { share } of ascending) {
    if (share * totalLeft >= floor * shareLeft || floored === slots.length - 1) break;
    shareLeft -= share;
    totalLeft -= floor;
    floored++;
  }
  const proportional = ascending.slice(floored);
  shareLeft = sum(proportional.map(({ share }) => share));
  for (const slot of proportional) {
    const quota = totalLeft * (shareLeft > 0 ? slot.share / shareLeft : 1 / proportional.length);
    slot.weight = Math.max(floor, Math.floor(quota));
    slot.remainder = quota - slot.weight + (turn === undefined && slot.before > slot.weight ? STICKINESS : 0);
  }

  const unassigned = total - sum(slots.map(({ weight }) => weight));
  for (const [index, slot] of turn === undefined ? [] : slots.entries())
    slot.remainder += ((index + (turn ?? 0) * unassigned) % slots.length) / slots.length;
  for (const slot of slots.toSorted((a, b) => b.remainder - a.remainder).slice(0, unassigned)) slot.weight++;
  return slots.map(({ weight }) => weight);
}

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
