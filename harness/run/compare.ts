import type { Policy } from '../../mocks/ingress/settings.ts';
import type { Baseline } from '../../reports/series.ts';
import type { Scenario } from '../scenario/scenario.ts';
import { type Run, type RunOptions, runScenario } from './run-scenario.ts';

export interface BaselinePlan {
  readonly policy: Policy;
  readonly replay: string;
}

/** Runs a scenario, and then each baseline on the same seed. How they fare changes no verdict. */
export async function runCompared(
  scenario: Scenario,
  options: RunOptions,
  plans: readonly BaselinePlan[],
): Promise<Run> {
  const run = await runScenario(scenario, options);
  if (plans.length === 0 || run.result.status === 'skipped' || run.result.status === 'error') return run;

  const baselines: Baseline[] = [];
  const namespaces = [...run.namespaces];
  for (const plan of plans) {
    const { kind } = options;
    const phase = (text: string) => kind?.phase(`${plan.policy}: ${text}`);
    const other = await runScenario(scenario, {
      ...{ ...options, ...plan },
      kind: kind && { ...kind, analyzerManifests: undefined, phase },
    });
    baselines.push({ result: { ...other.result, timeline: [] }, series: other.series });
    namespaces.push(...other.namespaces);
  }
  const summaries = baselines.map(({ result: { policy, status, reason, replay, expectations, summary } }) => ({
    ...{ policy, status, reason, replay, expectations, summary },
  }));
  return { ...run, result: { ...run.result, baselines: summaries }, baselines, namespaces };
}
