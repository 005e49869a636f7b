import type { Decide } from '../../analyzer/decide/decide.ts';
import type { JsonObject } from '../../platform/json.ts';
import { simEnvironment } from '../environments/sim/simulate.ts';
import { withSourcesAllowed } from '../input/scenario/data-sources.ts';
import { generatedScenario, loadScenario, type Overrides } from '../input/scenario/load-scenario.ts';
import type { Recording } from '../model/recording.ts';
import type { Scenario } from '../model/scenario.ts';
import { type Run, type RunSettings, record, runScenario } from './run-scenario.ts';

/** One run in `sim`, as plain data that another thread or machine can be given. */
export interface Trial {
  /** A scenario's file with what `--set` and `--var` change in it, or a generated scenario. */
  readonly source: ({ readonly file: string } & Overrides) | { readonly document: JsonObject };
  readonly settings: RunSettings;
  /** The data sources that a custom script reaches as they are, by name. All others are redirected. */
  readonly allowSources?: readonly string[];
}

export function scenarioOf({ source, allowSources = [] }: Omit<Trial, 'settings'>): Scenario {
  const scenario = 'file' in source ? loadScenario(source.file, source) : generatedScenario(source.document);
  return withSourcesAllowed(scenario, allowSources);
}

/** `scenario` spares a caller that has loaded the source a second reading. */
export function runTrial(trial: Trial, scenario = scenarioOf(trial), decide?: Decide): Promise<Run> {
  return runScenario(scenario, trial.settings, simEnvironment({ allowSources: trial.allowSources, decide }));
}

/** For a caller that measures the run in its own way. */
export async function recordTrial(trial: Trial, decide?: Decide): Promise<Recording> {
  const environment = simEnvironment({ allowSources: trial.allowSources, decide });
  return (await record(scenarioOf(trial), trial.settings, environment)).recording;
}
