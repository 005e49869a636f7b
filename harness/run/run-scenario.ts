import * as z from 'zod';
import type { Decide } from '../../analyzer/decide/decide.ts';
import type { Decision } from '../../analyzer/ports.ts';
import { analyzerAssumptions } from '../../analyzer/settings.ts';
import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import type { Policy } from '../../mocks/ingress/settings.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { InputError, type Problem } from '../../platform/problems.ts';
import type { Environment, Reading, ScenarioResult, TestedAnalyzer } from '../../reports/result.ts';
import type { Baseline, RunSeries } from '../../reports/series.ts';
import { kindRefusals } from '../kind/refusals.ts';
import type { KindOptions, KindOutcome } from '../kind/run-on-kind.ts';
import { VERSION } from '../package-root.ts';
import { worldAssumptions } from '../scenario/assumptions.ts';
import { everyObject, type Scenario } from '../scenario/scenario.ts';
import { replayMetrics } from '../sim/replay-metrics.ts';
import { simulate } from '../sim/simulate.ts';
import { asSample } from './final-objects.ts';
import { Recording } from './recording.ts';
import { judge, summarize, timelineOf } from './results.ts';
import { judgeScript } from './script-verdict.ts';
import { seriesOf } from './series/run-series.ts';

export interface RunOptions {
  readonly environment?: Environment;
  readonly policy?: Policy;
  readonly seed?: number;
  /** The command that the result gives for running it again. */
  readonly replay?: string;
  /** The reading of the annotation that the scenario was loaded with, for the result to name. */
  readonly reading?: Reading;
  /** Whether `decisions` is wanted whole. Default true. */
  readonly keepsDecisions?: boolean;
  /** Whether `series` is wanted, whose reasons come from whole decisions. Default false. */
  readonly keepsSeries?: boolean;
  /** Replaces our formula, to test that scenarios catch a broken one. */
  readonly decide?: Decide;
  /** The data sources that a custom script reaches as they are, by name. All others are redirected. */
  readonly allowSources?: readonly string[];
  /** Needed for the environment `kind`. */
  readonly kind?: KindOptions;
}

export interface Run {
  readonly result: ScenarioResult;
  readonly decisions: readonly Decision[];
  readonly series?: RunSeries;
  /** Only from `runCompared`. */
  readonly baselines?: readonly Baseline[];
  /** The scenario's objects at the end, marked as ours. None where it was skipped or the environment failed. */
  readonly objects: readonly KubeObject[];
  /** After a failure on `kind`: logs and objects, by file name. */
  readonly evidence: ReadonlyMap<string, string>;
  /** What a kept cluster still holds of the run. */
  readonly namespaces: readonly string[];
}

type Conditions = Pick<RunOptions, 'environment' | 'policy'> & {
  readonly kind?: Pick<KindOptions, 'analyzerManifests'>;
};

/** What the environment cannot do of this scenario. Nothing is ever quietly changed to fit. */
export function refusals(scenario: Scenario, { environment = 'sim' }: Conditions): Problem[] {
  return environment === 'kind' && scenario.environments.includes(environment) ? kindRefusals(scenario) : [];
}

export async function runScenario(scenario: Scenario, options: RunOptions = {}): Promise<Run> {
  const { environment = 'sim', policy = 'analyzer', seed = scenario.seed, reading, decide, allowSources } = options;
  const problems = refusals(scenario, options);
  if (problems.length > 0) throw new InputError(problems);

  const recording = new Recording(scenario, options.keepsSeries || options.keepsDecisions, options.keepsSeries);
  const isSkipped = !scenario.environments.includes(environment);
  const judgeAll = () => [
    ...scenario.expectations.map((expectation) => judge(expectation, recording)),
    ...judgeScript(recording),
  ];
  let outcome: KindOutcome = { error: undefined, evidence: new Map(), namespaces: [] };
  if (!isSkipped && environment === 'sim') await simulate(recording, { policy, seed, decide, allowSources });
  else if (!isSkipped) {
    if (!options.kind) throw new TypeError('the environment kind needs a cluster');
    const { runOnKind } = await import('../kind/run-on-kind.ts');
    const hasPassed = () => judgeAll().every(({ passed }) => passed);
    outcome = await runOnKind(recording, { ...options.kind, policy, seed, hasPassed });
  }

  const { error, evidence, namespaces } = outcome;
  const expectations = isSkipped || error ? [] : judgeAll();
  const passed = !error && expectations.every((expectation) => expectation.passed);
  const { name, file, description, durationMs, recordedMetrics } = scenario;
  const result: ScenarioResult = {
    ...{ name, file, description, environment, policy, seed, reading, durationSeconds: durationMs / 1000, passed },
    status: isSkipped ? 'skipped' : error ? 'error' : passed ? 'passed' : 'failed',
    reason: isSkipped ? `it runs only in ${scenario.environments.join(' and ')}` : error,
    replay:
      options.replay ?? `weighbridge run ${file} --seed ${seed}${policy === 'analyzer' ? '' : ` --policy ${policy}`}`,
    analyzer: testedAnalyzer(recording, !isSkipped && policy === 'analyzer'),
    expectations,
    // What a failed environment measured would be false.
    summary: summarize(error ? new Recording(scenario) : recording),
    notices: recording.notices.list(),
    ...(recordedMetrics && !isSkipped && { metricsReplay: await replayMetrics(scenario, recordedMetrics) }),
    timeline: timelineOf(recording),
  };
  const objects = error ? [] : recording.objects.map((object) => asSample(object, environment));
  const series = isSkipped || error ? undefined : seriesOf(recording, expectations);
  return { result, decisions: recording.decisions, series, objects, evidence, namespaces };
}

export function hasAnalyzer(scenario: Scenario): boolean {
  return everyObject(scenario).some(({ kind }) => kind === ANALYZER_KIND);
}

function testedAnalyzer({ scenario, foreignAnalyzer }: Recording, wasAsked: boolean): TestedAnalyzer {
  const ran = wasAsked && hasAnalyzer(scenario);
  const world = z.encode(worldAssumptions, scenario.world);
  if (!ran) return { name: 'none', version: VERSION, assumptions: world };
  if (foreignAnalyzer) return { ...foreignAnalyzer, assumptions: world };
  const formula = z.encode(analyzerAssumptions, scenario.analyzerSettings.assumptions);
  return { name: 'weighbridge', version: VERSION, assumptions: { ...formula, ...world } };
}
