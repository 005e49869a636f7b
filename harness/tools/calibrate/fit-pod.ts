import type { Admission } from '../../../mocks/server/engine-traits.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import { type PodModel, type StepTimeMs, serverProfileOf } from '../../input/scenario/calibrated-pod.ts';
import { type ClosedLoop, replayClosedLoop } from './closed-loop.ts';
import { fitParameters, softened, sumOfSquares } from './fit.ts';
import { variesInLength } from './points.ts';

/** What is known of a pod before the fit. */
export interface Start {
  readonly stepTimeMs?: StepTimeMs | undefined;
  readonly admission?: Admission | undefined;
  /** Settings that the user knows, which are then not fitted. */
  readonly limits?: { readonly [limit in 'kvCacheTokens' | 'maxRunning' | 'stepTokenBudget']?: number | undefined };
}

/** The KV cache or the batch limit of a pod, where no row queues behind it. */
export const UNLIMITED = 2 ** 40;

const STEP_TOKEN_BUDGETS = [2048, 8192];
/** Benchmarks differ in how they start their clients, which moves the first token far more than the gap. */
const TTFT_WEIGHT = 0.35;
const OUTLIER_SCALE = 0.03;
const PULL = 0.015;
const ITERATIONS = { rough: 3, final: 6 };
/** A row is queueing if its first token comes this many times later than it would with no limit. */
const QUEUEING_FACTOR = 2;
/** A limit must cut the squared error to this part, or it only fits noise. */
const WORTHWHILE = 0.9;
const CLEARLY_BETTER = 0.7;
const SEARCH = { rounds: 3, steps: 8 };

export const peakTokens = (row: ClosedLoop) => row.concurrency * (row.promptTokens + row.outputTokens);

function residualsOf(pod: PodModel, rows: readonly BenchmarkRow[]): number[] {
  const profile = serverProfileOf(pod);
  return rows.flatMap((row) => {
    const { ttftMs, gapMs } = replayClosedLoop(profile, row);
    const errors = [Math.log(gapMs / row.gapMs), TTFT_WEIGHT * Math.log(ttftMs / row.ttftMs)];
    return errors.map((error) => softened(error, OUTLIER_SCALE));
  });
}

const lossOf = (pod: PodModel, rows: readonly BenchmarkRow[]) => sumOfSquares(residualsOf(pod, rows));

function bestOf(pods: readonly PodModel[], rows: readonly BenchmarkRow[]): PodModel {
  const losses = pods.map((pod) => lossOf(pod, rows));
  return pods[losses.indexOf(Math.min(...losses))] as PodModel;
}

function withFittedTime(pod: PodModel, rows: readonly BenchmarkRow[], maxIterations: number): PodModel {
  const residualsWith = (stepTimeMs: StepTimeMs) => residualsOf({ ...pod, stepTimeMs }, rows);
  return { ...pod, stepTimeMs: fitParameters(pod.stepTimeMs, residualsWith, { pull: PULL, maxIterations }) };
}

/** The scale comes from the quickest rows, and the proportions are those of a common dense model. */
function roughTime(rows: readonly BenchmarkRow[]): StepTimeMs {
  const base = 0.9 * Math.min(...rows.map(({ gapMs }) => gapMs));
  const perPromptToken = 0.5 * Math.min(...rows.map(({ ttftMs, promptTokens }) => ttftMs / promptTokens));
  return {
    base,
    perOutputToken: base / 250,
    perPromptToken,
    perContextToken: base / 400_000,
    perAttentionPair: perPromptToken / 40_000,
  };
}

/** With no queue, only a few of the clients, and the opening rush, wait for their first token at any time. */
function mayBeQueueing({ ttftMs, gapMs, outputTokens, concurrency }: BenchmarkRow): boolean {
  return ttftMs / (ttftMs + gapMs * outputTokens) > 0.06 + 2 / concurrency;
}

/** A limit moves the error in jumps, which slopes cannot follow, so ever finer grids are searched. */
function searchLimit(podWith: (limit: number) => PodModel, range: [number, number], rows: readonly BenchmarkRow[]) {
  let [least, most] = range;
  let best = most;
  for (let round = 0; round < SEARCH.rounds; round++) {
    const ratio = (most / least) ** (1 / SEARCH.steps);
    const limits = [
      ...new Set(Array.from({ length: SEARCH.steps + 1 }, (_, step) => Math.round(least * ratio ** step))),
    ];
    const losses = limits.map((limit) => lossOf(podWith(limit), rows));
    const lowest = Math.min(...losses);
    best = limits[(losses.indexOf(lowest) + losses.lastIndexOf(lowest)) >> 1] as number;
    [least, most] = [Math.max(range[0], best / ratio), Math.min(range[1], best * ratio)];
  }
  return podWith(best);
}

/** The pod with the KV cache or the batch limit that best explains the rows that queue, if any does. */
function withLimit(free: PodModel, rows: readonly BenchmarkRow[], start: Start, longestTokens: number): PodModel {
  const profile = serverProfileOf(free);
  const queueing = rows.filter((row) => row.ttftMs > QUEUEING_FACTOR * replayClosedLoop(profile, row).ttftMs);
  if (queueing.length === 0) return free;

  // By Little's law, the clients that are past their first token are about as many as the limit lets in.
  const admitted = queueing.map((row) => ({
    ...row,
    concurrency: (row.concurrency * row.gapMs * row.outputTokens) / (row.ttftMs + row.gapMs * row.outputTokens),
  }));
  const search = (sizeOf: (row: ClosedLoop) => number, floor: number, podWith: (limit: number) => PodModel) => {
    const least = Math.max(floor, Math.min(...admitted.map(sizeOf)) / 2);
    const most = Math.max(least, ...queueing.map(sizeOf));
    const affected = rows.filter((row) => sizeOf(row) > least);
    return searchLimit(podWith, [least, most], affected);
  };
  const admissions: Admission[] = start.admission ? [start.admission] : ['preempt', 'reserve'];
  const { kvCacheTokens: knownCache, maxRunning: knownBatch } = start.limits ?? {};
  const candidates = admissions.map((admission) =>
    knownCache
      ? { ...free, admission }
      : search(peakTokens, longestTokens, (kvCacheTokens) => ({ ...free, admission, kvCacheTokens })),
  );
  if (!knownBatch) {
    const batch = search(
      ({ concurrency }) => concurrency,
      1,
      (maxRunning) => ({ ...free, maxRunning }),
    );
    // At one length the two limits look alike, and a small cache would refuse longer requests.
    candidates.splice(variesInLength(rows) ? candidates.length : 0, 0, batch);
  }
  // Few rows queue, and they often fit any of these, so a rarer cause must do clearly better than a commoner one.
  const limited = candidates.reduce((best, next) =>
    lossOf(next, rows) < CLEARLY_BETTER * lossOf(best, rows) ? next : best,
  );
  return lossOf(limited, rows) < WORTHWHILE * lossOf(free, rows) ? limited : free;
}

/** The pod whose closed loops come closest to the rows. It has room for a request of `longestTokens`. */
export function fitPod(rows: readonly BenchmarkRow[], start: Start, longestTokens: number): PodModel {
  const calm = rows.filter((row) => !mayBeQueueing(row));
  const firstRows = calm.length >= rows.length / 3 ? calm : rows;
  const unlimited = {
    stepTimeMs: start.stepTimeMs ?? roughTime(rows),
    admission: start.admission ?? 'preempt',
    kvCacheTokens: start.limits?.kvCacheTokens ?? UNLIMITED,
    maxRunning: start.limits?.maxRunning ?? UNLIMITED,
  };
  const budgets = start.limits?.stepTokenBudget ? [start.limits.stepTokenBudget] : STEP_TOKEN_BUDGETS;
  const rough = budgets.map((stepTokenBudget) =>
    withFittedTime({ ...unlimited, stepTokenBudget }, firstRows, ITERATIONS.rough),
  );
  return withFittedTime(withLimit(bestOf(rough, firstRows), rows, start, longestTokens), rows, ITERATIONS.final);
}
