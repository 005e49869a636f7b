import { countOf } from '../scenario/input/wording.ts';
import { generateCase } from './generate.ts';
import { type Failure, shrink } from './shrink.ts';
import type { Subject } from './subject.ts';
import type { Finding } from './trial.ts';
import { firstWanted, type Workers } from './workers.ts';

export interface Search {
  /** With none, each run sets our own analyzer up in another way. */
  readonly subject: Subject | undefined;
  readonly seed: number;
  readonly runs: number;
}

export interface Discovery extends Failure {
  /** The lowest that failed, counting from 1. */
  readonly run: number;
}

const PROGRESS_REPORTS = 20;
const MOST_RUNS_UNREPORTED = 100;

/** The first violation, shrunk, or undefined if every run held. */
export async function explore(
  { subject, seed, runs }: Search,
  workers: Workers,
  onPhase: (text: string) => void,
): Promise<Discovery | undefined> {
  function* cases() {
    for (let run = 1; run <= runs; run++) yield generateCase(seed, run, subject);
  }
  const reportEvery = Math.min(MOST_RUNS_UNREPORTED, Math.ceil(runs / PROGRESS_REPORTS));
  let done = 0;
  onPhase(`0 of ${countOf(runs, 'run')}`);
  const found = await firstWanted(workers, cases(), ({ violations }) => {
    if (++done % reportEvery === 0) onPhase(`${done} of ${countOf(runs, 'run')}`);
    return violations.length > 0;
  });
  if (!found) return undefined;

  const run = found.index + 1;
  const violation = found.trial.violations[0] as Finding;
  const shrunk = await shrink({ trial: found.trial, violation }, workers, ({ pods, faults }) => {
    const size = `${countOf(pods, 'pod')} and ${countOf(faults.length, 'fault')}`;
    onPhase(`run ${run} breaks ${violation.invariant}; shrinking from ${size}`);
  });
  return { run, ...shrunk };
}
