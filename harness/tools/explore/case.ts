import { sum } from '../../../platform/numbers.ts';
import type { ExploredSetup, PodType } from './setup.ts';

export const POD_FAULTS = [
  ...['slow-down', 'thermal-throttle', 'xid', 'crash', 'replace'],
  ...['hang', 'fail-requests', 'lose-metrics', 'freeze-metrics'],
] as const;
export const POOL_FAULTS = [
  ...['scale', 'rollout', 'join', 'surge', 'autoscale'],
  ...['restart-analyzer', 'prometheus-down'],
] as const;

export interface Fault {
  readonly kind: (typeof POD_FAULTS)[number] | (typeof POOL_FAULTS)[number];
  readonly atCycle: number;
  readonly cycles: number;
  /** Counted through all the backends and round again, so that it names a pod however few there are. */
  readonly pod: number;
  /** Of a step's time, of the load, or of the number of pods. */
  readonly factor: number;
}

/** The choices that make one scenario. Shrinking changes these, and the rest follows from them. */
export interface Case {
  readonly subject: ExploredSetup;
  readonly seed: number;
  /** Dealt to the shapes in turn. */
  readonly pods: number;
  readonly shapes: readonly PodType[];
  readonly isIpv6: boolean;
  /** The part of the pods' capacity that the load asks for. */
  readonly utilisation: number;
  readonly promptTokens: number;
  readonly outputTokens: number;
  /** How many prefixes the prompts share, each three quarters of a prompt. */
  readonly prefixGroups?: number | undefined;
  readonly faults: readonly Fault[];
  /** Ends the run before the calm, which leaves only the invariants that hold at every moment. */
  readonly cutAtCycle?: number;
}

export function backendsOf({ pods, shapes }: Case): (PodType & { readonly pods: number })[] {
  return shapes.slice(0, pods).map((shape, index) => ({ ...shape, pods: Math.ceil((pods - index) / shapes.length) }));
}

/** The load rises for a while. With `autoscale`, an autoscaler answers it. */
export const isSurge = ({ kind }: Fault) => kind === 'surge' || kind === 'autoscale';

export const joinOf = ({ faults }: Case) => faults.find(({ kind }) => kind === 'join');

/** The pod that a fault of a pod strikes, and the backend that a fault of the pool does. */
export function targetOf(fault: Fault, chosen: Case) {
  const backends = backendsOf(chosen);
  const place = fault.pod % chosen.pods;
  const { name, pods } = backends[place % backends.length] as (typeof backends)[number];
  // Only the first pod of a backend is sure to be there before a join.
  const isEarly = fault.atCycle <= (joinOf(chosen)?.atCycle ?? 0);
  return { backend: name, pods, pod: `${name}-${isEarly ? 0 : Math.floor(place / backends.length)}` };
}

const SETTLING_CYCLES = 18;
const JUDGED_CYCLES = 12;

/** The load on the worst-hit pod during a fault, as a part of its usual capacity, beyond what it can then serve. */
function excessOf({ kind, factor }: Fault, { utilisation, pods }: Case): number {
  if (kind === 'slow-down' || kind === 'thermal-throttle') return utilisation - 1 / factor;
  if (kind === 'surge' || kind === 'autoscale') return utilisation * factor - 1;
  if (kind === 'hang') return utilisation;
  if (kind === 'rollout') return utilisation / 0.75 - 1;
  if (kind === 'scale') return utilisation / factor - 1;
  const removesPod = kind === 'crash' || kind === 'replace' || kind === 'fail-requests';
  return removesPod && pods > 1 ? (utilisation * pods) / (pods - 1) - 1 : 0;
}

/** Faults come first, then time to work off their backlog, then time to settle, and then the calm that is judged. */
export function timesOf(chosen: Case): { readonly calmFromMs: number; readonly durationMs: number } {
  const { faults, utilisation, cutAtCycle } = chosen;
  const { cycleMs, memoryMs } = chosen.subject;
  const faultCycles = Math.max(0, ...faults.map(({ atCycle, cycles }) => atCycle + cycles));
  const backlog = sum(faults.map((fault) => Math.max(0, excessOf(fault, chosen)) * fault.cycles));
  const heldCycles = faults.some(({ kind }) => kind === 'xid') ? memoryMs / cycleMs : 0;
  const calmCycle = faultCycles + Math.ceil(Math.max(heldCycles, backlog / (1 - utilisation))) + SETTLING_CYCLES;
  return { calmFromMs: calmCycle * cycleMs, durationMs: (cutAtCycle ?? calmCycle + JUDGED_CYCLES) * cycleMs };
}
