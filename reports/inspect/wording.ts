import { formatCount, formatPercent, formatWeight } from '../../platform/numbers.ts';
import type { InspectedBackend, InspectedMember, InspectedRoute, InspectResult, SplitReading } from './result.ts';

export const NOT_CHECKED = 'Not checked, because the dump lacks the data';

/** The first rule is numbered only where `next`, the entry after it in the result, is a second. */
export function titleOf({ kind, namespace, name, rule }: InspectedRoute, next?: InspectedRoute): string {
  if (kind === null) return 'Annotation with no route';
  return `${kind} ${namespace}/${name}${rule > 0 || (next?.rule ?? 0) > 0 ? `, rule ${rule}` : ''}`;
}

export const describeSplit = ({ backends }: InspectedRoute) =>
  backends.map(({ name, effectivePercent }) => `${name} ${formatPercent(effectivePercent)}`).join(', ');

export function describeReading({ scope, assumes }: SplitReading): string {
  const meaning = `weights apply ${scope === 'route' ? 'across the whole route' : 'within each backend'}`;
  return [meaning, ...assumes].join('; ');
}

export function closingNotes({ passedOver, notes }: InspectResult): string[] {
  const kinds = passedOver.map(({ kind, count }) => `${formatCount(count)} ${kind}`).join(', ');
  return [...(kinds ? [`Ignored, because they do not affect weights: ${kinds}`] : []), ...notes];
}

/** An address's weight in each version of a route, and none where a version lacks it. */
export type WeightHistory = readonly (number | undefined)[];

export const movedBy = (weights: WeightHistory) => (weights.at(-1) ?? 0) - (weights[0] ?? 0);

export function describeChange(weights: WeightHistory): string {
  if (weights.at(-1) === undefined) return 'gone';
  if (weights[0] === undefined) return 'new';
  return `${movedBy(weights) > 0 ? '+' : ''}${formatWeight(movedBy(weights))}`;
}

export const totalOf = (weights: readonly { weight: number | null }[]) =>
  weights.reduce((total, { weight }) => total + (weight ?? 0), 0);

export function backendRemark({ declaredWeight, membersFrom, members }: InspectedBackend): string {
  if (declaredWeight === 0) return 'drained';
  if (membersFrom === null) return 'pods unknown';
  if (membersFrom === 'Service') return 'no such Service';
  return members.every(({ ready }) => ready === false) ? 'no ready pod' : '';
}

/** Where the route's split is open, a pod's part of its own backend is still the same under either scope. */
function memberRemark({ ready, weight, effectivePercent }: InspectedMember, total: number, omitted: string) {
  if (ready === false) return 'not ready';
  if (weight === null) return omitted;
  return effectivePercent === null && total > 0 ? `${formatPercent((weight / total) * 100)} of its backend` : '';
}

export function memberRemarks({ members, declaredWeight }: InspectedBackend, { annotation }: InspectedRoute): string[] {
  const ready = members.filter((member) => member.ready !== false);
  const isComplete = ready.length > 1 && ready.every(({ weight }) => weight !== null);
  const readyTotal = isComplete ? totalOf(ready) : 0;
  const sibling = ready.find(({ weight, effectivePercent }) => weight && effectivePercent);
  const omitted = ({ effectivePercent }: InspectedMember) => {
    if (annotation === null || declaredWeight === 0) return '';
    const assumed =
      ((effectivePercent ?? Number.NaN) * (sibling?.weight ?? Number.NaN)) / (sibling?.effectivePercent ?? 1);
    return Number.isNaN(assumed)
      ? 'no weight; the mean is assumed'
      : `no weight; ${Number(assumed.toPrecision(4))} is assumed`;
  };
  return members.map((member) => memberRemark(member, readyTotal, omitted(member)));
}

/** None where all give the same split. */
export function differingReadings({ readings }: InspectedRoute): readonly SplitReading[] {
  return new Set(readings.map(({ backends }) => JSON.stringify(backends))).size > 1 ? readings : [];
}
