import { groupBy } from '../grouping.ts';
import type { Backend, Member, Rule } from '../members.ts';
import { sum } from '../numbers.ts';
import type { Scope, WeightEntry } from './weights.ts';

export interface MemberShare {
  readonly backend: Backend;
  readonly member: Member;
  /** The number that the annotation gives this member, if it gives one. */
  readonly written: number | undefined;
  /** Its part of the rule's traffic, from 0 to 1. */
  readonly share: number;
}

/**
 * How a rule's traffic divides when `entries` are read with `scope`. Entries are attributed by address, whatever
 * their key. A member that they omit gets the mean weight, and with no entries the declared weights hold.
 */
export function splitOf(rule: Rule, entries: readonly WeightEntry[], scope: Scope): MemberShare[] {
  const entriesByAddress = groupBy(entries, ({ address }) => address);
  const backends = rule.map((backend) => ({
    backend,
    written: backend.members.map((member) => weightOf(entriesByAddress.get(member.address), backend)),
  }));
  const routeMean = meanOf(backends.flatMap(({ backend, written }) => (backend.weight > 0 ? written : [])));

  const parts = backends.flatMap(({ backend, written }) => {
    const dividesRoute = scope === 'route' && routeMean !== undefined;
    const fallback = dividesRoute ? routeMean : (meanOf(written) ?? 1);
    const weights = written.map((weight) => weight ?? fallback);
    const shares = dividesRoute ? weights : proportionsOf(weights);
    const scale = dividesRoute ? Math.sign(backend.weight) : backend.weight;
    return backend.members.map((member, index) => ({
      backend,
      member,
      written: written[index],
      share: (shares[index] as number) * scale,
    }));
  });
  const shares = proportionsOf(parts.map(({ share }) => share));
  return parts.map((part, index) => ({ ...part, share: shares[index] as number }));
}

/** Scaled by the largest first, since a sum of huge weights could overflow. */
function proportionsOf(weights: readonly number[]): number[] {
  const largest = weights.reduce((most, weight) => Math.max(most, weight), 0) || 1;
  const total = sum(weights.map((weight) => weight / largest)) || 1;
  return weights.map((weight) => weight / largest / total);
}

/** The key matters only for a pod that is listed under several. */
function weightOf(candidates: readonly WeightEntry[] | undefined, backend: Backend): number | undefined {
  return (
    candidates?.find(({ key }) => key === backend.name)?.weight ?? meanOf(candidates?.map(({ weight }) => weight) ?? [])
  );
}

function meanOf(weights: readonly (number | undefined)[]): number | undefined {
  const known = weights.filter((weight) => weight !== undefined);
  return known.length > 0 ? sum(known.map((weight) => weight / known.length)) : undefined;
}
