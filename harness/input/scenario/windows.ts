import { formatDuration } from '../../../platform/duration.ts';
import { duration } from '../../../platform/fields.ts';
import type { Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';

export const WINDOW = {
  from: duration.optional().describe('When the window starts. By default, with the run.'),
  until: duration.optional().describe('When the window ends. By default, with the run.'),
};

/** Reports a moment at which the run is over. */
export function checkStart(field: Field, startMs: number, durationMs: number): void {
  if (startMs < durationMs) return;
  field.report(`${formatDuration(startMs)} is outside the run, which ends at ${formatDuration(durationMs)}`);
}

export function checkEnd(field: Field, startMs: number, endMs: number, durationMs: number): void {
  const end = formatDuration(endMs);
  if (endMs > durationMs) field.report(`${end} is outside the run, which ends at ${formatDuration(durationMs)}`);
  else if (endMs <= startMs) field.report(`${end} is not after the start, ${formatDuration(startMs)}`);
}

/** `from` and `until` of a map, which default to the whole run. */
export function readWindow(
  field: Field,
  { from = 0, until }: { from?: number; until?: number },
  durationMs: number,
): Window {
  checkStart(field.at('from'), from, durationMs);
  if (until !== undefined) checkEnd(field.at('until'), from, until, durationMs);
  return { fromMs: from, untilMs: until ?? durationMs };
}
