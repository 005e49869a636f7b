import { LADDERS } from '../../../analyzer/decide/ladder.ts';
import { formatDuration } from '../../../platform/duration.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { Summary } from '../../../reports/run/result.ts';
import { backendsOf, type Case, timesOf } from './case.ts';
import type { SizedLoad } from './sizing.ts';

/** From cause to effect: of several that a run breaks, the first is reported. */
export const INVARIANTS = {
  'valid-weights': 'The weights are always valid',
  'legal-ladder': 'Capacity reduction moves one step at a time, at its own pace',
  'no-oscillation': 'The weights do not keep swinging',
  'no-starvation': 'No healthy pod is starved for good',
  settles: 'Things settle after the faults end',
  'requests-accounted': 'Every request is accounted for',
  'near-round-robin': 'Latency is not much worse than under round robin',
} as const;
export type Invariant = keyof typeof INVARIANTS;

/** An invariant as an item of `expect`. */
export interface InvariantCheck {
  readonly invariant: Invariant;
  readonly check: JsonObject;
}

const MAX_POINTS_A_CYCLE = 5;
const STARVED_PART = 0.1;
const SETTLED_RATIO = 2;
const LATENCY_RATIO = 1.5;

/** `baseline` is what round robin made of the same requests in the calm. A run that is cut short has none. */
export function checksOf(chosen: Case, load: SizedLoad, baseline: Summary | undefined): InvariantCheck[] {
  const route = chosen.subject.route.name;
  const { enabled, aggressiveness } = chosen.subject.script.dynamicCapacityReduction;
  const checks: InvariantCheck[] = [];
  const always = (invariant: Invariant, check: string, fields: JsonObject = {}) =>
    checks.push({ invariant, check: { check, route, ...fields } });
  const inCalm = (invariant: Invariant, check: string, fields: JsonObject) =>
    always(invariant, check, { from: formatDuration(timesOf(chosen).calmFromMs), ...fields });

  always('valid-weights', 'valid-weights');
  if (enabled) always('legal-ladder', 'ladder', { aggressiveness });
  else always('legal-ladder', 'rejected', { max: 0 });
  if (!baseline) return checks;

  inCalm('no-oscillation', 'weight-movement', { max: MAX_POINTS_A_CYCLE });
  inCalm('no-starvation', 'relative-weight', { min: Number((STARVED_PART * load.weakestPart).toPrecision(2)) });
  for (const { name } of backendsOf(chosen).filter(({ pods }) => pods > 1)) {
    inCalm('settles', 'relative-weight', { backend: name, min: 1 / SETTLED_RATIO, max: SETTLED_RATIO });
  }
  // The lowest step may be held for a while on purpose.
  if (enabled) inCalm('settles', 'capacity-reduction', { max: LADDERS[aggressiveness].steps[0], eventually: true });

  inCalm('requests-accounted', 'requests', { min: baseline.requests, max: baseline.requests });
  if (baseline.latencyMs.p95 === null) return checks;
  // What round robin loses too is not the analyzer's doing.
  if (baseline.failed === 0) inCalm('requests-accounted', 'failed', { max: 0 });
  if (baseline.unfinished === 0) inCalm('requests-accounted', 'unfinished', { max: 0 });
  const max = formatDuration(Math.ceil(LATENCY_RATIO * baseline.latencyMs.p95));
  inCalm('near-round-robin', 'latency', { percentile: 95, max });
  return checks;
}
