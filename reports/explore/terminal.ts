import { countOf } from '../../platform/wording.ts';
import { printable, quoteForShell } from '../text/printable.ts';
import type { ExplorationResult, FoundViolation } from './result.ts';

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
