import * as z from 'zod';
import { SCOPES } from '../../platform/annotations/weights.ts';

export const POLICIES = ['analyzer', 'round-robin', 'least-outstanding', 'endpoint-picker'] as const;
export type Policy = (typeof POLICIES)[number];

/** Whether it sees each request, even on an L4Route. */
export const isPerRequest = (policy: Policy) => policy === 'least-outstanding' || policy === 'endpoint-picker';

/** How the ingress reads weights. */
export const ingressStyle = z.strictObject({
  scope: z
    .enum(SCOPES)
    .default('route')
    .describe('Whether the ingress takes the numbers to divide the whole route, or each backend.'),
  replicas: z
    .int()
    .min(1)
    .max(64)
    .default(1)
    .describe('How many ingress pods there are, up to 64, each with its own rotation.'),
  profile: z.enum(['standard', 'bnk-2.3']).default('standard').describe("`bnk-2.3` adds that release's known faults."),
});

export type IngressStyle = z.output<typeof ingressStyle>;

export interface IngressSettings extends IngressStyle {
  readonly policy: Policy;
  readonly annotationDelayMs: number;
}
