import { groupBy, memoize } from '../../../platform/grouping.ts';
import { sum } from '../../../platform/numbers.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import type { FigureUnit } from '../../../reports/diff/result.ts';
import { BLOCKING_CHECK, type ScenarioResult } from '../../../reports/run/result.ts';
import type { Baseline } from '../../../reports/run/series.ts';
import { type Scenario, type Subject, targetsOf, type Window } from '../../model/scenario.ts';
import type { Latency } from '../../model/tally.ts';
import type { TaskKind } from '../../parallel/workers.ts';
import { gpuMsIn } from '../../run/results.ts';
import { runAlone } from '../../run/run-scenario.ts';
import { scenarioOf, type Trial } from '../../run/trial.ts';

export const [GOODPUT, FAILED, REJECTED] = ['goodput', 'failed or unfinished', 'rejected'];
export const [MOVEMENT, COST] = ['weight moved a minute', 'GPU-hours'];

/** A shorter latency than `leastMs` gets the tolerance of one that long, since no user would notice less. */
export const PERCENTILES = new Map<string, { of: Latency; percentile: number; leastMs: number }>([
  ['TTFT p50', { of: 'ttft', percentile: 50, leastMs: 500 }],
  ['TTFT p99', { of: 'ttft', percentile: 99, leastMs: 500 }],
  ['ITL p99', { of: 'itl', percentile: 99, leastMs: 20 }],
  ['latency p50', { of: 'latency', percentile: 50, leastMs: 500 }],
  ['latency p99', { of: 'latency', percentile: 99, leastMs: 500 }],
]);

/** One figure of one run. Of all but goodput, less is better. */
export interface Reading {
  readonly name: string;
  readonly unit: FigureUnit;
  readonly value: number | null;
  /** Its place in the trial's `traffic`. */
  readonly traffic?: number;
  /** These are of a check. */
  readonly route?: Pick<RouteRef, 'namespace' | 'name'> | undefined;
  readonly line?: number;
  readonly expected?: string;
  readonly isBlocking?: boolean;
  /** The object that a blocking warning names. */
  readonly about?: string | undefined;
}

/** `llama`, of a subject such as `Deployment llm/llama --enforce-eager`. */
export const objectIn = (subject = '') => /^\S+ (?:\S+\/)?(\S+)/.exec(subject)?.[1];

export interface ReadingTrial extends Trial {
  /** The trials of one comparison may share a reading of their files. A later one reads them afresh. */
  readonly comparison: number;
  /** The loads that are measured together, by their places in the scenario. */
  readonly traffic: readonly (readonly number[])[];
  /** By default, all after the warm-up. A check must have it too, since requests are tallied between their edges. */
  readonly window?: Window | undefined;
  /** The order in which the loads draw their arrivals. */
  readonly order?: readonly number[] | undefined;
}

export interface ReadRun extends Baseline {
  readonly readings: readonly Reading[];
  readonly hasThrottled: boolean;
}

export const READING: TaskKind<ReadingTrial, ReadRun> = { name: 'diff', perform: read };

const byRule = memoize((timeline: ScenarioResult['timeline']) =>
  groupBy(timeline, ({ namespace, route, rule }) => `${namespace}/${route}/${rule}`),
);

/** On the rule of a load, or with none on all. */
function movementOf({ timeline, durationSeconds }: ScenarioResult, { route, rule }: Subject = {}): Reading {
  const own = route ? (byRule(timeline).get(`${route.namespace}/${route.name}/${rule}`) ?? []) : timeline;
  const last = new Map<string, Readonly<Record<string, number>>>();
  const moves = own.map(({ namespace, route, rule, weights }) => {
    const before = last.get(`${namespace}/${route}/${rule}`) ?? weights;
    last.set(`${namespace}/${route}/${rule}`, weights);
    return sum(Object.entries(weights).map(([pod, weight]) => Math.max(0, weight - (before[pod] ?? 0))));
  });
  return { name: MOVEMENT, unit: 'points', value: (60 * sum(moves)) / durationSeconds };
}

/** Both versions of two scenarios, since one comparison begins while another ends. */
const KEPT_SCENARIOS = 4;
const kept = new Map<string, Scenario>();

/** Large manifests take longer to read than to run, and every seed has the same. */
function keptScenarioOf(trial: ReadingTrial): Scenario {
  const key = JSON.stringify([trial.comparison, trial.source]);
  const scenario = kept.get(key) ?? scenarioOf(trial);
  kept.delete(key);
  kept.set(key, scenario);
  if (kept.size > KEPT_SCENARIOS) kept.delete(kept.keys().next().value as string);
  return scenario;
}

async function read(trial: ReadingTrial): Promise<ReadRun> {
  const scenario = keptScenarioOf(trial);
  const loadsAt = (places: readonly number[]) => places.flatMap((place) => scenario.load[place] ?? []);
  const load = trial.order ? loadsAt(trial.order) : scenario.load;
  const { run, recording } = await runAlone({ ...scenario, load }, trial.settings);
  const { result, series } = run;
  const { window = { fromMs: scenario.warmupMs, untilMs: scenario.durationMs } } = trial;

  const ofTraffic = trial.traffic.map(loadsAt).flatMap((loads, traffic): Reading[] => {
    const targets = loads.flatMap(targetsOf).map(({ target }) => target);
    const tally = recording.requestsTo(targets, window);
    const counts = { [GOODPUT]: tally.good, [FAILED]: tally.failed + tally.unfinished, [REJECTED]: tally.rejected };
    const readings: Reading[] = [
      ...[...PERCENTILES].map(
        ([name, { of, percentile }]): Reading => ({ name, unit: 'ms', value: tally[of].percentileMs(percentile) }),
      ),
      ...Object.entries(counts).map(
        ([name, count]): Reading => ({
          name,
          unit: 'percent',
          value: tally.requests ? (100 * count) / tally.requests : null,
        }),
      ),
      ...targets
        .filter((target) => 'route' in target)
        .slice(0, 1)
        .map((target) => movementOf(result, target)),
    ];
    return readings.map((reading) => ({ ...reading, traffic }));
  });
  const copies = new Map<string, number>();
  const ofChecks = result.expectations.map(({ description, check, passed, line, subject, expected }): Reading => {
    const copy = (copies.get(description) ?? 0) + 1;
    copies.set(description, copy);
    const name = `check: ${description}${copy > 1 ? ` (${copy})` : ''}`;
    const isBlocking = check === BLOCKING_CHECK;
    const about = isBlocking ? objectIn(description.replace(/^\S+ /, '')) : undefined;
    return { name, unit: 'check', value: passed ? 0 : 100, route: subject?.route, line, expected, isBlocking, about };
  });
  const cost: Reading = { name: COST, unit: 'hours', value: gpuMsIn(window, recording) / 3_600_000 || null };
  const hasThrottled = result.timeline.some(({ capacityReduction }) => capacityReduction > 0);
  const readings = [...(trial.traffic.length > 0 ? ofTraffic : [movementOf(result)]), cost, ...ofChecks];
  return { result: { ...result, timeline: [] }, series, readings, hasThrottled };
}
