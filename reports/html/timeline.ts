/** Charts on one time axis: all that the page's script is told. */
export interface Timeline {
  /** Value `i` of each line holds from `fromSeconds + i * stepSeconds` until the next, or until `untilSeconds`. */
  readonly fromSeconds: number;
  readonly untilSeconds: number;
  readonly stepSeconds: number;
  readonly steps: number;
  /** Such as `seed 5`, where a scenario ran several times. */
  readonly run?: string;
  /** One is shown at a time. */
  readonly views: readonly View[];
  /** For each route. */
  readonly moments: readonly (readonly Moment[])[];
  readonly events: readonly SeriesEvent[];
  readonly checks: readonly CheckWindow[];
}

export interface View {
  readonly title: string;
  readonly charts: readonly Chart[];
  /** The index of its moments. Absent where it has no one route. */
  readonly route?: number;
  /** Whether it shows all of the load. Its checks are drawn on the other views too. */
  readonly isWhole?: boolean;
  /** The pods that have a line, in the order of their colours. */
  readonly pods: readonly string[];
}

export type Unit = 'percent' | 'ms' | 'count' | 'number';

export interface Chart {
  readonly title: string;
  readonly note?: string;
  readonly unit: Unit;
  readonly isTall?: boolean;
  /** The kinds of check, or single checks by their descriptions, whose windows are drawn on it. */
  readonly checks: readonly string[];
  readonly lines: readonly Line[];
}

/** A number is a place in the palette. */
export type Color = number | 'ink' | 'quiet' | 'good' | 'bad' | 'warn' | `baseline-${0 | 1 | 2 | 3}`;
export const PALETTE_SIZE = 8;

export interface Line {
  readonly label: string;
  readonly color: Color;
  readonly values: Column;
  readonly isDashed?: boolean;
  /** Shaded around it. */
  readonly range?: { readonly low: Column; readonly high: Column };
  /** Drawn thin in the same colour: the share of requests that a weight resulted in. */
  readonly delivered?: Column;
}

export interface CheckWindow {
  readonly check: string;
  readonly description: string;
  readonly passed: boolean;
  readonly outcome: string;
  readonly fromSeconds: number;
  readonly untilSeconds: number;
  readonly atSeconds?: number;
  /** The index of the view that shows its subject. */
  readonly view: number;
}

/** A value for each bucket of time. Null where there was nothing to measure. */
export type Column = readonly (number | null)[];

export interface SeriesEvent {
  readonly atSeconds: number;
  readonly untilSeconds?: number;
  /** The event's `do`. */
  readonly action: string;
  /** Such as `slow-down llama-0`. */
  readonly description: string;
}

/** What the ingress held for a route from `atSeconds` until `untilSeconds`, and why. Moments may leave gaps. */
export interface Moment {
  readonly atSeconds: number;
  readonly untilSeconds: number;
  readonly annotation: string | null;
  readonly capacityReduction: number;
  /** The analyzer's last that had had time to reach the ingress. Absent where ours made none. */
  readonly decision?: MomentDecision;
  /** The annotation's weights, where there is no decision to list them. */
  readonly weights?: readonly PodWeight[];
  /** The failures of a custom script, and the analyzer's other warnings, since that decision was made. */
  readonly warnings: readonly string[];
}

export interface PodWeight {
  /** The address where the pod's name is not known. */
  readonly pod: string;
  readonly address?: string;
  readonly weight: number;
  readonly reason?: string;
}

export interface MomentDecision {
  readonly atSeconds: number;
  readonly reasons: readonly PodWeight[];
  readonly reductionReason?: string;
  /** Only with a custom script. */
  readonly scriptCalls?: readonly {
    readonly action: string;
    readonly message?: string;
    readonly stderr: string;
    readonly failure?: string;
  }[];
}

/** Charts alone, with no decisions, events or checks. */
export function plainTimeline(
  fromSeconds: number,
  stepSeconds: number,
  steps: number,
  views: readonly View[],
): Timeline {
  const untilSeconds = fromSeconds + stepSeconds * steps;
  return { fromSeconds, untilSeconds, stepSeconds, steps, views, moments: [], events: [], checks: [] };
}
