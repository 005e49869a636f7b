import type { ExpectationResult } from '../run/result.ts';
import { countOf } from '../text/figures.ts';
import { printable } from '../text/printable.ts';
import { quoteForShell } from '../text/shell.ts';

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
interface FoundViolation extends Pick<ExpectationResult, 'description' | 'expected' | 'saw' | 'explanation'> {
  readonly invariant: string;
  readonly run: number;
  readonly pods: number;
  readonly faults: number;
  readonly durationSeconds: number;
  readonly file: string | null;
  readonly scriptCopy: string | null;
  readonly scenario: string;
}

/** `meaning` says in words what the broken invariant is. */
export function explorationReport({ seed, runs, analyzer, violation }: ExplorationResult, meaning: string): string {
  const tested = `${analyzer.script === 'custom' ? 'your script' : "Weighbridge's analyzer"} in sim, seed ${seed}`;
  const lines = violation
    ? failureLines(violation, meaning, tested)
    : [`PASS every invariant held in ${countOf(runs, 'run')}  ${tested}`];
  return `${lines.map(printable).join('\n')}\n`;
}

function failureLines(violation: FoundViolation, meaning: string, tested: string): string[] {
  const { invariant, run, pods, faults, description, expected, saw, explanation, file, scriptCopy } = violation;
  return [
    `FAIL run ${run} breaks ${invariant}  ${tested}`,
    `  invariant: ${meaning}`,
    `  shrunk to ${countOf(pods, 'pod')} and ${countOf(faults, 'fault')}`,
    `  ${description}`,
    ...`expected ${expected}, saw ${saw}`.split('\n').map((line) => `    ${line}`),
    ...(explanation?.split('\n') ?? []).map((line) => `    ${line}`),
    ...(file ? [`  replay: weighbridge run ${quoteForShell(file)}`] : []),
    ...(scriptCopy && !file ? [`  to run this scenario, save the ConfigMap's script beside it as ${scriptCopy}`] : []),
  ];
}
