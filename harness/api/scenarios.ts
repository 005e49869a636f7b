import { Secrets } from '../../platform/secrets.ts';
import type { ScenarioResult } from '../../reports/run/result.ts';
import { loadScenario as loadPlan } from '../input/scenario/load-scenario.ts';
import type { Scenario as Plan } from '../model/scenario.ts';
import { replayCommand } from '../run/replay-command.ts';
import { runScenario as runPlan } from '../run/run-scenario.ts';
import { asJson, checkedOptions, loadOptions, pathOf, runOptions } from './arguments.ts';
import type { LoadOptions, Path, RunOptions } from './options.ts';

declare const isLoaded: unique symbol;

/** A scenario that has passed every check. Only `loadScenario` makes one, and it can be run any number of times. */
export interface Scenario {
  readonly [isLoaded]: true;
  readonly file: string;
  readonly name: string;
  readonly description: string | undefined;
  readonly tags: readonly string[];
  readonly seed: number;
  readonly environments: readonly ScenarioResult['environment'][];
}

// Out of the caller's reach, so that a plan's shape stays free to change.
const loaded = new WeakMap<Scenario, { plan: Plan; flags: { set: string[]; var: string[] } }>();

/** Reads a scenario and the files that it names. Throws `InputError` with every problem in them. */
export function loadScenario(path: Path, options: LoadOptions = {}): Scenario {
  const { set, vars } = checkedOptions(loadOptions, options);
  const plan = loadPlan(pathOf(path), { set, vars });
  const { file, name, description, seed } = plan;
  const lists = { tags: Object.freeze([...plan.tags]), environments: Object.freeze([...plan.environments]) };
  const scenario = Object.freeze({ file, name, description, seed, ...lists }) as Scenario;
  loaded.set(scenario, { plan, flags: { set, var: Object.entries(vars).map((pair) => pair.join('=')) } });
  return scenario;
}

/** Runs it in `sim`, and resolves to its entry in `run --json`. A failed check is a result, not a rejection. */
export async function runScenario(scenario: Scenario, options: RunOptions = {}): Promise<ScenarioResult> {
  const source = loaded.get(scenario);
  if (!source) throw new TypeError('expected a scenario from loadScenario, as it was returned');
  const { seed = scenario.seed, policy, failOn } = checkedOptions(runOptions, options);
  const replay = replayCommand(scenario.file, { ...source.flags, seed, policy, failOn, env: 'sim' });
  const run = await runPlan(source.plan, { seed, policy, failOn, replay, keepsDecisions: false });
  const result = Secrets.of([source.plan]).hideIn(run.result);
  // Entry by entry, because a long timeline outgrows the longest string.
  return { ...asJson({ ...result, timeline: [] }), timeline: result.timeline.map(asJson) };
}
