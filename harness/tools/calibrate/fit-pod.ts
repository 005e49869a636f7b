import { isDeepStrictEqual } from 'node:util';
import { KERNEL_COEFFICIENTS } from '../../../mocks/server/coefficients.ts';
import type { Admission } from '../../../mocks/server/engine-traits.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import {
  type PodModel,
  type PodTimes,
  serverProfileOf,
  stepTimeOf,
  timesOf,
} from '../../input/scenario/models/calibrated-pod.ts';
import { type ClosedLoop, explainClosedLoop, replayClosedLoop } from './closed-loop.ts';
import { fitTimes, latencyMs, type Observation, residualOf, sumOfSquares } from './fit.ts';

/** What is known of a pod before the fit. */
export interface Start {
  /** What its specifications give. */
  readonly hardware?: ServerProfile | undefined;
  readonly prefillsAlone?: boolean | undefined;
  readonly admission?: Admission | undefined;
  /** Settings that the user knows, which are then not fitted. */
  readonly limits?: { readonly [limit in 'kvCacheTokens' | 'maxRunning' | 'stepTokenBudget']?: number | undefined };
}

/** The KV cache or the batch limit of a pod, where no row queues behind it. */
export const UNLIMITED = 2 ** 40;

const STEP_TOKEN_BUDGETS = [8192, 2048, 16_384, 4096];
/** Benchmarks differ in how they start their clients, which moves the first token far more than the gap. */
const TTFT_WEIGHT = 0.35;
/** The nearer a fit comes, the less noise there is to follow, and the less its terms are held to the usual ones. */
const PULL = { least: 0.001, most: 0.015, ofError: 0.5 };
/** About what launching the kernels of a step with a prompt takes, for a model of 40 layers. */
const USUAL_FLOOR_MS = 18;
/** Of the quickest first token. */
const HIGH_FLOOR_PART = 0.7;
const ROUNDS = { rough: 2, final: 4 };
/** Enough rows to settle all but a pod's times, to choose between its kinds, and between the sizes of a limit. */
const SAMPLE = { pod: 32, kind: 16, limit: 8 };
/** A row is at a limit if it is this many times slower than it would be with none. */
const QUEUEING_FACTOR = 1.5;
/** A limit must cut the squared error to this part, or it only fits noise. */
const WORTHWHILE = 0.9;
const CLEARLY_BETTER = 0.7;
/** No benchmark repeats this closely, so nothing is learned from a nearer fit. */
const EXACT_ERROR = 0.001;
/** A candidate with this many times the squared error of a rival will not catch up. */
const HOPELESS = 5;
/** A round that leaves this part of the squared error is the last. */
const SETTLED = 0.97;
/** The error dips with each request that a cache can hold, so several sizes are followed. The rest are a grid's ratios. */
const SEARCH = { followed: 3, coarse: 1.1, fine: 1.01, finest: 1.001 };
/** Where few requests fit, the dips are deep and narrow. Where many do, they are shallow, and a replay is slow. */
const FIRST_GRID = { fewRequests: 32, ofFew: 20, ofMany: 4 };
export const MIN_CONCURRENCIES = 3;
export const MIN_CONCURRENCY_SPREAD = 3;
const MIN_CONTEXT_SPREAD = 1.5;

export const spread = (...values: number[]) => Math.max(...values) / Math.min(...values);

/** Without requests of different lengths, the cost of a request cannot be told from that of its context. */
export const variesInLength = (points: readonly ClosedLoop[]) =>
  spread(...points.map(({ promptTokens, outputTokens }) => promptTokens + outputTokens / 2)) >= MIN_CONTEXT_SPREAD;

export const variesInLoad = (points: readonly ClosedLoop[]) => {
  const concurrencies = new Set(points.map(({ concurrency }) => concurrency));
  return concurrencies.size >= MIN_CONCURRENCIES && spread(...concurrencies) >= MIN_CONCURRENCY_SPREAD;
};

export const peakTokens = (row: ClosedLoop, stateTokens = 0) =>
  row.concurrency * (row.promptTokens + row.outputTokens + stateTokens);

type Rows = readonly BenchmarkRow[];
type Limits = Pick<PodModel, 'admission' | 'reserveFullPrompt' | 'kvCacheTokens' | 'maxRunning'>;

interface Fit {
  readonly pod: PodModel;
  /** What the terms are held near. */
  readonly usual: PodTimes;
  readonly loss: number;
}

const isExact = ({ loss }: Fit, rows: Rows) => loss < rows.length * EXACT_ERROR ** 2;

/** A search comes back to many of its pods, so each row remembers what `replay` gave for them. */
function remembering<Result>(replay: (profile: ServerProfile, row: BenchmarkRow) => Result) {
  const byRow = new WeakMap<BenchmarkRow, Map<string, Result>>();
  return (pod: PodModel) => {
    const [profile, key] = [serverProfileOf(pod), JSON.stringify(pod)];
    return (row: BenchmarkRow) => {
      const known = byRow.get(row) ?? new Map<string, Result>();
      const result = known.get(key) ?? replay(profile, row);
      byRow.set(row, known.set(key, result));
      return result;
    };
  };
}

const explainerOf = remembering(explainClosedLoop);
const replayerOf = remembering((profile, row) => {
  const { ttftMs, gapMs } = replayClosedLoop(profile, row);
  return { ttftMs, gapMs };
});

/** It stops counting once it is over `most`. */
function lossOf(pod: PodModel, rows: Rows, most = Infinity): number {
  const replay = replayerOf(pod);
  let loss = 0;
  for (const row of rows) {
    const { ttftMs, gapMs } = replay(row);
    const [gap, ttft] = targetsOf(row);
    loss += sumOfSquares([residualOf(gapMs, gap), residualOf(ttftMs, ttft)]);
    if (loss > most) break;
  }
  return loss;
}

const targetsOf = ({ gapMs, ttftMs }: BenchmarkRow) =>
  [
    { measuredMs: gapMs, weight: 1 },
    { measuredMs: ttftMs, weight: TTFT_WEIGHT },
  ] as const;

/** The rows as this pod would run them. What pricing steps by their kind gets wrong is taken out of the target. */
function observe(pod: PodModel, rows: Rows): Observation[] {
  const [profile, explain] = [serverProfileOf(pod), explainerOf(pod)];
  return rows.flatMap((row) => {
    const { gap, ttft } = explain(row);
    return targetsOf(row).map(({ measuredMs, weight }, at) => {
      const latency = at === 0 ? gap : ttft;
      return { ...latency, weight, measuredMs: (measuredMs * latencyMs(profile, latency)) / latency.ms };
    });
  });
}

/**
 * Which steps a run takes hardly depends on their times. So each round replays the rows once, and then fits the times
 * to those steps, which is quick and has none of a simulation's jumps. The best round is kept. It gives up
 * when it is far behind the loss of a `rival`.
 */
function refined({ pod, usual }: Omit<Fit, 'loss'>, rows: Rows, rounds: number, rival = Infinity): Fit {
  let best = { pod, usual, loss: Infinity };
  for (let round = 0; ; round++) {
    const [observations, times] = [observe(pod, rows), timesOf(pod)];
    const loss = sumOfSquares(observations.map((each) => residualOf(latencyMs(times, each), each)));
    const isSettled = loss <= best.loss && loss >= SETTLED * best.loss;
    if (loss < best.loss) best = { pod, usual, loss };
    if (round === rounds || isSettled || (round > 0 && best.loss > HOPELESS * rival)) return best;
    const error = Math.sqrt(best.loss / observations.length);
    const pull = Math.max(PULL.least, Math.min(PULL.most, PULL.ofError * error));
    pod = { ...pod, ...fitTimes(observations, usual, pull, pod) };
  }
}

/** Several kinds of pod often fit alike, so a later one must do clearly better than those before it. */
const likeliest = <Candidate extends { readonly loss: number }>(
  candidates: readonly Candidate[],
  margin = CLEARLY_BETTER,
) => candidates.reduce((best, next) => (next.loss < margin * best.loss ? next : best));

/**
 * No row feels a floor under the steps with prompts that is too low, so a search can lose a real one, or leave a false
 * one just under the shortest prompt measured. Both ends are tried, and a high floor must clearly help.
 */
function withLikeliestFloor(fit: Fit, rows: Rows, { hardware }: Start): Fit {
  const { pod, usual } = fit;
  if (!pod.batchCost) return fit;
  const floored = <Times extends PodTimes>(times: Times, minPromptStepMs: number) => ({
    ...times,
    batchCost: { ...times.batchCost, minPromptStepMs },
  });
  const lowMs = Math.min(pod.batchCost.minPromptStepMs, hardware?.batchCost?.minPromptStepMs ?? USUAL_FLOOR_MS);
  const low = refined({ pod: floored(pod, lowMs), usual: floored(usual, lowMs) }, rows, ROUNDS.rough);
  if (isExact(low, rows)) return low;
  const highMs = HIGH_FLOOR_PART * Math.min(...rows.map(({ ttftMs }) => ttftMs));
  const high = refined({ pod: floored({ ...pod, ...usual }, highMs), usual }, rows, ROUNDS.final, low.loss);
  return likeliest([low, likeliest([fit, high], 1)]);
}

/** At most `count`, spread evenly from the lightest to the heaviest. */
function sampleOf(rows: Rows, count: number): Rows {
  if (rows.length <= count) return rows;
  const byLoad = rows.toSorted((a, b) => peakTokens(a) - peakTokens(b));
  const rowAt = (at: number) => byLoad[Math.round((at * (rows.length - 1)) / (count - 1))] as BenchmarkRow;
  return Array.from({ length: count }, (_, at) => rowAt(at));
}

/**
 * The usual times of each kind of pod, the simplest first. Without specifications, the scale comes from the quickest
 * rows, and the proportions are those of a common dense model and a common mixture of experts.
 */
function usualTimes(rows: Rows, hardware: ServerProfile | undefined): PodTimes[] {
  if (hardware?.batchCost) {
    const { stepCost, intake, batchCost } = hardware;
    const { peakReadMs: _, ...rest } = batchCost.experts ?? {};
    const experts = batchCost.experts && (rest as NonNullable<PodTimes['batchCost']>['experts']);
    const stepTimeMs = stepTimeOf(hardware);
    const curved = { stepTimeMs: stepTimeOf({ stepCost }), intake, batchCost: { ...batchCost, experts } };
    return [{ stepTimeMs }, { stepTimeMs, intake }, curved];
  }
  const stepMs = 0.9 * Math.min(...rows.map(({ gapMs }) => gapMs));
  const firstMs = Math.min(...rows.map(({ ttftMs }) => ttftMs));
  const tokenMs = 0.7 * Math.min(...rows.map(({ ttftMs, promptTokens }) => ttftMs / promptTokens));
  const stepTimeMs = {
    base: stepMs,
    perOutputToken: stepMs / 250,
    perPromptToken: tokenMs,
    perContextToken: stepMs / 400_000,
    perAttentionPair: tokenMs / 40_000,
  };
  const intake = { baseMs: Math.min(20, firstMs / 2), perTokenMs: KERNEL_COEFFICIENTS.intakeTokenMs };
  const curved = { ...stepTimeMs, base: 0.35 * stepMs, perOutputToken: stepMs / 600, perPromptToken: 0.15 * tokenMs };
  const dense = {
    readMs: 0.65 * stepMs,
    perTokenMs: 0.85 * tokenMs,
    minPromptStepMs: Math.max(2 * stepMs, firstMs / 2),
  };
  const experts = {
    readMs: 4 * stepMs,
    perTokenMs: 0.6 * tokenMs,
    usedPart: 0.04,
    evenness: KERNEL_COEFFICIENTS.expertEvenness,
  };
  const mixture = { ...dense, readMs: 0.3 * stepMs, perTokenMs: 0.25 * tokenMs, experts };
  return [
    { stepTimeMs },
    { stepTimeMs, intake },
    { stepTimeMs: curved, intake, batchCost: dense },
    { stepTimeMs: { ...curved, base: 0.55 * stepMs }, intake, batchCost: mixture },
  ];
}

/** With no queue, only a few of the clients, and the opening rush, wait for their first token at any time. */
function mayBeQueueing({ ttftMs, gapMs, outputTokens, concurrency }: BenchmarkRow): boolean {
  return ttftMs / (ttftMs + gapMs * outputTokens) > 0.06 + 2 / concurrency;
}

/** By Little's law, the clients that are past their first token are about as many as a limit lets in. */
const admittedOf = (row: BenchmarkRow) => ({
  ...row,
  concurrency: (row.concurrency * row.gapMs * row.outputTokens) / (row.ttftMs + row.gapMs * row.outputTokens),
});

/** The rows that no limit touches. One that barely fills the cache hardly queues, but its preemptions slow it. */
function calmRows(rows: Rows): BenchmarkRow[] {
  const heldTokens = rows.filter(mayBeQueueing).map((row) => peakTokens(admittedOf(row)));
  const roomTokens = heldTokens.length > 0 ? Math.max(...heldTokens) : Infinity;
  return rows.filter((row) => !mayBeQueueing(row) && peakTokens(row) < roomTokens);
}

/** A limit moves the error in jumps, which slopes cannot follow, so a grid is made ever finer around its best points. */
function searchLimit(
  podWith: (limit: number) => PodModel,
  [least, most]: [number, number],
  perRequest: number,
  rows: Rows,
) {
  const tried: { limit: number; loss: number }[] = [];
  const attempt = (size: number) => {
    const limit = Math.round(Math.max(least, Math.min(most, size)));
    if (tried.some((each) => each.limit === limit)) return;
    tried.push({ limit, loss: lossOf(podWith(limit), rows, tried[SEARCH.followed - 1]?.loss) });
    tried.sort((a, b) => a.loss - b.loss);
  };
  const gridSteps = most / perRequest <= FIRST_GRID.fewRequests ? FIRST_GRID.ofFew : FIRST_GRID.ofMany;
  let ratio = (most / least) ** (1 / gridSteps);
  const attemptAround = (size: number, steps: number) => {
    for (const sign of [1, -1]) attempt(size * ratio ** (sign * steps));
  };
  // From the middle outwards, so that good ones come early and the rest are given up after a row or two.
  for (let steps = 0; steps <= gridSteps / 2; steps++) attemptAround(Math.sqrt(least * most), steps);
  while (ratio > SEARCH.finest) {
    const leaders = tried.slice(0, SEARCH.followed);
    // Where they do about as well as one another, a finer grid would only follow noise.
    const isFlat = leaders.every(({ loss }) => WORTHWHILE * loss <= (tried[0]?.loss ?? 0));
    if (isFlat && ratio < SEARCH.coarse) break;
    ratio = Math.sqrt(ratio);
    for (const { limit } of ratio > SEARCH.fine ? leaders : leaders.slice(0, 1)) attemptAround(limit, 1);
  }
  // Room for one request more or fewer often fits nearly as well, in a dip too narrow for the grid.
  for (let from: number | undefined; from !== tried[0]?.limit; ) {
    from = tried[0]?.limit ?? most;
    for (const sign of [1, -1]) attempt(from + sign * perRequest);
  }
  const best = tried.filter(({ loss }) => loss === tried[0]?.loss).sort((a, b) => a.limit - b.limit);
  return podWith(best[best.length >> 1]?.limit ?? most);
}

/** The ways in which a full cache may have admitted these rows' requests, the commonest first. */
function admissionsFor(free: PodModel, rows: Rows, start: Start): Partial<PodModel>[] {
  // Admitting by the first chunk differs only for a prompt of several, and light rows hardly show a chunk's size.
  const budgets = new Set([free.stepTokenBudget, start.limits?.stepTokenBudget ?? Math.min(...STEP_TOKEN_BUDGETS)]);
  const chunks = [...budgets].filter((budget) => !start.prefillsAlone && rows.some((row) => row.promptTokens > budget));
  const byChunk = { admission: 'preempt', reserveFullPrompt: false, prefillsAlone: false } as const;
  return [
    { admission: 'preempt', reserveFullPrompt: chunks.length > 0 || undefined } as const,
    ...chunks.map((stepTokenBudget) => ({ ...byChunk, stepTokenBudget })),
    { admission: 'reserve' } as const,
  ].filter(({ admission }) => admission === (start.admission ?? admission));
}

/** The pod with the KV cache or the batch limit that best explains the rows that queue, if any does. */
function withLimit(free: PodModel, rows: Rows, start: Start, longestTokens: number): PodModel {
  const replay = replayerOf(free);
  const queueing = rows.filter((row) => {
    const { ttftMs, gapMs } = replay(row);
    return row.ttftMs > QUEUEING_FACTOR * ttftMs || row.gapMs > QUEUEING_FACTOR * gapMs;
  });
  if (queueing.length === 0) return free;

  const admitted = queueing.map(admittedOf);
  const { stateTokens = 0 } = free;
  const search = (pod: PodModel, limit: 'kvCacheTokens' | 'maxRunning') => {
    const sizeOf = (row: ClosedLoop) => (limit === 'maxRunning' ? row.concurrency : peakTokens(row, stateTokens));
    const floor = limit === 'maxRunning' ? 1 : longestTokens + stateTokens;
    const least = Math.max(floor, Math.min(...admitted.map(sizeOf)) / (free.window?.share ? 4 : 2));
    const most = Math.max(least, Math.min(Math.max(...queueing.map(sizeOf)), 2 * Math.max(...admitted.map(sizeOf))));
    const others = rows.filter((row) => sizeOf(row) > least && !queueing.includes(row));
    const affected = [queueing, others].flatMap((some) => sampleOf(some, SAMPLE.limit / 2));
    const prompts = queueing.map((row) => sizeOf({ ...row, concurrency: 1, outputTokens: 0 }));
    return searchLimit((size) => ({ ...pod, [limit]: size }), [least, most], Math.max(...prompts), affected);
  };
  const candidates = admissionsFor(free, queueing, start)
    .map((admission) => ({ ...free, ...admission }))
    .map((pod) => (start.limits?.kvCacheTokens ? pod : search(pod, 'kvCacheTokens')));
  // At one length the two limits look alike, and a small cache would refuse longer requests.
  if (!start.limits?.maxRunning)
    candidates.splice(variesInLength(rows) ? candidates.length : 0, 0, search(free, 'maxRunning'));
  const limited = likeliest(candidates.map((pod) => ({ pod, loss: lossOf(pod, rows) })));
  return limited.loss < WORTHWHILE * lossOf(free, rows, limited.loss / WORTHWHILE) ? limited.pod : free;
}

/** The scheduler and the kind of times that suit the rows best, within these limits. */
function likeliestKind(limits: Limits, allRows: Rows, start: Start): Fit {
  const rows = sampleOf(allRows, SAMPLE.kind);
  const budgets = start.limits?.stepTokenBudget ? [start.limits.stepTokenBudget] : STEP_TOKEN_BUDGETS;
  const schedulers = (start.prefillsAlone === undefined ? [false, true] : [start.prefillsAlone]).flatMap(
    (prefillsAlone) => budgets.map((stepTokenBudget) => ({ prefillsAlone, stepTokenBudget })),
  );
  const { window, stateTokens } = start.hardware ?? {};
  let lowest = Infinity;
  const roughly = (usual: PodTimes, scheduler: (typeof schedulers)[number]) => {
    const pod = { ...limits, window, stateTokens, ...scheduler, ...usual };
    const fit = refined({ pod, usual }, rows, ROUNDS.rough, lowest);
    lowest = Math.min(lowest, fit.loss);
    return fit;
  };

  // The richest kind can pass for any other, so it chooses the scheduler. Only the simplest, which does not plan
  // ahead, needs a choice of its own.
  const [simplest, ...kinds] = usualTimes(rows, start.hardware) as [PodTimes, ...PodTimes[]];
  const richest = kinds.pop() as PodTimes;
  const tried = schedulers.map((scheduler) => ({ ...roughly(richest, scheduler), scheduler }));
  const chosen = likeliest(tried, WORTHWHILE);
  // Reading prompts alone would let it pass, under light load, for a pod with cheaper decoding.
  const plain = schedulers.filter(({ prefillsAlone }) => prefillsAlone === (start.prefillsAlone ?? false));
  const simples = plain.map((scheduler) => roughly(simplest, scheduler));
  const simple = likeliest(simples, WORTHWHILE);
  const fits = [simple, ...kinds.map((usual) => roughly(usual, chosen.scheduler)), chosen];
  return likeliest(fits.filter(({ loss }) => loss <= HOPELESS * lowest).map((fit) => refined(fit, rows, ROUNDS.rough)));
}

function likeliestPod(rows: Rows, start: Start, longestTokens: number): Fit {
  const given: Limits = {
    admission: start.admission ?? 'preempt',
    reserveFullPrompt: undefined,
    kvCacheTokens: start.limits?.kvCacheTokens ?? UNLIMITED,
    maxRunning: start.limits?.maxRunning ?? UNLIMITED,
  };
  const finished = ({ pod, usual }: Fit) =>
    refined({ pod: withLimit({ ...pod, ...given }, rows, start, longestTokens), usual }, rows, ROUNDS.final);
  const calm = calmRows(rows);
  const first = finished(likeliestKind(given, calm.length >= rows.length / 3 ? calm : rows, start));
  const { admission, reserveFullPrompt, kvCacheTokens, maxRunning } = first.pod;
  const found = { admission, reserveFullPrompt, kvCacheTokens, maxRunning };
  const isSettled = isExact(first, rows) || (calm.length === rows.length && isDeepStrictEqual(found, given));
  if (isSettled) return withLikeliestFloor(first, rows, start);

  // The heaviest rows say most about the scheduler, but could not be used until their limit was known.
  const limits = isDeepStrictEqual(found, given) ? [given] : [given, found];
  const second = finished(likeliest(limits.map((each) => likeliestKind(each, rows, start))));
  return withLikeliestFloor(likeliest([first, second], WORTHWHILE), rows, start);
}

/** The pod whose closed loops come closest to the rows. It has room for a request of `longestTokens`. */
export function fitPod(rows: Rows, start: Start, longestTokens: number): PodModel {
  if (rows.length <= SAMPLE.pod) return likeliestPod(rows, start, longestTokens).pod;
  // A few rows that queue may be all that shows a limit, so they are sampled apart.
  const queueing = rows.filter(mayBeQueueing);
  const some = sampleOf(queueing, SAMPLE.limit);
  const calm = rows.filter((row) => !queueing.includes(row));
  const others = sampleOf(calm, SAMPLE.pod - some.length);
  return refined(likeliestPod([...others, ...some], start, longestTokens), rows, ROUNDS.rough).pod;
}
