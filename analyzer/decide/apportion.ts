import { sum } from '../../platform/numbers.ts';

export const isCoarse = (total: number, members: number) => total < 50 * members;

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
