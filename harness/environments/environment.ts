import type { Policy } from '../../mocks/ingress/settings.ts';
import type { Problem } from '../../platform/problems.ts';
import type { EnvironmentName } from '../../reports/run/result.ts';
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
