import { SCRIPT_FAILED } from '../../analyzer/script/scripts.ts';
import { formatDuration } from '../../platform/duration.ts';
import type { ExpectationResult } from '../../reports/result.ts';
import type { Recording } from './recording.ts';

/** A script that failed fails its scenario, unless a `notice` check allows for that. */
export function judgeScript({ scenario, scriptFailures }: Recording): ExpectationResult[] {
  const isExpected = scenario.expectations.some(
    ({ check, fields }) => check === 'notice' && fields.code === SCRIPT_FAILED && fields.max !== 0,
  );
  if (!scriptFailures || isExpected) return [];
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
