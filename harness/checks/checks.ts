import { capacityReduction } from './capacity-reduction.ts';
import type { CheckKind } from './check.ts';
import { latencyCheck } from './latency.ts';
import { notice } from './notice.ts';
import { outcomeCheck } from './outcome.ts';
import { promql } from './promql.ts';
import { share } from './share.ts';
import { throughput } from './throughput.ts';
import { annotationWeight, weight } from './weight.ts';

export const CHECKS: Record<string, CheckKind> = {
  weight,
  'annotation-weight': annotationWeight,
  share,
  'capacity-reduction': capacityReduction,
  ttft: latencyCheck('ttft'),
  itl: latencyCheck('itl'),
  latency: latencyCheck('latency'),
  throughput,
  rejected: outcomeCheck('rejected'),
  failed: outcomeCheck('failed'),
  unfinished: outcomeCheck('unfinished'),
  promql,
  notice,
};
