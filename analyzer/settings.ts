import * as z from 'zod';
import { NUMBER_TYPES, SCOPES } from '../platform/annotations/weights.ts';
import { duration, durationOfAtLeast, percent } from '../platform/fields.ts';

/** How weights are written. F5's own way is not public, so each question has a setting. */
export const annotationStyle = z.strictObject({
  scope: z.enum(SCOPES).default('route'),
  keys: z.enum(['service', 'pool']).default('service'),
  numbers: z.enum(NUMBER_TYPES).default('integer'),
  total: z.int().min(1).max(1e9).optional(),
});

/** In place of F5's preset. */
export const customLadder = z.strictObject({
  steps: z
    .array(z.int().min(1).max(99))
    .min(1)
    .refine((steps) => steps.every((step, index) => step > (steps[index - 1] ?? 0)), 'must rise from step to step'),
  periods: z.int().min(1).default(1),
});

/** Every constant of our formula, kept apart from F5's fields. docs/analyzer.md explains each. Durations are in ms. */
export const analyzerAssumptions = z.strictObject({
  staleAfter: durationOfAtLeast('1s').prefault('90s'),
  forgetAfter: duration.prefault('3m'),
  rampUp: duration.prefault('40s'),
  xidPenalty: duration.prefault('2m'),
  minGain: z.number().positive().max(1).default(0.05),
  maxGain: z.number().positive().max(1).default(1),
  sensitivity: z.number().min(0.1).max(20).default(1.8),
  noiseMargin: z.number().min(0).max(20).default(3),
  latencyBias: z.number().min(0).max(4).default(0.4),
  evidenceRequests: z.number().min(0).default(20),

  healthScope: z.enum(['route', 'analyzer']).default('route'),
  saturatedQueue: z.number().positive().default(5),
  saturatedPods: percent.prefault(80),
  improvement: percent.prefault(10),
  recoveryEvaluations: z.int().min(1).default(2),
  holdAtLimit: duration.prefault('5m'),
  releaseAfter: duration.prefault('1m'),
  throttleBase: z.enum(['running', 'in-flight', 'per-member']).default('running'),
  basePerMember: z.int().min(1).default(128),
  minBasePerMember: z.int().min(1).default(8),
  ladder: customLadder.optional(),

  scriptTimeout: durationOfAtLeast('100ms').prefault('10s'),
  scriptMembers: z.enum(['pools', 'list']).default('pools'),
});

export const analyzerSettings = z.strictObject({
  annotation: annotationStyle.prefault({}),
  assumptions: analyzerAssumptions.prefault({}),
});

export type AnnotationStyle = z.output<typeof annotationStyle>;
export type Assumptions = z.output<typeof analyzerAssumptions>;
export type AnalyzerSettings = z.output<typeof analyzerSettings>;
