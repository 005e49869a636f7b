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
  const entriesByAddress = new Map<string, WeightEntry[]>();
  for (const entry of entries)
    entriesByAddress.set(entry.address, [...(entriesByAddress.get(entry.address) ?? []), entry]);

  const backends = rule.map((backend) => ({
    backend,
    written: backend.members.map((member) => weightOf(entriesByAddress.get(member.address), backend)),
  }));
  const routeMean = meanOf(backends.flatMap(({ backend, written }) => (backend.weight > 0 ? written : [])));

  const parts = backends.flatMap(({ backend, written }) => {
    const dividesRoute = scope === 'route' && routeMean !== undefined;
    const fallback = dividesRoute ? routeMean : (meanOf(written) ?? 1);
    const weights = written.map((weight) => weight ?? fallback);
    const scale = dividesRoute ? Math.sign(backend.weight) : backend.weight / (sum(weights) || 1);
    return backend.members.map((member, index) => ({
      backend,
      member,
      written: written[index],
      share: (weights[index] as number) * scale,
    }));
  });
  // Scaled by the largest first, since a sum of huge weights could overflow.
  const largest = parts.reduce((most, { share }) => Math.max(most, share), 0) || 1;
  const total = sum(parts.map(({ share }) => share / largest)) || 1;
  return parts.map((part) => ({ ...part, share: part.share / largest / total }));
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
