import { annotationStyle } from '../../../analyzer/settings.ts';
import { NUMBER_TYPES, SCOPES } from '../../../platform/annotations/weights.ts';
import { UsageError } from '../../../platform/problems.ts';
import { READING_KEYS, type Reading } from '../../../reports/run/result.ts';
import type { OverrideFlags } from './overrides.ts';

export const INGRESS_READINGS: readonly Reading[] = SCOPES.map((scope) => ({ 'ingress.scope': scope }));

export const EVERY_READING: readonly Reading[] = SCOPES.flatMap((scope) =>
  annotationStyle.shape.keys.unwrap().options.flatMap((keys) =>
    NUMBER_TYPES.flatMap((numbers) =>
      INGRESS_READINGS.map((ingress) => ({
        'annotation.scope': scope,
        'annotation.keys': keys,
        'annotation.numbers': numbers,
        ...ingress,
      })),
    ),
  ),
);

/** The values of `--set` that impose it. */
export function assignmentsOf(reading: Reading): string[] {
  return Object.entries(reading).map(([key, value]) => `${key}=${value}`);
}

export function checkReadingFlags({ allReadings, set = [] }: OverrideFlags & { readonly allReadings?: true }): void {
  const fixed = READING_KEYS.find((key) => set.some((assignment) => assignment.startsWith(`${key}=`)));
  if (allReadings && fixed) throw new UsageError(`--set ${fixed} cannot go with --all-readings, which varies it`);
}
