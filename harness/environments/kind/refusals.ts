import { sum } from '../../../platform/numbers.ts';
import type { Problem } from '../../../platform/problems.ts';
import { maxPodsOf, type Scenario } from '../../model/scenario.ts';

/** Kubernetes is built for 110 pods on a node, and the cluster's own need some. */
const MAX_PODS = 100;

/** Prometheus, the ingress, the DCGM exporter and the analyzer. */
const SUPPORTING_PODS = 4;
export const MAX_MODEL_PODS = MAX_PODS - SUPPORTING_PODS;

export function podsNeeded(scenario: Scenario): number {
  return sum(scenario.backends.map((backend) => maxPodsOf(scenario, backend))) + SUPPORTING_PODS;
}

export function kindRefusals(scenario: Scenario): Problem[] {
  const pods = podsNeeded(scenario);
  const tooLarge = {
    file: scenario.file,
    field: 'backends',
    message: `it needs ${pods} pods, and a kind node holds ${MAX_PODS}`,
  };
  return [...scenario.simOnly, ...(pods > MAX_PODS ? [tooLarge] : [])].map((problem) => ({
    ...problem,
    message: `${problem.message}; run it with --env sim, or give it \`environments: [sim]\``,
  }));
}
