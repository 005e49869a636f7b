// All that `weighbridge/vitest` exports.
import { test } from 'vitest';
import * as z from 'zod';
import { checkedOptions, loadOptions, pathsOf, runOptions } from './arguments.ts';
import type { LoadOptions, Path, RunOptions } from './options.ts';
import { scenarioTests } from './scenario-tests.ts';

export interface TestOptions extends LoadOptions, RunOptions {
  /** For each scenario. The default is ten minutes. */
  readonly timeoutMs?: number | undefined;
}

const testOptions = z.strictObject({
  ...loadOptions.shape,
  ...runOptions.shape,
  timeoutMs: z.int().positive().default(600_000),
});

/** Declares a test for each scenario in these folders or files. Throws `InputError` when there is none to run. */
export function testScenarios(paths: Path | readonly Path[], options: TestOptions = {}): void {
  const { timeoutMs, ...settings } = checkedOptions(testOptions, options);
  for (const { title, run } of scenarioTests(pathsOf(paths), settings)) {
    if (run) test(title, run, timeoutMs);
    // biome-ignore lint/suspicious/noSkippedTests: a scenario for kind alone is shown as skipped, as by the command
    else test.skip(title, () => {});
  }
}
