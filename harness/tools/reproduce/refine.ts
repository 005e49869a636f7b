import { clamp, sum } from '../../../platform/numbers.ts';
import { listOf } from '../../../platform/wording.ts';
import {
  type Compared,
  describeDisagreement,
  disagreeingFirst,
  type PodFidelity,
} from '../../../reports/run/fidelity.ts';
import { judgeAll } from '../../behaviour/checks/judge.ts';
import { simEnvironment } from '../../environments/sim/simulate.ts';
import { NOT_REPRODUCED } from '../../input/document/guesses.ts';
import type { Dump } from '../../input/dump/dump.ts';
import { recordedMetricsText } from '../../input/scenario/recorded-metrics.ts';
import type { Scenario } from '../../model/scenario.ts';
import { record } from '../../run/run-scenario.ts';
import type { ReproduceOptions } from './draft.ts';
import { fidelityOf } from './fidelity.ts';
import { type Reproduction, reproduce, trialLoad } from './reproduce.ts';

/** Misses, as logarithms, that count as much as each other. A pod within both is left as it is. */
const NEAR = { itl: 0.04, ttft: 0.12 };
/** With a shorter mean queue, TTFT is the prompt's own time, and says no more of the pace than ITL does. */
const MIN_QUEUE = 0.25;
/** A larger miss has another cause than the pace, which a correction would only hide. */
const MAX_CORRECTION = Math.log(1.35);
/** A slower pod also holds a larger batch, so its ITL grows by about this power of its step time. */
const ITL_POWER = 1.5;
const LEAST_STEP = 0.02;

const MAX_NAMED = 4;
const MAX_RUNS = 8;
/** Simulated requests in all the runs, where reading ten samples again costs about as much as one. */
const BUDGET = 1_000_000;

function runsFor({ series }: Dump, { recordedRequests }: Reproduction): number {
  const cost = recordedRequests + sum(series.map(({ points }) => points.length)) / 10;
  return recordedRequests > 0 ? Math.min(MAX_RUNS, Math.floor(BUDGET / cost)) : 0;
}

interface Attempt {
  /** The logarithm of a correction. */
  readonly at: number;
  /** Positive where the twin is too slow. */
  readonly miss: number;
  readonly cost: number;
  readonly itlMiss: number;
}

const missOf = ({ recorded, simulated }: Compared<number | null>) =>
  recorded && simulated ? Math.log(simulated / recorded) : 0;

function attemptOf(at: number, { itlMs, ttftMs, queue }: PodFidelity): Attempt {
  const isQueued = Math.max(queue.recorded ?? 0, queue.simulated ?? 0) >= MIN_QUEUE;
  const misses = [missOf(itlMs) / NEAR.itl, isQueued ? missOf(ttftMs) / NEAR.ttft : 0];
  return { at, miss: sum(misses), cost: Math.hypot(...misses), itlMiss: missOf(itlMs) };
}

const bestOf = (attempts: readonly Attempt[]) => attempts.reduce((a, b) => (b.cost < a.cost ? b : a));

/** Steps towards the recording until it has been on both sides of it, and then closes in. */
function nextOf(attempts: readonly Attempt[]): number {
  const best = bestOf(attempts);
  if (best.cost <= 1) return best.at;
  const fast = attempts.findLast(({ miss }) => miss < 0);
  const slow = attempts.findLast(({ miss }) => miss >= 0);
  if (fast && slow) return fast.at + (slow.at - fast.at) * clamp(fast.miss / (fast.miss - slow.miss), 0.25, 0.75);
  const { at, miss, itlMiss } = attempts.at(-1) as Attempt;
  const step = Math.max(Math.abs(itlMiss) / ITL_POWER, LEAST_STEP * attempts.length);
  return clamp(at - Math.sign(miss) * step, -MAX_CORRECTION, MAX_CORRECTION);
}

/**
 * Corrects each pod's fitted pace by running the twin. The fit's formulas are a few percent off, and at a pod that is
 * nearly full, that decides whether a queue grows or goes. With the weights pinned no pod affects another, so each run
 * tries a correction for all of them. `first` is the outcome with none.
 */
async function refined<Outcome extends { readonly pods: readonly PodFidelity[] }>(
  first: Outcome,
  runs: number,
  run: (corrections: ReadonlyMap<string, number>) => Promise<Outcome | undefined>,
) {
  const attempts = new Map(first.pods.map((one) => [one.pod, [attemptOf(0, one)]]));
  let [outcome, tried] = [first, new Map(first.pods.map(({ pod }) => [pod, 1]))];
  for (let left = runs; left > 0; left--) {
    const next = new Map(
      [...attempts].map(([pod, own]) => [pod, Math.exp(left > 1 || runs === 1 ? nextOf(own) : bestOf(own).at)]),
    );
    if ([...next].every(([pod, correction]) => Math.abs(correction - (tried.get(pod) ?? 1)) < 1e-3)) break;
    const result = await run(next);
    if (!result) break;
    [outcome, tried] = [result, next];
    for (const one of result.pods) attempts.get(one.pod)?.push(attemptOf(Math.log(next.get(one.pod) ?? 1), one));
  }
  return { outcome, corrections: tried };
}

async function passes(scenario: Scenario): Promise<boolean> {
  const { recording } = await record(scenario, { keepsDecisions: false }, simEnvironment());
  return judgeAll(recording).every(({ passed }) => passed);
}

/**
 * A reproduction with its fidelity, which is that of the faithful twin and is stored with the metrics, so the user may
 * then fix the fault. A healthy scenario that disagrees gets marked comments, which fail it until they are dealt with.
 */
export async function reproduceAndCompare(dump: Dump, options: ReproduceOptions, dumpName: string) {
  const build = (changes: Partial<ReproduceOptions>) => {
    const reproduction = reproduce(dump, { ...options, ...changes });
    return { reproduction, scenario: trialLoad(reproduction, dumpName) };
  };
  const compared = async (built: ReturnType<typeof build>) => {
    const fidelity = await fidelityOf(built.scenario, built.reproduction.recordedMs ?? built.scenario.durationMs);
    return fidelity && { ...built, fidelity, pods: fidelity.pods };
  };
  const plain = build({});
  const recorded = options.lightLoad ? undefined : plain.scenario.recordedMetrics;
  const first = recorded && (await compared(options.continues ? build({ continues: false }) : plain));
  if (!first) return { ...plain.reproduction, scenario: plain.scenario, fidelity: undefined };
  const { outcome, corrections } = await refined(first, runsFor(dump, first.reproduction), (corrections) =>
    compared(build({ continues: false, corrections })),
  );
  const { fidelity, scenario: twin } = outcome;
  const { reproduction, scenario } = options.continues ? build({ corrections }) : outcome;

  const disagreeing = disagreeingFirst(fidelity.pods).filter(({ disagrees }) => disagrees.length > 0);
  const named = disagreeing.slice(0, MAX_NAMED).map(describeDisagreement);
  if (disagreeing.length > MAX_NAMED) named.push(`those of ${disagreeing.length - MAX_NAMED} more`);
  // With a load that is only assumed, the scenario is a test of the weights. If it fails for those, fixing them is enough.
  const isAssumed = recorded.basis === 'snapshot' || reproduction.recordedMs === undefined;
  const blocks = options.expect === 'healthy' && named.length > 0 && (!isAssumed || (await passes(twin)));
  const isHarmMissed = !blocks && reproduction.harms.length > 0 && (await passes(twin));
  const missed = isHarmMissed ? [`${listOf(reproduction.harms, 'and')}, for which no check fails in this run.`] : [];
  const unreproduced = (blocks ? named : missed).map((what) => NOT_REPRODUCED + what);
  const metrics = recordedMetricsText({ ...recorded, fidelity });
  return {
    ...reproduction,
    // The heading ends at the first empty line.
    text: reproduction.text.replace('\n\n', () => `${unreproduced.map((line) => `\n# ${line}`).join('')}\n\n`),
    files: new Map(reproduction.files).set(`${options.stem}.metrics.json`, metrics),
    omissions: [...reproduction.omissions, ...unreproduced],
    scenario,
    fidelity,
  };
}
