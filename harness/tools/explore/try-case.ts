import type { Policy } from '../../../mocks/ingress/settings.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { ExpectationResult } from '../../../reports/run/result.ts';
import { judgeAll } from '../../behaviour/checks/judge.ts';
import { type SimOptions, simEnvironment } from '../../environments/sim/simulate.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import type { Recording } from '../../model/recording.ts';
import { inOrder } from '../../parallel/in-order.ts';
import type { TaskKind, Workers } from '../../parallel/workers.ts';
import { record } from '../../run/run-scenario.ts';
import { scenarioOf } from '../../run/trial.ts';
import type { Case } from './case.ts';
import { checksOf, type Invariant, type InvariantCheck, timesOfWindow, windowsOf } from './invariants.ts';
import { sizeLoad, worldOf } from './world.ts';

export interface Violation {
  readonly invariant: Invariant;
  readonly expectation: ExpectationResult;
}

/** A case, the scenario that it made, and how that went. */
export interface CaseResult {
  readonly chosen: Case;
  readonly world: JsonObject;
  readonly checks: readonly InvariantCheck[];
  /** In the order of the invariants. */
  readonly violations: readonly Violation[];
}

export type CaseWorkers = Pick<Workers<Case, CaseResult>, 'count' | 'run'>;

export const TRYING_CASES: TaskKind<Case, CaseResult> = { name: 'explore', perform: tryCase };

/** The first of the cases whose result is wanted. */
export async function firstWanted(
  workers: CaseWorkers,
  cases: Iterable<Case>,
  isWanted: (result: CaseResult) => boolean,
): Promise<{ index: number; trial: CaseResult } | undefined> {
  let index = 0;
  for await (const [, trial] of inOrder(cases, workers, workers.run)) {
    if (isWanted(trial)) return { index, trial };
    index++;
  }
  return undefined;
}

export async function tryCase(chosen: Case, { decide }: SimOptions = {}): Promise<CaseResult> {
  const load = sizeLoad(chosen);
  const world = worldOf(chosen, load);
  const baseline = chosen.cutAtCycle === undefined ? await underRoundRobin(chosen, world) : undefined;
  const checks = checksOf(chosen, load, baseline);
  const expect = checks.map(({ check }) => check);
  const scenario = scenarioWith(world, expect);
  const rivals = new Map<Policy, Recording>(baseline && [['round-robin', baseline]]);
  const { recording } = await record(scenario, { keepsDecisions: false }, simEnvironment({ decide }), rivals);

  const lines = new Map(scenario.expectations.map(({ line }, index) => [line, checks[index]]));
  const findings = judgeAll(recording).map((expectation) => {
    const own = lines.get(expectation.line);
    return { expectation, invariant: own?.check.check === expectation.check ? own.invariant : undefined };
  });
  // The run adds an entry of its own when a script fails to give valid weights. It explains all the rest.
  const violations = findings
    .filter(({ expectation }) => !expectation.passed)
    .sort((a, b) => Number(a.invariant !== undefined) - Number(b.invariant !== undefined))
    .map(({ expectation, invariant = 'valid-weights' }) => ({ invariant, expectation }));
  return { chosen, world, checks, violations };
}

const scenarioWith = (world: JsonObject, expect: readonly JsonObject[]) =>
  scenarioOf({ source: { document: { version: SCENARIO_VERSION, ...world, expect } } });

async function underRoundRobin(chosen: Case, world: JsonObject): Promise<Recording> {
  // Requests are tallied by the windows of checks.
  const counts = windowsOf(chosen).map((window) => ({ check: 'requests', ...timesOfWindow(window), min: 0 }));
  return (await record(scenarioWith(world, counts), { policy: 'round-robin' }, simEnvironment())).recording;
}
