// All that `weighbridge` exports. Each name is kept for good.
import { InputError } from '../../platform/problems.ts';
import type { InspectResult } from '../../reports/inspect/result.ts';
import { readDump } from '../input/dump/read-dump.ts';
import { inspect, whyNoVerdict } from '../tools/inspect/inspect.ts';
import { asJson, pathsOf } from './arguments.ts';
import type { Path } from './options.ts';

export { EnvironmentError, InputError, type Problem } from '../../platform/problems.ts';
export type { InspectResult } from '../../reports/inspect/result.ts';
export type { ScenarioResult } from '../../reports/run/result.ts';
export * from './annotations.ts';
export type { LoadOptions, RunOptions } from './options.ts';
export { loadScenario, runScenario, type Scenario } from './scenarios.ts';

/** Reads files and folders as one dump, and resolves to the result of `inspect --json`. Rejects with `InputError`. */
export async function inspectDump(paths: Path | readonly Path[]): Promise<InspectResult> {
  const files = pathsOf(paths);
  const result = inspect(await readDump(files));
  const message = whyNoVerdict(result);
  if (message) throw new InputError(files.map((file) => ({ file, message })));
  return { ...asJson({ ...result, routes: [] }), routes: result.routes.map(asJson) };
}
