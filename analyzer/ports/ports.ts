import type { CapacityReduction } from '../../platform/annotations/capacity.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Cluster } from '../../platform/cluster.ts';
import type { InstantQuery } from '../../platform/metrics-query.ts';
import type { RouteRef } from '../../platform/routes.ts';
import type { Decide } from '../decide/decide.ts';
import type { MemberWeight } from '../decide/weigh.ts';
import type { AnalyzerSettings } from '../settings.ts';
import type { DataSource } from '../spec.ts';
import type { ScriptRunner } from './script-runner.ts';

/** One call of a custom script. Its texts are bounded, and hold no password. */
export interface ScriptCall {
  readonly action: 'init' | 'run' | 'cleanup';
  /** What it said of a success. */
  readonly message: string | undefined;
  readonly stderr: string;
  /** What was wrong, and on further lines the traceback. */
  readonly failure: string | undefined;
}

/** One line of the decision log: what the analyzer chose for a route, and why. */
export interface Decision {
  readonly type: 'decision';
  readonly atMs: number;
  readonly analyzer: string;
  readonly route: RouteRef;
  readonly weights: readonly MemberWeight[];
  readonly reduction: CapacityReduction | undefined;
  readonly reductionReason: string | undefined;
  /** Set when a pod of the route has no usable metrics. */
  readonly lacksMetrics?: true;
  /** Only with a custom script. */
  readonly scriptCalls?: readonly ScriptCall[];
}

/** Something that kept the analyzer from doing its whole job. */
export interface Warning {
  readonly type: 'warning';
  readonly atMs: number;
  readonly analyzer: string;
  readonly code: string;
  readonly message: string;
}

/** All that the analyzer can touch. */
export interface Ports {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly connect: (source: DataSource) => InstantQuery;
  readonly log: (entry: Decision | Warning) => void;
  readonly settings: AnalyzerSettings;
  /** Without it, no custom script runs, and the status says so. */
  readonly runScript?: ScriptRunner;
  /** What a script is told of a data source, where that is not what the resource says. */
  readonly sourceForScript?: (source: DataSource) => DataSource;
  /** Replaces our formula, for tests of the scenarios themselves. */
  readonly decide?: Decide;
}
