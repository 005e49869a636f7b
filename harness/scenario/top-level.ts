import * as z from 'zod';
import { analyzerAssumptions, annotationStyle } from '../../analyzer/settings.ts';
import { ingressStyle } from '../../mocks/ingress/settings.ts';
import { formatDuration } from '../../platform/duration.ts';
import { duration, durationOfAtLeast, percent } from '../../platform/fields.ts';
import { ENVIRONMENTS } from '../../reports/result.ts';
import { worldAssumptions } from './assumptions.ts';
import { LIMITS } from './limits.ts';

export const VERSION = 1;

const items = z.array(z.unknown());
const varValue = z.union([z.string(), z.number(), z.boolean()], 'expected text, a number, true or false');

/** The keys of a scenario. The items of its lists are parsed one by one, elsewhere. */
export const TOP_LEVEL = {
  version: z.literal(VERSION, `is required; write "version: ${VERSION}"`),
  name: z
    .string()
    .min(1)
    .max(200)
    .regex(/^\P{Cc}*$/u, 'must be one line of text')
    .optional(),
  description: z.string().optional(),
  tags: z.array(z.string().min(1)).default([]),
  seed: z.int().min(0).default(1),
  environments: z
    .array(z.enum(ENVIRONMENTS))
    .min(1)
    .default([...ENVIRONMENTS]),
  duration: durationOfAtLeast('1ms').refine(
    (durationMs) => durationMs <= LIMITS.durationMs,
    `must be at most ${formatDuration(LIMITS.durationMs)}`,
  ),
  warmup: duration.prefault('0s'),
  manifests: items.optional(),
  vars: z.record(z.string(), varValue).default({}),
  backends: items.min(1),
  routes: items.optional(),
  analyzer: z.unknown().optional(),
  pinned: z.boolean().default(false),
  annotation: annotationStyle.prefault({}),
  ingress: ingressStyle.prefault({}),
  assumptions: z.strictObject({ ...analyzerAssumptions.shape, ...worldAssumptions.shape }).prefault({}),
  load: items.optional(),
  recordedMetrics: z.string().min(1).optional(),
  events: items.optional(),
  expect: items.optional(),
  objective: z
    .strictObject({ ttft: duration.optional(), itl: duration.optional(), rejected: percent.optional() })
    .prefault({}),
};
