import type { JsonObject } from '../../platform/json.ts';
import type { ExpectationResult } from '../../reports/result.ts';
import { type RunOptions, runScenario } from '../run/run-scenario.ts';
import { type Case, timesOf } from './case.ts';
import { scenarioOf } from './document.ts';
import { checksOf, type Invariant, type InvariantCheck } from './invariants.ts';
import { sizeLoad } from './sizing.ts';
import { worldOf } from './world.ts';

export interface Finding {
  readonly invariant: Invariant;
  readonly expectation: ExpectationResult;
}

/** A case, the scenario that it made, and how that went. */
export interface Trial {
  readonly chosen: Case;
  readonly world: JsonObject;
  readonly checks: readonly InvariantCheck[];
  /** In the order of the invariants. */
  readonly violations: readonly Finding[];
}

export type TryCase = (chosen: Case) => Promise<Trial>;

export async function tryCase(chosen: Case, { decide }: Pick<RunOptions, 'decide'> = {}): Promise<Trial> {
  const load = sizeLoad(chosen);
  const world = worldOf(chosen, load);
  const baseline = chosen.cutAtCycle === undefined ? await underRoundRobin(chosen, world) : undefined;
  const checks = checksOf(chosen, load, baseline);
  const scenario = scenarioOf({ version: 1, ...world, expect: checks.map(({ check }) => check) });
  const { result } = await runScenario(scenario, { decide, keepsDecisions: false });

  const lines = new Map(scenario.expectations.map(({ line }, index) => [line, checks[index]]));
  const findings = result.expectations.map((expectation) => {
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

async function underRoundRobin(chosen: Case, world: JsonObject) {
  const scenario = { ...scenarioOf({ version: 1, ...world }), warmupMs: timesOf(chosen).calmFromMs };
  return (await runScenario(scenario, { policy: 'round-robin' })).result.summary;
}
