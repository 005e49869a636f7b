import type { Column, Moment, SeriesEvent } from '../series.ts';

/** Charts on one time axis: all that the page's script is told. */
export interface Timeline {
  /** Value `i` of each line holds from `fromSeconds + i * stepSeconds` until the next, or until `untilSeconds`. */
  readonly fromSeconds: number;
  readonly untilSeconds: number;
  readonly stepSeconds: number;
  readonly steps: number;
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

export type Unit = 'percent' | 'ms' | 'count';

export interface Chart {
  readonly title: string;
  readonly note?: string;
  readonly unit: Unit;
  readonly isTall?: boolean;
  /** The kinds of check whose windows are drawn on it. */
  readonly checks: readonly string[];
  readonly lines: readonly Line[];
}

/** A number is a place in the palette. */
export type Color = number | 'ink' | 'quiet' | 'bad' | 'warn' | 'baseline-0' | 'baseline-1';
export const PALETTE_SIZE = 8;

export interface Line {
  readonly label: string;
  readonly color: Color;
  readonly values: Column;
  readonly isDashed?: boolean;
  /** Shaded around it. */
  readonly range?: { readonly low: Column; readonly high: Column };
  /** Drawn thin in the same colour: what was delivered, beside what was meant. */
  readonly echo?: Column;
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
