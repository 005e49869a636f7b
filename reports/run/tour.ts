import { basename, dirname } from 'node:path';
import { groupBy } from '../../platform/grouping.ts';
import { aligned } from '../blocks/terminal.ts';
import { printable, quoteForShell } from '../text/printable.ts';
import type { ScenarioResult } from './result.ts';
import { tallyOf } from './wording.ts';

/** The library's folders. */
const THEMES: Readonly<Record<string, string>> = {
  annotations: 'how the weights annotation is written and read',
  balancing: 'moving traffic off slow and busy pods',
  caching: 'prefix caches, and weights against an endpoint picker',
  capacity: 'throttling an overloaded pool',
  cluster: 'scenarios that also run on a kind cluster',
  dynamo: 'NVIDIA Dynamo graphs',
  explored: 'bugs that random search found',
  field: 'missing, stale and misleading metrics',
  ingress: 'how the ingress applies weights',
  lifecycle: 'rollouts, cold starts, hangs and autoscalers',
  load: 'bursts, ramps and retries',
  routes: 'rules, drained backends and long connections',
  sources: 'vLLM, NIM and GPU (DCGM) metrics',
};

/** A line for each folder of scenarios. */
export function themeLines(results: readonly Pick<ScenarioResult, 'file' | 'status'>[]): string[] {
  const rows = [...groupBy(results, ({ file }) => basename(dirname(file)))].map(([theme, own]) => [
    `  ${printable(theme)}`,
    tallyOf(own).replace(', 0 failed', ''),
    Object.hasOwn(THEMES, theme) ? (THEMES[theme] as string) : '',
  ]);
  return aligned(rows, { isRight: (column) => column === 1 });
}

/** `program` is how the user can call Weighbridge. */
export function nextSteps(program: string, file: string): string[] {
  return aligned([
    [`Try next:  ${program} run ${quoteForShell(file)} --compare`, 'compares it with other policies'],
    [`           ${program} init --out chat.yaml`, 'starts a scenario of your own'],
  ]);
}
