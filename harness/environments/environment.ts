import type { Policy } from '../../mocks/ingress/settings.ts';
import type { Clock } from '../../platform/clock.ts';
import type { InstantQuery } from '../../platform/metrics-query.ts';
import type { Problem } from '../../platform/problems.ts';
import type { EnvironmentName } from '../../reports/run/result.ts';
import { startAutoscalers } from '../behaviour/autoscaler/autoscaler.ts';
import { followConditions, reviewScriptQueries, scheduleQueries } from '../behaviour/checks/queries.ts';
import type { Stage } from '../behaviour/events/event.ts';
import { scheduleEvents } from '../behaviour/events/events.ts';
import type { Recording } from '../model/recording.ts';
import type { Scenario } from '../model/scenario.ts';

export interface PlaySettings {
  readonly policy: Policy;
  readonly seed: number;
  /** Judges the filled recording, while the evidence of a failure can still be had. */
  hasPassed(): boolean;
}

/** What an environment has to say beyond the recording. */
export interface PlayOutcome {
  /** Why it failed, if it did. What it recorded is then false. */
  readonly error?: string | undefined;
  /** After a failure: logs and objects, by file name. */
  readonly evidence?: ReadonlyMap<string, string>;
}

/** Where a scenario runs. Events, checks and the analyzer are the same in each: only the clock, cluster and transport differ. */
export interface Environment {
  readonly name: EnvironmentName;
  /** What it cannot do of this scenario. Nothing is ever quietly changed to fit. */
  refusals(scenario: Scenario): Problem[];
  /** Closes the loop, and fills the recording. */
  play(recording: Recording, settings: PlaySettings): Promise<PlayOutcome>;
}

/** What the events, the autoscalers and the checks of a scenario need of an environment. */
interface Loop extends Omit<Stage, 'scenario' | 'overlaps'> {
  readonly query: InstantQuery;
  /** From a `pod` label to the scenario's name for the pod. */
  nameOf(pod: string): string;
  /** The true time, which the clocks may run behind. */
  nowMs(): number;
  readonly checksClock: Clock;
  readonly chartsClock: Clock;
}

/** Sets going all of a scenario that is the same in each environment, but for its load. */
export function startBehaviour(recording: Recording, loop: Loop): void {
  scheduleEvents({ ...loop, scenario: recording.scenario });
  startAutoscalers({ ...loop, recording });
  followConditions(loop.cluster, loop.nowMs, recording);
  scheduleQueries(loop.checksClock, loop.query, recording);
  recording.charting?.gauges.follow(loop.chartsClock, loop.query, loop.nameOf);
}

/** To be called once all that the analyzer logged is in the recording, before the checks. */
export function endAnalyzerLog(recording: Recording): void {
  recording.metricsGrace.finish();
  reviewScriptQueries(recording);
}

export const ingressSettingsOf = ({ ingress, world }: Scenario, policy: Policy) => ({
  ...ingress,
  policy,
  annotationDelayMs: world.annotationDelay,
});
