// All that `weighbridge` exports. Each name is kept for good.
export { EnvironmentError, InputError, type Problem } from '../../platform/problems.ts';
export type { InspectResult } from '../../reports/inspect/result.ts';
export type { ScenarioResult } from '../../reports/run/result.ts';
export * from './annotations.ts';
export { inspectDump } from './dumps.ts';
export type { LoadOptions, RunOptions } from './options.ts';
export { loadScenario, runScenario, type Scenario } from './scenarios.ts';
