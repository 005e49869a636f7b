import { sum } from '../../platform/numbers.ts';
import type { Problem } from '../../platform/problems.ts';
import type { Scenario } from '../scenario/scenario.ts';

/** Kubernetes is built for 110 pods on a node, and the cluster's own need some. */
const MOST_PODS = 100;

/** Prometheus, the ingress, the DCGM exporter and the analyzer. */
const SUPPORTING_PODS = 4;
export const MOST_MODEL_PODS = MOST_PODS - SUPPORTING_PODS;

export function podsNeeded({ backends, events }: Scenario): number {
  const largest = backends.map(({ name, pods }) => {
    const scalings = events.filter((event) => event.do === 'scale' && event.fields.backend === name);
    return Math.max(pods, ...scalings.map(({ fields }) => fields.pods as number));
  });
  return sum(largest) + SUPPORTING_PODS;
}

export function kindRefusals(scenario: Scenario): Problem[] {
  const { file, backends, events } = scenario;
  const advice = 'run it with --env sim, or give it `environments: [sim]`';
  const problems: Problem[] = [];
  backends.forEach(({ addresses }, index) => {
    if (!addresses.some((address) => address.includes(':'))) return;
    problems.push({ file, field: `backends[${index}].addresses`, message: `kind has no IPv6 pods; ${advice}` });
  });
  events.forEach(({ line, fields }, index) => {
    if (!fields.reuseAddress) return;
    problems.push({
      file,
      line,
      field: `events[${index}].reuseAddress`,
      message: `kind cannot choose a pod's address; ${advice}`,
    });
  });
  const pods = podsNeeded(scenario);
  if (pods > MOST_PODS) {
    problems.push({
      file,
      field: 'backends',
      message: `it needs ${pods} pods, and a kind node holds ${MOST_PODS}; ${advice}`,
    });
  }
  return problems;
}
