import { LADDERS } from '../../../analyzer/decide/ladder.ts';
import { formatDuration } from '../../../platform/duration.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { Recording } from '../../model/recording.ts';
import type { Window } from '../../model/scenario.ts';
import { DEFAULT_LIMITS } from '../../model/tally.ts';
import { backendsOf, type Case, type Fault, joinOf, targetOf, timesOf } from './case.ts';
import type { SizedLoad } from './world.ts';

/** From cause to effect: of several that a run breaks, the first is reported. */
export const INVARIANTS = {
  'valid-weights': 'The weights are always valid',
  'legal-ladder': 'Capacity reduction moves one step at a time, at its own pace',
  'no-black-hole': 'A pod that serves nothing does not attract traffic',
  'no-oscillation': 'The weights do not keep swinging',
  'no-starvation': 'No healthy pod is starved for good',
  settles: 'Things settle after the faults end',
  'requests-accounted': 'Every request is accounted for',
  'near-round-robin': 'Latency is not much worse than under round robin',
  'no-passing-harm': 'At no time is latency far worse than under round robin',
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

const HUNG_RATIO = 1.5;
const PASSING_RATIO = 2;
const WINDOW_CYCLES = 6;
const MIN_WINDOW_REQUESTS = 200;

/** The times that are judged against round robin: windows through the faults and their aftermath, and then the calm. */
export function windowsOf(chosen: Case): Window[] {
  const { calmFromMs, durationMs } = timesOf(chosen);
  const stepMs = WINDOW_CYCLES * chosen.subject.cycleMs;
  const startsMs = [...Array.from({ length: Math.ceil(calmFromMs / stepMs) }, (_, at) => at * stepMs), calmFromMs];
  return startsMs.map((fromMs, at) => ({ fromMs, untilMs: startsMs[at + 1] ?? durationMs }));
}

export const timesOfWindow = ({ fromMs, untilMs }: Window) => ({
  from: formatDuration(fromMs),
  until: formatDuration(untilMs),
});

/** An analyzer that is down cannot be blamed when none of the pods that it wrote of is ready any more. */
function afterRestart(chosen: Case): JsonObject {
  const { faults, subject } = chosen;
  const endCycles = faults.flatMap(({ kind, atCycle, cycles }) =>
    kind === 'restart-analyzer' ? atCycle + cycles : [],
  );
  if (endCycles.length === 0 || !faults.some(({ kind }) => ['rollout', 'replace', 'crash'].includes(kind))) return {};
  const fromMs = (Math.max(...endCycles) + 1) * subject.cycleMs;
  return { from: formatDuration(Math.min(fromMs, timesOf(chosen).durationMs - subject.cycleMs)) };
}

/** Only where nothing else gives the pod a right to more than an even share. */
function hangOf(chosen: Case): Fault | undefined {
  const [first, second] = chosen.faults;
  const isAlone = first?.kind === 'hang' && (!second || second.atCycle >= first.atCycle + first.cycles);
  const isEven = backendsOf(chosen).length === 1 && !joinOf(chosen);
  return isAlone && isEven && chosen.pods > 1 ? first : undefined;
}

/** `roundRobin` is what that policy made of the same requests. A run that is cut short has none. */
export function checksOf(chosen: Case, load: SizedLoad, roundRobin: Recording | undefined): InvariantCheck[] {
  const route = chosen.subject.route.name;
  const { enabled, aggressiveness } = chosen.subject.script.dynamicCapacityReduction;
  const checks: InvariantCheck[] = [];
  const always = (invariant: Invariant, check: string, fields: JsonObject = {}) =>
    checks.push({ invariant, check: { check, route, ...fields } });
  const inCalm = (invariant: Invariant, check: string, fields: JsonObject) =>
    always(invariant, check, { from: formatDuration(timesOf(chosen).calmFromMs), ...fields });

  always('valid-weights', 'valid-weights', afterRestart(chosen));
  if (enabled) always('legal-ladder', 'ladder', { aggressiveness });
  else always('legal-ladder', 'rejected', { max: 0 });
  if (!roundRobin) return checks;
  const windows = windowsOf(chosen);
  const baseline = roundRobin.requestsIn(windows.pop() as Window);

  const hang = hangOf(chosen);
  if (hang) {
    const { cycleMs } = chosen.subject;
    const during = timesOfWindow({ fromMs: hang.atCycle * cycleMs, untilMs: (hang.atCycle + hang.cycles) * cycleMs });
    const max = Math.ceil((100 * HUNG_RATIO) / chosen.pods);
    always('no-black-hole', 'weight', { pod: targetOf(hang, chosen).pod, ...during, max });
  }

  inCalm('no-oscillation', 'weight-movement', { max: MAX_POINTS_A_CYCLE });
  inCalm('no-starvation', 'relative-weight', { min: Number((STARVED_PART * load.weakestPart).toPrecision(2)) });
  for (const { name } of backendsOf(chosen).filter(({ pods }) => pods > 1)) {
    inCalm('settles', 'relative-weight', { backend: name, min: 1 / SETTLED_RATIO, max: SETTLED_RATIO });
  }
  // The lowest step may be held for a while on purpose.
  if (enabled) inCalm('settles', 'capacity-reduction', { max: LADDERS[aggressiveness].steps[0], eventually: true });

  inCalm('requests-accounted', 'requests', { min: baseline.requests, max: baseline.requests });
  if (baseline.latency.count === 0) return checks;
  // What round robin loses too is not the analyzer's doing.
  if (baseline.failed === 0) inCalm('requests-accounted', 'failed', { max: 0 });
  if (baseline.unfinished === 0) inCalm('requests-accounted', 'unfinished', { max: 0 });
  const versus = 'round-robin';
  inCalm('near-round-robin', 'latency', { percentile: 95, versus, max: LATENCY_RATIO });
  for (const window of windows) {
    const { requests, failed, ttft, latency } = roundRobin.requestsIn(window);
    // Round robin sheds load through a pod that fails. From then on it has less work to do.
    if (failed > requests / 100) break;
    const isThrottled = enabled && (ttft.percentileMs(50) ?? 0) > DEFAULT_LIMITS.ttftMs;
    if (requests < MIN_WINDOW_REQUESTS || isThrottled) continue;
    const max = formatDuration(Math.ceil(PASSING_RATIO * (latency.percentileMs(99) ?? 0)));
    // A check counts each failed request as too slow, and a few of those would decide a p99.
    always('no-passing-harm', 'latency', { ...timesOfWindow(window), percentile: failed > 0 ? 95 : 99, max });
  }
  return checks;
}
