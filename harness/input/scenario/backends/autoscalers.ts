import * as z from 'zod';
import { amountOf, QUANTITY } from '../../../../platform/numbers.ts';
import { DEFAULT_TOLERANCE, DOWN_WINDOW_SECONDS } from '../../../behaviour/autoscaler/hpa.ts';
import { queryProblems } from '../../../behaviour/checks/promql.ts';
import type { AutoscalerPlan } from '../../../model/autoscaler.ts';
import { LIMITS } from '../../../model/limits.ts';
import type { Field } from '../../document/field.ts';
import { parse } from '../../document/parse.ts';

const A_QUANTITY = 'expected a quantity, such as 5, 0.8 or 500m';

/** A number as Kubernetes writes it. */
export const quantity = z
  .union([z.number().min(0), z.string().regex(QUANTITY, A_QUANTITY)], A_QUANTITY)
  .transform(amountOf);
export const targetValue = quantity.refine((value) => value >= 0.001, 'must be at least 0.001');

const policy = z.strictObject({
  type: z.enum(['Pods', 'Percent']).describe('The unit of `value`.'),
  value: z.int().min(1).describe('The largest change.'),
  periodSeconds: z.int().min(1).max(1800).describe('The time in which it may be made.'),
});

const upToAnHour = z.int().min(0).max(3600);

const rules = (windowSeconds: number, policies: z.output<typeof policy>[]) =>
  z
    .strictObject({
      stabilizationWindowSeconds: upToAnHour
        .default(windowSeconds)
        .describe('How long earlier recommendations still count.'),
      selectPolicy: z.enum(['Max', 'Min', 'Disabled']).default('Max').describe('Which policy wins.'),
      policies: z.array(policy).min(1).default(policies).describe('Limits on the pace of change.'),
      tolerance: quantity.default(DEFAULT_TOLERANCE).describe('How far the metric may be from its target.'),
    })
    .prefault({});

const DOUBLING = { type: 'Percent', value: 100, periodSeconds: 15 } as const;

export const behavior = z
  .strictObject({
    scaleUp: rules(0, [{ type: 'Pods', value: 4, periodSeconds: 15 }, DOUBLING]).describe('How pods are added.'),
    scaleDown: rules(DOWN_WINDOW_SECONDS, [DOUBLING]).describe('How pods are taken away.'),
  })
  .optional();

export const replicaCount = z.int().min(0).max(LIMITS.pods);
export const KEDA_SECONDS = { polling: 30, cooldown: 300 };

export const AUTOSCALER = z.strictObject({
  min: replicaCount.describe('The fewest pods. With 0, the pool sleeps and wakes as under KEDA.'),
  max: replicaCount.min(1).describe('The most pods.'),
  query: z.string().describe('PromQL. Several series are added up.'),
  target: z.number().min(0.001).describe("How much of the query's value each pod is to have."),
  behavior: behavior.describe("As in a HorizontalPodAutoscaler's `spec`."),
});

/** The short form. */
export function readAutoscaler(field: Field): AutoscalerPlan | undefined {
  const written = parse(field, AUTOSCALER);
  if (!written) return undefined;
  const { min, max, query, target } = written;
  for (const { message } of queryProblems(query)) field.at('query').report(message);
  if (min > max) field.at('min').report('is above max');
  const idle = { pollingMs: 1000 * KEDA_SECONDS.polling, cooldownMs: 1000 * KEDA_SECONDS.cooldown };
  return {
    min: Math.max(1, min),
    max,
    behavior: written.behavior,
    idle: min === 0 ? idle : undefined,
    metrics: [{ query, target, type: 'AverageValue', activation: 0, isEmptyZero: min === 0 }],
  };
}
