import { countOf } from '../../../platform/wording.ts';
import { type Shard, sizeOfShare } from '../../parallel/share.ts';
import { generateCase } from './generate.ts';
import type { ExploredSetup } from './setup.ts';
import { type Failure, shrink } from './shrink.ts';
import { type CaseWorkers, firstWanted, type Violation } from './try-case.ts';

export interface Search {
  /** With none, each run sets our own analyzer up in another way. */
  readonly subject: ExploredSetup | undefined;
  readonly seed: number;
  readonly runs: number;
  /** The runs are dealt among the shards. */
  readonly shard?: Shard;
}

export interface Discovery extends Failure {
  /** The lowest that failed, counting from 1. */
  readonly run: number;
}

const PROGRESS_REPORTS = 20;
const MAX_RUNS_UNREPORTED = 100;

/** The first violation, shrunk, or undefined if every run held. */
export async function explore(
  { subject, seed, runs: allRuns, shard = { position: 1, count: 1 } }: Search,
  workers: CaseWorkers,
  onPhase: (text: string) => void,
): Promise<Discovery | undefined> {
  const runs = sizeOfShare(allRuns, shard);
  const runAt = (index: number) => shard.position + index * shard.count;
  function* cases() {
    for (let index = 0; index < runs; index++) yield generateCase(seed, runAt(index), subject);
  }
  const reportEvery = Math.min(MAX_RUNS_UNREPORTED, Math.ceil(runs / PROGRESS_REPORTS));
  let done = 0;
  onPhase(`0 of ${countOf(runs, 'run')}`);
  const found = await firstWanted(workers, cases(), ({ violations }) => {
    if (++done % reportEvery === 0) onPhase(`${done} of ${countOf(runs, 'run')}`);
    return violations.length > 0;
  });
  if (!found) return undefined;

  const run = runAt(found.index);
  const violation = found.trial.violations[0] as Violation;
  const shrunk = await shrink({ trial: found.trial, violation }, workers, ({ pods, faults }) => {
    const size = `${countOf(pods, 'pod')} and ${countOf(faults.length, 'fault')}`;
    onPhase(`run ${run} breaks ${violation.invariant}; shrinking from ${size}`);
  });
  return { run, ...shrunk };
}
