import * as z from 'zod';
import { labelName, objectName } from '../../platform/fields.ts';
import { LIMITS } from './limits.ts';

export const declaredWeight = z.int().min(0).max(LIMITS.weight);

const unchecked = z.unknown().optional();

const backendRef = z.strictObject({
  name: objectName,
  namespace: labelName.optional(),
  group: z.string().optional(),
  kind: z.string().optional(),
  port: z.int().min(1).max(65_535).optional(),
  weight: declaredWeight.optional(),
  filters: unchecked,
});

const backendRefs = z.array(backendRef).optional();

/** The parts of a route's `spec` that decide where traffic goes. The rest is the cluster's to judge. */
export const routeSpec = {
  HTTPRoute: z.looseObject({ rules: z.array(z.looseObject({ backendRefs })).optional() }),
  L4Route: z.looseObject({
    protocol: z.enum(['TCP', 'UDP']).optional(),
    rules: z.array(z.looseObject({ backendRefs })),
  }),
};
