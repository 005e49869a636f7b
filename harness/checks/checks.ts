import { capacityReduction } from './capacity-reduction.ts';
import type { CheckKind } from './check.ts';
import { ladder } from './ladder.ts';
import { latencyCheck } from './latency.ts';
import { mismatchCheck } from './mismatch.ts';
import { notice } from './notice.ts';
import { outcomeCheck } from './outcome.ts';
import { promql } from './promql.ts';
import { relativeWeight } from './relative-weight.ts';
import { requests } from './requests.ts';
import { share } from './share.ts';
import { throughput } from './throughput.ts';
import { validWeights } from './valid-weights.ts';
import { annotationWeight, weight } from './weight.ts';
import { weightMovement } from './weight-movement.ts';

export const CHECKS: Record<string, CheckKind> = {
  weight,
  'annotation-weight': annotationWeight,
  'relative-weight': relativeWeight,
  'weight-movement': weightMovement,
  'valid-weights': validWeights,
  'stale-addresses': mismatchCheck('staleAddresses', 'stale addresses'),
  'missing-members': mismatchCheck('missingMembers', 'missing members'),
  share,
  'capacity-reduction': capacityReduction,
  ladder,
  ttft: latencyCheck('ttft'),
  itl: latencyCheck('itl'),
  latency: latencyCheck('latency'),
  throughput,
  requests,
  rejected: outcomeCheck('rejected'),
  failed: outcomeCheck('failed'),
  unfinished: outcomeCheck('unfinished'),
  promql,
  notice,
};
