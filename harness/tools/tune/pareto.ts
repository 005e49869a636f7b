import { PARETO_AXES, type ParetoAxis } from '../../../reports/tune/result.ts';
import { goodputOf, isAhead, leadIn, MARGIN_PERCENT, type Standing } from './standings.ts';

/** A tail that is shorter by less than this part of the longer one is no reason to choose. */
const TTFT_MARGIN_PART = 0.1;

/** The axes on which it is better than `other`, both beyond chance and by enough to matter. */
export function advantagesOf(standing: Standing, other: Standing): ParetoAxis[] {
  return PARETO_AXES.filter((axis) => {
    if (axis === 'goodputPercent') return isAhead(leadIn(axis, standing, other), MARGIN_PERCENT);
    const margin = axis === 'rejectedPercent' ? MARGIN_PERCENT : TTFT_MARGIN_PART * (other.figures[axis].mean ?? 0);
    return isAhead(leadIn(axis, other, standing), margin);
  });
}

/** Only one with at least its goodput can push it off, so that near ties cannot go round in a circle. */
export function isOnParetoFront(standing: Standing, field: readonly Standing[]): boolean {
  const dominates = (other: Standing) =>
    other.meetsObjective &&
    goodputOf(other) >= goodputOf(standing) &&
    advantagesOf(other, standing).length > 0 &&
    advantagesOf(standing, other).length === 0;
  return standing.meetsObjective && !field.some(dominates);
}
