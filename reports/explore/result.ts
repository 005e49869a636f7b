import type { ExpectationResult } from '../run/result.ts';

/** The result of `explore --json`. Fields may be added, but none is renamed, removed or given another meaning. */
export interface ExplorationResult {
  readonly version: 1;
  readonly passed: boolean;
  readonly environment: 'sim';
  readonly seed: number;
  readonly runs: number;
  readonly analyzer: { readonly name: string; readonly version: string; readonly script: string };
  readonly violation: FoundViolation | null;
}

/** A broken invariant, and the smallest scenario that was found to break it. */
export interface FoundViolation extends Pick<ExpectationResult, 'description' | 'expected' | 'saw' | 'explanation'> {
  readonly invariant: string;
  readonly run: number;
  readonly pods: number;
  readonly faults: number;
  readonly durationSeconds: number;
  readonly file: string | null;
  readonly scriptCopy: string | null;
  readonly scenario: string;
}
