import type { Decision } from '../../analyzer/ports/ports.ts';
import type { Policy } from '../../mocks/ingress/settings.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import type { JsonObject } from '../../platform/json.ts';
import { refuseAny } from '../../platform/problems.ts';
import type { FailOn } from '../../reports/ci/suite.ts';
import type { EnvironmentName, Reading, ScenarioResult } from '../../reports/run/result.ts';
import type { Baseline, RunSeries } from '../../reports/run/series.ts';
import { judgeAll } from '../behaviour/checks/judge.ts';
import type { Environment } from '../environments/environment.ts';
import { simEnvironment } from '../environments/sim/simulate.ts';
import { Recording } from '../model/recording.ts';
import { type Scenario, withAnalyzersRunning, withBuiltinScript } from '../model/scenario.ts';
import type { LatencyLimits } from '../model/tally.ts';
import { replayMetrics } from './replay-metrics.ts';
import { asSample, resultOf } from './results.ts';
import { seriesOf } from './run-series.ts';

/** How a scenario is run. It is plain data. */
export interface RunSettings {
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
  /** With `warning`, any warning fails the run. */
  readonly failOn?: FailOn;
  /** Each request is judged against these, for the recording's `goodput`. */
  readonly limits?: LatencyLimits;
  /** Other policies to run on the same seed. How they fare changes no verdict. `analyzer` unpins the scenario. */
  readonly baselines?: readonly BaselineOrder[];
}

export interface BaselineOrder {
  readonly policy: Policy;
  readonly replay: string;
  /** The `script.builtin` that runs in place of each custom script. */
  readonly builtin?: JsonObject;
}

export interface Run {
  readonly result: ScenarioResult;
  readonly decisions: readonly Decision[];
  readonly series?: RunSeries;
  readonly baselines?: readonly Baseline[];
  /** The scenario's objects at the end, marked as ours. None where it was skipped or the environment failed. */
  readonly objects: readonly KubeObject[];
  /** After a failure on `kind`: logs and objects, by file name. */
  readonly evidence: ReadonlyMap<string, string>;
}

/** The one way in which a scenario is played. */
export async function record(
  scenario: Scenario,
  settings: RunSettings,
  environment: Environment,
  rivals: Iterable<[Policy, Recording]> = [],
) {
  const { policy = 'analyzer', seed = scenario.seed, keepsDecisions, keepsSeries, limits } = settings;
  refuseAny(environment.refusals(scenario));
  const recording = new Recording(scenario, keepsSeries || keepsDecisions, keepsSeries, limits);
  for (const rival of rivals) recording.rivals.set(...rival);
  const hasPassed = () => judgeAll(recording, settings.failOn).every(({ passed }) => passed);
  return { recording, ...(await environment.play(recording, { policy, seed, hasPassed })) };
}

export async function runScenario(
  scenario: Scenario,
  settings: RunSettings = {},
  environment = simEnvironment(),
): Promise<Run> {
  if (!scenario.environments.includes(environment.name)) return skippedRun(scenario, settings, environment.name);
  const { run } = await runAlone(scenario, settings, environment);
  if (!settings.baselines?.length || run.result.status === 'error') return run;

  const baselines: Baseline[] = [];
  for (const { builtin, ...baseline } of settings.baselines) {
    const running = baseline.policy === 'analyzer' ? withAnalyzersRunning(scenario) : scenario;
    const played = builtin ? withBuiltinScript(running, builtin) : running;
    const { result, series } = (await runAlone(played, { ...settings, ...baseline }, environment)).run;
    baselines.push({ result: { ...result, ...(builtin && { label: 'our built-in analyzer' }), timeline: [] }, series });
  }
  const summaries = baselines.map(({ result: { policy, label, status, reason, replay, expectations, summary } }) => ({
    policy,
    ...(label && { label }),
    status,
    reason,
    replay,
    expectations,
    summary,
  }));
  return { ...run, result: { ...run.result, baselines: summaries }, baselines };
}

/** First plays each other policy that a check compares it with. */
async function recordWithRivals(scenario: Scenario, settings: RunSettings, environment: Environment) {
  const { policy: own = 'analyzer', seed } = settings;
  const rivals = new Map<Policy, Recording>();
  for (const policy of new Set(scenario.expectations.flatMap(({ needs }) => needs.rival ?? []))) {
    if (policy === own) continue;
    const rival = await record(scenario, { policy, seed, keepsDecisions: false }, environment);
    if (rival.error) return { ...rival, error: `under ${policy}: ${rival.error}` };
    rivals.set(policy, rival.recording);
  }
  return record(scenario, settings, environment, rivals);
}

/** With no baselines, and with the recording from which it was judged. */
export async function runAlone(scenario: Scenario, settings: RunSettings, environment = simEnvironment()) {
  const { recording, error, evidence = new Map() } = await recordWithRivals(scenario, settings, environment);
  const expectations = error ? [] : judgeAll(recording, settings.failOn);
  const status = error ? 'error' : expectations.every(({ passed }) => passed) ? 'passed' : 'failed';
  const metricsReplay = scenario.recordedMetrics && (await replayMetrics(scenario, scenario.recordedMetrics));
  const ending = { environment: environment.name, status, reason: error, expectations, metricsReplay } as const;
  const run: Run = {
    result: resultOf(recording, settings, ending),
    decisions: recording.decisions,
    series: error ? undefined : seriesOf(recording, expectations),
    objects: error ? [] : recording.objects.map((object) => asSample(object, environment.name)),
    evidence,
  };
  return { run, recording };
}

export function skippedRun(scenario: Scenario, settings: RunSettings, environment: EnvironmentName): Run {
  const reason = `it runs only in ${scenario.environments.join(' and ')}`;
  const ending = { environment, status: 'skipped', reason, expectations: [] } as const;
  const result = resultOf(new Recording(scenario), settings, ending);
  return { result, decisions: [], objects: [], evidence: new Map() };
}
