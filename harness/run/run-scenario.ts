import * as z from 'zod';
import type { Decide } from '../../analyzer/decide/decide.ts';
import type { Decision } from '../../analyzer/ports.ts';
import { analyzerAssumptions } from '../../analyzer/settings.ts';
import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import type { Policy } from '../../mocks/ingress/settings.ts';
import { textAt } from '../../platform/json.ts';
import { InputError, type Problem } from '../../platform/problems.ts';
import type { Environment, ScenarioResult, TestedAnalyzer } from '../../reports/result.ts';
import { VERSION } from '../package-root.ts';
import { worldAssumptions } from '../scenario/assumptions.ts';
import type { Scenario } from '../scenario/scenario.ts';
import { simulate } from '../sim/simulate.ts';
import { Recording } from './recording.ts';
import { judge, summarize, timelineOf } from './results.ts';

export interface RunOptions {
  readonly environment?: Environment;
  readonly policy?: Policy;
  readonly seed?: number;
  /** The command that the result gives for running it again. */
  readonly replay?: string;
  /** Replaces our formula, to test that scenarios catch a broken one. */
  readonly decide?: Decide;
}

export interface Run {
  readonly result: ScenarioResult;
  readonly decisions: readonly Decision[];
}

/** What the environment cannot do of this scenario. Nothing is ever quietly changed to fit. */
export function refusals(scenario: Scenario, { environment = 'sim', policy = 'analyzer' }: RunOptions): Problem[] {
  const { file } = scenario;
  if (!scenario.environments.includes(environment)) return [];
  if (environment === 'kind') return [{ file, message: 'this release runs scenarios only with --env sim' }];
  const isCustom = scenario.objects.some((object) => textAt(object, 'spec', 'script', 'type') === 'custom');
  if (!isCustom || policy !== 'analyzer') return [];
  return [{ file, field: 'analyzer.script.type', message: 'this release checks custom scripts but cannot run them' }];
}

export async function runScenario(scenario: Scenario, options: RunOptions = {}): Promise<Run> {
  const { environment = 'sim', policy = 'analyzer', seed = scenario.seed } = options;
  const problems = refusals(scenario, options);
  if (problems.length > 0) throw new InputError(problems);

  const recording = new Recording(scenario);
  const isSkipped = !scenario.environments.includes(environment);
  if (!isSkipped) await simulate(recording, { policy, seed, decide: options.decide });

  const expectations = isSkipped ? [] : scenario.expectations.map((expectation) => judge(expectation, recording));
  const passed = expectations.every((expectation) => expectation.passed);
  const { name, file, description, durationMs } = scenario;
  const result: ScenarioResult = {
    ...{ name, file, description, environment, policy, seed, durationSeconds: durationMs / 1000, passed },
    status: isSkipped ? 'skipped' : passed ? 'passed' : 'failed',
    reason: isSkipped ? `it runs only in ${scenario.environments.join(' and ')}` : undefined,
    replay:
      options.replay ?? `weighbridge run ${file} --seed ${seed}${policy === 'analyzer' ? '' : ` --policy ${policy}`}`,
    analyzer: testedAnalyzer(recording, !isSkipped && policy === 'analyzer'),
    expectations,
    summary: summarize(recording),
    notices: recording.notices.list(),
    timeline: timelineOf(recording),
  };
  return { result, decisions: recording.decisions };
}

function testedAnalyzer({ scenario, decisions }: Recording, wasAsked: boolean): TestedAnalyzer {
  const ran = wasAsked && (decisions.length > 0 || scenario.objects.some(({ kind }) => kind === ANALYZER_KIND));
  const world = z.encode(worldAssumptions, scenario.world);
  if (!ran) return { name: 'none', version: VERSION, assumptions: world };
  const formula = z.encode(analyzerAssumptions, scenario.analyzerSettings.assumptions);
  return { name: 'weighbridge', version: VERSION, assumptions: { ...formula, ...world } };
}
