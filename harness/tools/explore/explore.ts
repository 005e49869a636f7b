import { countOf } from '../../../platform/wording.ts';
import { type Shard, sizeOfShare } from '../../parallel/shards/shard.ts';
import type { Case } from './case.ts';
import { generateCase } from './generate.ts';
import type { ExploredSetup } from './setup.ts';
import { type CaseResult, type CaseWorkers, firstWanted, type Violation } from './try-case.ts';

export interface Search {
  /** With none, each run sets our own analyzer up in another way. */
  readonly subject: ExploredSetup | undefined;
  readonly seed: number;
  readonly runs: number;
  /** The runs are dealt among the shards. */
  readonly shard: Shard;
}

export interface Discovery extends Failure {
  /** The lowest that failed, counting from 1. */
  readonly run: number;
}

const PROGRESS_REPORTS = 20;
const MAX_RUNS_UNREPORTED = 100;

/** The first violation, shrunk, or undefined if every run held. */
export async function explore(
  { subject, seed, runs: allRuns, shard }: Search,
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

interface Failure {
  readonly trial: CaseResult;
  readonly violation: Violation;
}

/** Each gives simpler cases, the simplest first. */
type Simplification = (chosen: Case, violation: Violation) => Case[];

const MAX_STEPS = 100;
const EVERY_COUNT_UP_TO = 32;

/** Only what must hold at every moment can fail in a shorter run. The time allowed for settling is never cut. */
const endEarlier: Simplification = (chosen, { invariant, expectation: { atSeconds } }) => {
  if (atSeconds === undefined || !(invariant === 'valid-weights' || invariant === 'legal-ladder')) return [];
  const cutAtCycle = Math.floor((atSeconds * 1000) / chosen.subject.cycleMs) + 2;
  return cutAtCycle < (chosen.cutAtCycle ?? Infinity) ? [{ ...chosen, cutAtCycle }] : [];
};

const dropFaults: Simplification = (chosen) => {
  const { faults } = chosen;
  const fewer = [...(faults.length > 1 ? [[]] : []), ...faults.map((_, index) => faults.toSpliced(index, 1))];
  return fewer.map((faults) => ({ ...chosen, faults }));
};

const makePlain: Simplification = (chosen) => [
  ...(chosen.shapes.length > 1 ? chosen.shapes.map((shape) => ({ ...chosen, shapes: [shape] })) : []),
  ...(chosen.prefixGroups ? [{ ...chosen, prefixGroups: undefined }] : []),
  ...(chosen.isIpv6 ? [{ ...chosen, isIpv6: false }] : []),
];

/** A rounding bug comes and goes as pods are added, so halving would miss the least count. Cut runs are cheap. */
const dropPods: Simplification = (chosen) =>
  Array.from({ length: chosen.pods - 1 }, (_, index) => index + 1)
    .filter((pods) => chosen.cutAtCycle !== undefined || pods <= EVERY_COUNT_UP_TO || pods % 10 === 0)
    .map((pods) => ({ ...chosen, pods }));

const shortenFaults: Simplification = (chosen) =>
  chosen.faults.flatMap((fault, index) =>
    [
      ...(fault.atCycle > 1 ? [{ ...fault, atCycle: 1 }] : []),
      ...(fault.cycles > 1 ? [{ ...fault, cycles: Math.ceil(fault.cycles / 2) }] : []),
    ].map((shorter) => ({ ...chosen, faults: chosen.faults.with(index, shorter) })),
  );

const SIMPLIFICATIONS = [endEarlier, dropFaults, makePlain, dropPods, shortenFaults];

/** A check that fails for want of data is another failure than the same check's bad value. */
const kindOf = ({ invariant, expectation }: Violation) =>
  [invariant, expectation.check, expectation.observed === null].join();

/** Simplifies the case for as long as it breaks the same invariant in the same way. */
async function shrink(found: Failure, workers: CaseWorkers, onStep: (chosen: Case) => void): Promise<Failure> {
  const sameIn = ({ violations }: CaseResult) => violations.find((other) => kindOf(other) === kindOf(found.violation));
  const tried = new Set<string>();
  const keyOf = (chosen: Case) => JSON.stringify({ ...chosen, subject: undefined });
  let failure = found;
  for (let step = 0; step < MAX_STEPS; step++) {
    onStep(failure.trial.chosen);
    const { trial, violation } = failure;
    const candidates = SIMPLIFICATIONS.flatMap((simplify) => simplify(trial.chosen, violation)).filter(
      (candidate) => !tried.has(keyOf(candidate)),
    );
    const simpler = await firstWanted(workers, candidates, (next) => sameIn(next) !== undefined);
    if (!simpler) break;
    for (const passed of candidates.slice(0, simpler.index)) tried.add(keyOf(passed));
    failure = { trial: simpler.trial, violation: sameIn(simpler.trial) as Violation };
  }
  return failure;
}
