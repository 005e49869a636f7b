import type { AssumptionCheck } from '../../reports/tuning.ts';
import type { PlannedScenario } from './plan.ts';

export type Alternative = Pick<AssumptionCheck, 'topic' | 'name' | 'assumptions'>;

/** What F5's analyzer might do in place of ours, on both sides of each default. */
const ALTERNATIVES: readonly Alternative[] = [
  { topic: 'trigger', name: 'an earlier trigger', assumptions: { saturatedQueue: 2, saturatedPods: 60 } },
  { topic: 'trigger', name: 'a later trigger', assumptions: { saturatedQueue: 25, saturatedPods: 100 } },
  { topic: 'base', name: 'a base of running requests', assumptions: { throttleBase: 'running' } },
  { topic: 'base', name: 'a base of all requests in flight', assumptions: { throttleBase: 'in-flight' } },
  { topic: 'base', name: 'a fixed base for each pod', assumptions: { throttleBase: 'per-member' } },
  { topic: 'recovery', name: 'a quicker recovery', assumptions: { recoveryEvaluations: 1, holdAtLimit: '0s' } },
  { topic: 'recovery', name: 'a slower recovery', assumptions: { recoveryEvaluations: 5, holdAtLimit: '10m' } },
];

export function alternativesTo(scenarios: readonly PlannedScenario[]): Alternative[] {
  return ALTERNATIVES.filter(({ assumptions }) =>
    scenarios.some((own) => own.throttleBase !== assumptions.throttleBase),
  );
}
