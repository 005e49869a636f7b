import { cacheHits } from './cache-hits.ts';
import { capacityReduction } from './capacity-reduction.ts';
import type { CheckKind } from './check.ts';
import { ladder } from './ladder.ts';
import { itl, latency, ttft } from './latency.ts';
import { missingMembers, staleAddresses } from './mismatch.ts';
import { notice } from './notice.ts';
import { failed, rejected, requests, unfinished } from './outcome.ts';
import { promql } from './promql.ts';
import { readyPods } from './ready-pods.ts';
import { relativeWeight } from './relative-weight.ts';
import { share } from './share.ts';
import { goodput, throughput } from './throughput.ts';
import { validWeights } from './valid-weights.ts';
import { annotationWeight, weight } from './weight.ts';
import { weightMovement } from './weight-movement.ts';

export const CHECKS: Record<string, CheckKind> = {
  weight,
  'annotation-weight': annotationWeight,
  'relative-weight': relativeWeight,
  'weight-movement': weightMovement,
  'valid-weights': validWeights,
  'stale-addresses': staleAddresses,
  'missing-members': missingMembers,
  share,
  'capacity-reduction': capacityReduction,
  ladder,
  ttft,
  itl,
  latency,
  throughput,
  goodput,
  'cache-hits': cacheHits,
  requests,
  rejected,
  failed,
  unfinished,
  'ready-pods': readyPods,
  promql,
  notice,
};
