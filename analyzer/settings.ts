import * as z from 'zod';
import { NUMBER_TYPES, SCOPES } from '../platform/annotations/weights.ts';
import { duration, durationOfAtLeast, percent } from '../platform/fields.ts';

/** How weights are written. F5's own way is not public, so each question has a setting. */
export const annotationStyle = z.strictObject({
  scope: z
    .enum(SCOPES)
    .default('route')
    .describe('Whether the numbers written divide the whole route, or each backend.'),
  keys: z.enum(['service', 'pool']).default('service').describe('Whether keys are the names of Services, or `pool-N`.'),
  numbers: z.enum(NUMBER_TYPES).default('integer').describe('The JSON type of each weight.'),
  total: z
    .int()
    .min(1)
    .max(1e9)
    .optional()
    .describe(
      'What the numbers sum to: at least the number of pods that share it. By default 100 for up to 6 pods, and then the least power of ten that gives 50 a pod.',
    ),
});

/** In place of F5's preset. */
export const customLadder = z.strictObject({
  steps: z
    .array(z.int().min(1).max(99))
    .min(1)
    .refine((steps) => steps.every((step, index) => step > (steps[index - 1] ?? 0)), 'must rise from step to step')
    .describe('The reductions in percent, rising.'),
  periods: z.int().min(1).default(1).describe('How many schedule periods lie between evaluations.'),
});

/** What a scenario can set of our formula, kept apart from F5's fields. docs/analyzer.md explains each. Durations are in ms. */
export const analyzerAssumptions = z.strictObject({
  staleAfter: durationOfAtLeast('1s')
    .prefault('90s')
    .describe("How long after a pod's next scrape was due its metrics no longer count."),
  forgetAfter: duration.prefault('3m').describe('How long a pod with no metrics keeps a small share.'),
  rampUp: duration
    .prefault('40s')
    .describe('How long a new pod takes to reach its full share, so far as that costs the others little.'),
  xidPenalty: duration.prefault('2m').describe("How long a new XID holds a pod's share down."),
  noiseMargin: z
    .number()
    .min(0)
    .max(20)
    .default(3)
    .describe('By how many standard errors pods must differ to be treated as unequal.'),

  healthScope: z
    .enum(['route', 'analyzer'])
    .default('route')
    .describe('Whether saturation is judged for each route, or over all those of an analyzer.'),
  saturatedQueue: z.number().positive().default(5).describe('The queue at which a pod counts as saturated.'),
  saturatedCache: percent
    .prefault(95)
    .describe('The percent of its KV cache in use at which a pod counts as saturated.'),
  saturatedPods: percent.prefault(80).describe('The percent of saturated pods at which the pool is saturated.'),
  improvement: percent.prefault(10).describe('The percent by which queues must fall for the reduction not to rise.'),
  recoveryEvaluations: z
    .int()
    .min(1)
    .default(2)
    .describe('How many healthy evaluations come before the reduction falls.'),
  holdAtLimit: duration.prefault('5m').describe('How long the last step may stay while demand fills the limit.'),
  releaseAfter: duration.prefault('1m').describe('How long with no metrics before the reduction falls.'),
  throttleBase: z
    .enum(['running', 'in-flight', 'per-member'])
    .default('running')
    .describe('What the reduction is a percent of.'),
  basePerMember: z
    .int()
    .min(1)
    .default(128)
    .describe('With throttleBase per-member: the requests that each pod counts for.'),
  minBasePerMember: z.int().min(1).default(8).describe('The fewest requests that each pod counts for in the base.'),
  ladder: customLadder.optional().describe("Steps of your own in place of F5's preset. Not in F5's product."),

  scriptTimeout: durationOfAtLeast('100ms').prefault('10s').describe('How long one call of a custom script may take.'),
  scriptMembers: z
    .enum(['pools', 'list'])
    .default('pools')
    .describe('The form in which a custom script is given the members.'),
});

export const analyzerSettings = z.strictObject({
  annotation: annotationStyle.prefault({}),
  assumptions: analyzerAssumptions.prefault({}),
});

export type AnnotationStyle = z.output<typeof annotationStyle>;
export type Assumptions = z.output<typeof analyzerAssumptions>;
export type AnalyzerSettings = z.output<typeof analyzerSettings>;
