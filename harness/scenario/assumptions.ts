import * as z from 'zod';
import { duration, durationOfAtLeast } from '../../platform/fields.ts';

/** Our choices about everything around the analyzer. Durations are in ms. */
export const worldAssumptions = z.strictObject({
  scrapeInterval: durationOfAtLeast('1s').prefault('10s'),
  dcgmInterval: durationOfAtLeast('1s').prefault('30s'),
  dcgmNames: z.enum(['classic', '4.9']).default('classic'),
  dcgmPodLabel: z.enum(['exported_pod', 'pod']).default('exported_pod'),
  annotationDelay: duration.prefault('500ms'),
  restartTime: duration.prefault('30s'),
  terminationGrace: duration.prefault('30s'),
  drainTime: duration.prefault('2m'),
});

export type WorldAssumptions = z.output<typeof worldAssumptions>;
