import { describeProblem, InputError } from '../../platform/problems.ts';
import { TerminalReport } from '../../reports/run/terminal.ts';
import { printable } from '../../reports/text/printable.ts';
import { readInputFiles } from '../input/files.ts';
import { isSupportingFile } from '../input/scenario/load-scenario.ts';
import type { LoadOptions, RunOptions } from './options.ts';
import { loadScenario, runScenario, type Scenario } from './scenarios.ts';

export interface ScenarioTest {
  readonly title: string;
  /** Rejects when the test fails. Absent when it is skipped. */
  readonly run?: () => Promise<void>;
}

/** One test for each scenario that `weighbridge run` would find, and a failing one for all that it would refuse. */
export function scenarioTests(paths: readonly string[], options: LoadOptions & RunOptions): ScenarioTest[] {
  const { set, vars, seed, policy, failOn } = options;
  const tests: ScenarioTest[] = [];
  const unlisted = readInputFiles(paths, ({ path, named }) => {
    if (!named && isSupportingFile(path)) return;
    try {
      tests.push(testOf(loadScenario(path, { set, vars }), { seed, policy, failOn }));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      tests.push(refusalOf(path, error));
    }
  });
  for (const problem of unlisted) tests.push(refusalOf(problem.file, new InputError([problem])));

  if (tests.some(({ run }) => run)) return tests;
  const message = `nothing to run: no scenario there${tests.length > 0 ? ' has sim among its environments' : ''}`;
  throw new InputError(paths.map((file) => ({ file, message })));
}

function testOf(scenario: Scenario, options: RunOptions): ScenarioTest {
  const title = printable(`${scenario.name} (${scenario.file})`);
  if (!scenario.environments.includes('sim')) return { title };
  const run = async () => {
    const result = await runScenario(scenario, options);
    if (!result.passed)
      throw failure('ScenarioFailure', new TerminalReport({ color: false }).failures(result).join(''));
  };
  return { title, run };
}

function refusalOf(path: string, { problems }: InputError): ScenarioTest {
  const text = problems.map((problem) => printable(describeProblem(problem))).join('\n');
  return { title: printable(path), run: () => Promise.reject(failure('InputError', text)) };
}

/** With no frames: the message names the user's line, and ours would only distract. */
function failure(name: string, text: string): Error {
  const message = text.trimEnd();
  return Object.assign(new Error(message), { name, stack: `${name}: ${message}` });
}
