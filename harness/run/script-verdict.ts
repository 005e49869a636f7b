import { SCRIPT_FAILED } from '../../analyzer/script/scripts.ts';
import { formatDuration } from '../../platform/duration.ts';
import type { ExpectationResult } from '../../reports/result.ts';
import type { Scenario } from '../scenario/scenario.ts';
import type { Recording } from './recording.ts';

/** Whether a `notice` check allows for a failure then. A window that ends with the run takes in its `cleanup`. */
export function expectsScriptFailure({ expectations, durationMs }: Scenario, atMs: number): boolean {
  return expectations
    .filter(({ check, fields }) => check === 'notice' && fields.code === SCRIPT_FAILED && fields.max !== 0)
    .some(({ fromMs, untilMs }) => Math.max(0, atMs) >= fromMs && (atMs < untilMs || untilMs >= durationMs));
}

/** A failure that no check allows for fails the scenario. */
export function judgeScript({ scenario, scriptFailures }: Recording): ExpectationResult[] {
  if (!scriptFailures) return [];
  const { count, first } = scriptFailures;
  const [cause] = first.message.split('\n');
  const failures = count === 1 ? 'a failure' : `${count} failures, the first`;
  return [
    {
      description: 'the custom script',
      check: 'script',
      line: 1,
      fromSeconds: 0,
      untilSeconds: scenario.durationMs / 1000,
      passed: false,
      expected: 'no failure',
      observed: count,
      saw: `${failures} at ${formatDuration(first.atMs)}: ${cause}`,
      atSeconds: first.atMs / 1000,
      explanation: first.message.slice(`${cause}\n`.length) || undefined,
    },
  ];
}
