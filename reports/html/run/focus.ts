import type { Column, MemberSeries } from '../../series.ts';
import { PALETTE_SIZE } from '../timeline.ts';
import { across, median, sum } from './columns.ts';

const MOST_BESIDE_A_BAND = 4;

/** Whether the name stands in the text as a word: `llama-1` does not in `llama-10`. */
export const mentions = (text: string, name: string) => ` ${text} `.replace(/[,:]/g, ' ').includes(` ${name} `);

/**
 * The members that get a line of their own: all of a few. Of many, those that `subjects` name, earliest subject first,
 * and then those whose weight strays furthest from the rest.
 */
export function inFocus(members: readonly MemberSeries[], subjects: readonly string[]): readonly MemberSeries[] {
  if (members.length <= PALETTE_SIZE) return members;
  return byInterest(members, subjects).slice(0, MOST_BESIDE_A_BAND);
}

export function byInterest(members: readonly MemberSeries[], subjects: readonly string[]): MemberSeries[] {
  const usual = across(
    members.map(({ weight }) => weight.mean),
    median,
  );
  const strayOf = (weights: Column) =>
    sum(weights.map((weight, at) => (weight === null ? 0 : Math.abs(weight - (usual[at] ?? 0)))));
  return members
    .map((member) => {
      const named = subjects.findIndex((subject) => mentions(subject, member.pod));
      return { member, rank: named < 0 ? subjects.length : named, stray: strayOf(member.weight.mean) };
    })
    .sort((a, b) => a.rank - b.rank || b.stray - a.stray)
    .map(({ member }) => member);
}
