import { clamp } from '../../../platform/numbers.ts';
import { inOrder } from '../../parallel/in-order.ts';
import { startWorkers } from '../../parallel/workers.ts';
import type { Run } from '../../run/run-scenario.ts';
import { runTrial } from '../../run/trial.ts';
import { workerCountOf } from '../flags/counts.ts';
import type { PlannedRun } from './plan.ts';

/** A thread takes about as long to start and warm up as this many short runs. */
const RUNS_PER_WORKER = 4;

export const defaultWorkerCount = (runCount: number) =>
  clamp(Math.floor(runCount / RUNS_PER_WORKER), 1, workerCountOf({}));

export async function* runsInSim(jobs: Iterable<PlannedRun>, workerCount: number): AsyncIterable<[PlannedRun, Run]> {
  // In this thread a run can use the scenario that is already loaded.
  const workers = workerCount > 1 ? startWorkers({ name: 'run', perform: runTrial }, workerCount) : undefined;
  try {
    yield* inOrder(
      jobs,
      { count: workerCount },
      ({ trial, scenario }) => workers?.run(trial) ?? runTrial(trial, scenario),
    );
  } finally {
    await workers?.close();
  }
}
