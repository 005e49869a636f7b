import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { StepWork, stepMsOf } from '../../../mocks/server/step-cost.ts';
import { clamp, mean, median, sum } from '../../../platform/numbers.ts';
import type { PodMetric } from '../../input/metrics/pod-metrics.ts';
import {
  type PodModel,
  type PodTimes,
  type StepTimeMs,
  stepTimeOf,
  timesOf,
} from '../../input/scenario/models/calibrated-pod.ts';
import type { Window } from '../../model/scenario.ts';
import { fitParameters, roundedTimes, softened, sumOfSquares, type Values } from './fit.ts';
import { type Interval, intervalsOf, isQueued, statedCacheTokens } from './recorded-work.ts';
import { fewLevels, type Level, meanLevel, noiseOf, type SlowStretch, stretchesOf } from './stretches.ts';

type Term = keyof StepTimeMs;

export interface RecordedFit {
  /** At the pool's healthy pace, which is that of its fastest pods, and as one engine. */
  readonly pod: PodModel;
  /** By the cluster's clock, from a pod's first tokens to its last. A pod that made none has no entry. */
  readonly slowdowns: ReadonlyMap<string, readonly SlowStretch[]>;
  /** For each pod that was held up, the mean wait in that time which its engine does not explain. */
  readonly delaysMs: ReadonlyMap<string, number>;
  /** The terms that this traffic could not tell apart. They keep about the prior's proportions. */
  readonly unsettled: readonly Term[];
  /** `stated` by the server, `fitted` to its use, or else the prior's. */
  readonly kvCacheSource: 'stated' | 'fitted' | 'assumed';
  /** Whether requests queued behind `maxRunning`, which is otherwise the prior's, or the largest batch seen. */
  readonly isBatchLimitSeen: boolean;
  /** What the prior's steps must be multiplied by to give the same mean ITL, and whether it then does about as well. */
  readonly priorPace: number;
  readonly isPriorShape: boolean;
  readonly intervals: ReadonlyMap<string, readonly Interval[]>;
}

/** What the prior's times are multiplied by. `pace` is for all the terms of a step at once. */
type Scales = Values<Term | 'pace' | 'intake'>;
const TERMS = ['base', 'perOutputToken', 'perPromptToken', 'perContextToken', 'perAttentionPair'] as const;
const UNSCALED = Object.fromEntries([...TERMS, 'pace', 'intake'].map((name) => [name, 1])) as Scales;

/** Standard deviations of logarithms: of what the formulas below miss, and of how wrong a prior may be. */
const DEVIATION = { gap: 0.02, ttft: 0.08, term: 0.8, intake: 1.5, slowdown: 0.5 };
/** The formulas miss in the same way each time, so more intervals than this add no certainty. */
const INDEPENDENT_INTERVALS = 60;
const MIN_INTERVALS = 2;
/** Paces this near, as logarithms, are one. The first rounds allow more, for a prior that misjudges what load costs. */
const ALIKE_BY_ROUND = [0.25, 0.15, 0.08, 0.08];
/** A term is settled if, with next to no trust in the prior, its logarithm has a standard deviation below this. */
const SETTLED = 0.3;
const FAINT_TRUST = 0.15;
const MIN_STEP_TOKENS = 2048;
const FULL_CACHE = 0.9;
const MAX_PROMPT_SHARE = 0.9;

/**
 * Fits one backend's pods to their recorded series, of which it needs those that pass `isFitMetric`. Undefined where
 * they show too few tokens. `heldUp` says when a pod's requests waited ahead of its engine, so its TTFT tells no pace.
 *
 * A slow pod and a busy one both have a long ITL. So each round cuts every pod's time into stretches of one pace under
 * the model so far, and then fits the model again, with a free factor for each stretch that is not at the healthy pace.
 */
export function fitRecorded(
  seriesByPod: ReadonlyMap<string, readonly PodMetric[]>,
  prior: ServerProfile,
  heldUp: ReadonlyMap<string, Window> = new Map(),
): RecordedFit | undefined {
  const pods = [...seriesByPod]
    .map(([name, series]) => {
      const { fromMs = Infinity, untilMs = Infinity } = heldUp.get(name) ?? {};
      const isHeld = (one: Window) => one.untilMs > fromMs && one.fromMs < untilMs;
      const own = intervalsOf(series);
      const intervals = own.map((one) => (isHeld(one) ? { ...one, ttftMs: Number.NaN } : one));
      return { name, intervals, held: own.filter(isHeld) };
    })
    .filter(({ intervals }) => intervals.length > 0);
  const all = pods.flatMap(({ intervals }) => intervals);
  if (all.length < MIN_INTERVALS) return undefined;
  const stated = median([...seriesByPod.values()].flatMap((series) => statedCacheTokens(series) ?? []));
  const { kvCacheSource, isBatchLimitSeen, ...limits } = limitsOf(all, prior, stated);
  const usual = { ...podOf(prior), ...limits };

  let [scales, noise] = [UNSCALED, 1];
  const levelsWith = (alike: number) => {
    const model = modelOf(usual, scales);
    const levelOf = (one: Interval) => ({ ...one, ...gapLevel(model, one), items: [one] });
    const single = pods.map(({ intervals }) => intervals.map(levelOf));
    noise = noiseOf(single);
    const levels = single.map((own) => fewLevels(own, alike));
    const healthy = healthyLevel(levels.flat(), alike);
    scales = { ...scales, pace: scales.pace * Math.exp(healthy.level) };
    return levels.map((own) =>
      own.map(({ level, items, ...window }) => ({
        ...window,
        level: level <= healthy.most ? 0 : level - healthy.level,
        items: items.map((one) => withUsualGap(model, one, Math.exp(level))),
      })),
    );
  };
  let levels: Level<Interval>[][] = [];
  for (const alike of ALIKE_BY_ROUND) {
    levels = levelsWith(alike);
    const residualsOf = misfitOf(levels.flat(), usual, noise, 1);
    scales = fitParameters(UNSCALED, residualsOf, { pull: 0.05, from: scales, maxIterations: 10 });
  }
  const byTrafficAlone = misfitOf(levels.flat(), usual, noise, FAINT_TRUST);
  const unsettled = TERMS.filter((term) => !(deviationOf(term, scales, byTrafficAlone) < SETTLED));
  levels = levelsWith(ALIKE_BY_ROUND.at(-1) as number);
  return {
    pod: { ...usual, ...roundedTimes(scaled(usual, scales)) },
    slowdowns: new Map(pods.map(({ name }, index) => [name, stretchesOf(levels[index] ?? [])])),
    delaysMs: new Map(pods.map(({ name, held }) => [name, delayMsOf(modelOf(usual, scales), held)])),
    unsettled,
    kvCacheSource,
    isBatchLimitSeen,
    ...againstPrior(all, modelOf(usual, UNSCALED), modelOf(usual, scales)),
    intervals: new Map(pods.map(({ name, intervals }) => [name, intervals])),
  };
}

/** Engines share out the work, so as one engine they do each unit of it faster. */
function podOf({ stepCost, batchCost, engines, ...prior }: ServerProfile) {
  const { intake, admission, reserveFullPrompt, prefillsAlone, window, stateTokens } = prior;
  const stepTimeMs = stepTimeOf({ stepCost });
  const shares = Object.fromEntries(TERMS.map((term) => [term, term === 'base' ? 1 : 1 / engines]));
  const times = scaled({ stepTimeMs, batchCost, intake }, { ...UNSCALED, ...shares });
  return { ...times, admission, reserveFullPrompt, prefillsAlone, window, stateTokens };
}

function scaled({ stepTimeMs, batchCost, intake }: PodTimes, scales: Scales): PodTimes {
  const by = (term: Term) => scales.pace * scales[term];
  const matrices = ({ readMs, perTokenMs }: { readMs: number; perTokenMs: number }) => ({
    readMs: readMs * by('base'),
    perTokenMs: perTokenMs * by('perPromptToken'),
  });
  const experts = batchCost?.experts;
  return {
    stepTimeMs: Object.fromEntries(TERMS.map((term) => [term, stepTimeMs[term] * by(term)])) as StepTimeMs,
    batchCost: batchCost && {
      ...matrices(batchCost),
      minPromptStepMs: batchCost.minPromptStepMs * by('perPromptToken'),
      experts: experts && { ...matrices(experts), usedPart: experts.usedPart, evenness: experts.evenness },
    },
    intake: intake && { baseMs: intake.baseMs * scales.intake, perTokenMs: intake.perTokenMs * scales.intake },
  };
}

export const slowed = (times: PodTimes, factor: number) => scaled(times, { ...UNSCALED, pace: factor });

const modelOf = (usual: PodModel, scales: Scales) => ({ ...usual, ...timesOf(scaled(usual, scales)) });
type Model = ReturnType<typeof modelOf>;

/** Of a request that is decoding, which is likelier to be a long one. */
const contextOf = ({ promptTokens, outputTokens, outputSpread }: Interval) =>
  promptTokens + (outputTokens * (1 + outputSpread ** 2)) / 2;

function limitsOf(intervals: readonly Interval[], prior: ServerProfile, statedTokens: number) {
  const ends = intervals.map((one) => ({ running: 0, cacheUse: 0, ...one.readings[1], context: contextOf(one) }));
  const largest = ends.reduce((most, { running }) => Math.max(most, running), 0);
  const queued = ends.filter((end) => isQueued(end) && end.cacheUse < FULL_CACHE);
  // A queue behind the step's budget, or behind the cache, leaves the batch at a different size each time.
  const atLargest = queued.filter(({ running }) => running === largest).length;
  const isBatchLimitSeen = largest > 0 && atLargest >= Math.max(2, queued.length / 4);
  const used = ends.filter(({ running, cacheUse }) => running > 0 && cacheUse > 0);
  const heldTokens = sum(used.map(({ running, context }) => running * (context + (prior.stateTokens ?? 0))));
  const fitted = used.length >= MIN_INTERVALS && Math.round(heldTokens / sum(used.map(({ cacheUse }) => cacheUse)));
  // Behind neither limit, a queue keeps every step full.
  const isStepFull = ({ readings }: Interval) =>
    readings.every((one) => isQueued(one) && (one.cacheUse ?? 0) < FULL_CACHE) && !isBatchLimitSeen;
  const fullSteps = intervals.filter(isStepFull).map(({ requests, promptTokens, cachedShare, decoded, ...one }) => {
    return ((requests * promptTokens * (1 - cachedShare) + decoded) * one.gapMs) / (one.untilMs - one.fromMs);
  });
  const stepTokens = 2 ** Math.round(Math.log2(median(fullSteps)));
  const isStepLimitSeen = !prior.prefillsAlone && fullSteps.length >= MIN_INTERVALS && stepTokens >= MIN_STEP_TOKENS;
  return {
    stepTokenBudget: isStepLimitSeen ? stepTokens : prior.stepTokenBudget,
    maxRunning: Math.ceil(isBatchLimitSeen ? largest : Math.max(largest, prior.maxRunning * prior.engines)),
    kvCacheTokens: statedTokens || (fitted ? clamp(fitted, 2, 2 ** 36) : prior.kvCacheTokens * prior.engines),
    kvCacheSource: statedTokens ? 'stated' : fitted ? 'fitted' : 'assumed',
    isBatchLimitSeen,
  } as const;
}

/** The mean step of an interval as a decoding request saw it, and what one prompt added to the steps. */
function workOf(model: Model, interval: Interval) {
  const { fromMs, untilMs, requests, decoded, promptTokens, cachedShare, readings } = interval;
  const gapMs = interval.usualGapMs ?? interval.gapMs;
  // By Little's law. A preempted request is in that count but not in the batch, and its wait is no step.
  const decoding = (decoded * gapMs) / (untilMs - fromMs);
  const isFull = readings.every(isQueued);
  const running = mean(readings.map((reading) => reading.running ?? decoding));
  const isEvicting = isFull && readings.every(({ cacheUse = 0 }) => cacheUse >= FULL_CACHE);
  const inBatch = isEvicting ? clamp(running, Math.min(1, decoding), decoding) : decoding;
  // Where requests come at random, each finds the mean number of others beside it.
  const batch = clamp(isFull ? inBatch : inBatch + 1, 1, model.maxRunning);
  const { tokens: window = Infinity, share = 0, readShare = share } = model.window ?? {};
  const context = contextOf(interval) - readShare * Math.max(0, contextOf(interval) - window);
  const stepMs = (tokens: number, attentionPairs: number) => {
    const work = new StepWork();
    work.steps = 1;
    work.requests = batch;
    work.tokens = batch + tokens;
    work.contextTokens = batch * context;
    work.attentionPairs = attentionPairs;
    return stepMsOf(model, work, tokens > 0);
  };
  const computed = Math.max(1, promptTokens * (1 - cachedShare));
  const chunks = Math.ceil(computed / model.stepTokenBudget);
  const perMs = requests / (untilMs - fromMs);
  const [cycleMs, measuredMs] = [(gapMs * inBatch) / decoding, (interval.gapMs * inBatch) / decoding];
  // Prompts that come within a step of one another share the next.
  const together = clamp(1 + perMs * cycleMs, 1, Math.max(1, model.stepTokenBudget / computed));
  const pairs = computed * (promptTokens - computed / 2) * (1 + interval.promptSpread ** 2);
  const decodeMs = stepMs(0, 0);
  const sharedMs = stepMs((together * computed) / chunks, (together * pairs) / chunks);
  const ownMs = model.prefillsAlone
    ? sharedMs - model.stepCost.perContextTokenMs * batch * context
    : sharedMs - decodeMs;
  const promptMs = (chunks * ownMs) / together;
  // A gap is one step, and the prompts that came during it.
  return { decodeMs, promptMs, chunks, perMs, decoding, measuredMs, modelMs: decodeMs + perMs * cycleMs * promptMs };
}

/**
 * Whatever lengthens the gaps by chance also swells the batch, which a fit would take for the cost of a batch. So with
 * no queue, the batch is reckoned from the gap that the model expects at that rate of tokens.
 */
function withUsualGap(model: Model, interval: Interval, factor: number): Interval {
  if (interval.readings.some(isQueued)) return interval;
  const nearer = (one: Interval) => ({ ...one, usualGapMs: factor * workOf(model, one).modelMs });
  return nearer(nearer(interval));
}

function gapLevel(model: Model, interval: Interval, { measuredMs, modelMs } = workOf(model, interval)) {
  // With few requests, it is chance whether their prompts fell among the gaps.
  const variance = DEVIATION.gap ** 2 * (1 + 10 / Math.max(1, interval.requests) + 100 / interval.decoded);
  return { level: Math.log(measuredMs / modelMs), weight: 1 / variance };
}

/** With no queue, a request waits out the step under way, and any planned after it, and then has its own. */
function ttftMsOf(model: Model, interval: Interval, work: ReturnType<typeof workOf>, factor: number): number {
  const { promptTokens, promptSpread } = interval;
  const { chunks, perMs, decoding } = work;
  const { intake } = model;
  const [decodeMs, promptMs] = [factor * work.decodeMs, factor * work.promptMs];
  const ownMs = promptMs + (model.prefillsAlone ? 0 : chunks * decodeMs);
  const share = Math.min(MAX_PROMPT_SHARE, perMs * promptMs);
  const busyMs = decodeMs * (1 - (1 - share) * Math.exp(-decoding));
  const intakeMs = intake ? intake.baseMs + intake.perTokenMs * promptTokens + busyMs : 0;
  // An arrival is likelier to fall in a long step, and a long step gathers more prompts for the next.
  const aheadMs = share * promptMs * (1 + promptSpread ** 2);
  const foundMs = busyMs / (1 - share) + aheadMs / (1 - share ** 2);
  const togetherMs = foundMs * (0.5 + share * (intake ? 2 : 1));
  // Prompts too long to share a step take turns, as in an M/G/1 queue.
  const turnShare = Math.min(MAX_PROMPT_SHARE, perMs * ownMs);
  const inTurnMs = (busyMs + (turnShare * ownMs * (1 + promptSpread ** 2)) / (1 - turnShare)) / 2;
  const sharing = Math.min(1, model.stepTokenBudget / (2 * promptTokens));
  return intakeMs + ownMs + sharing * togetherMs + (1 - sharing) * inTurnMs;
}

/** A queue that the gauges show is the engine's own, and would be counted twice. */
function delayMsOf(model: Model, held: readonly Interval[]): number {
  const calm = held.filter(({ requests, readings }) => requests > 0 && !readings.some(isQueued));
  const waitsMs = calm.map((one) => {
    const work = workOf(model, one);
    return one.requests * (one.ttftMs - ttftMsOf(model, one, work, work.measuredMs / work.modelMs));
  });
  return sum(waitsMs) / sum(calm.map(({ requests }) => requests)) || 0;
}

function againstPrior(intervals: readonly Interval[], prior: Model, fitted: Model) {
  const levels = intervals.map((one) => gapLevel(prior, one).level - gapLevel(fitted, one).level);
  const level = mean(levels);
  const calm = intervals.filter(({ ttftMs, readings }) => ttftMs > 0 && !readings.some(isQueued));
  const ttftOf = (model: Model, factor: number) =>
    sum(calm.map((one) => ttftMsOf(model, one, workOf(model, one), factor)));
  const ttftMiss = calm.length > 0 ? Math.log(ttftOf(prior, Math.exp(level)) / ttftOf(fitted, 1)) : 0;
  const gapMiss = mean(levels.map((one) => Math.abs(one - level)));
  return {
    priorPace: Math.exp(level),
    isPriorShape: gapMiss <= 2 * DEVIATION.gap && Math.abs(ttftMiss) <= 2 * DEVIATION.ttft,
  };
}

/** The pace of the fastest stretches. A brief one may be chance, so it does not set the pace alone. */
function healthyLevel(levels: readonly Level<Interval>[], alike: number) {
  const longest = Math.max(...levels.map(({ items }) => items.length));
  const lasting = levels.filter(({ items }) => items.length >= Math.min(3, longest));
  const fastest = Math.min(...lasting.map(({ level, weight }) => level + 2 / Math.sqrt(weight)));
  const most = fastest + alike;
  return { level: meanLevel(lasting.filter(({ level }) => level <= most)), most };
}

function misfitOf(levels: readonly Level<Interval>[], usual: PodModel, noise: number, trust: number) {
  const certainty = Math.sqrt(Math.min(1, INDEPENDENT_INTERVALS / sum(levels.map(({ items }) => items.length))));
  return (scales: Scales) => {
    const model = modelOf(usual, scales);
    const residuals = TERMS.map((term) => (trust * Math.log(scales[term])) / DEVIATION.term);
    residuals.push(Math.log(scales.intake) / DEVIATION.intake);
    for (const stretch of levels) {
      const rows = stretch.items.map((interval) => {
        const work = workOf(model, interval);
        return { interval, work, ...gapLevel(model, interval, work) };
      });
      const slowdown = stretch.level === 0 ? 0 : meanLevel(rows);
      residuals.push(certainty * softened(slowdown / DEVIATION.slowdown, 0.5));
      for (const { interval, work, level, weight } of rows) {
        residuals.push(certainty * softened((level - slowdown) * Math.sqrt(weight / noise), 1));
        if (!(interval.ttftMs > 0) || interval.readings.some(isQueued)) continue;
        const miss = Math.log(interval.ttftMs / ttftMsOf(model, interval, work, Math.exp(slowdown)));
        residuals.push(certainty * softened(miss / (DEVIATION.ttft * Math.sqrt(1 + 20 / interval.requests)), 1));
      }
    }
    return residuals;
  };
}

/** Of a term's logarithm: the less of its effect the other terms can mimic, the better it is known (Gram-Schmidt). */
function deviationOf(term: Term, scales: Scales, residualsOf: (scales: Scales) => number[]): number {
  const [here, step] = [residualsOf(scales), 1.01];
  const slopesTo = (moved: Partial<Scales>) =>
    residualsOf({ ...scales, ...moved }).map((residual, row) => (residual - (here[row] as number)) / Math.log(step));
  const dot = (a: number[], b: number[]) => sum(a.map((value, row) => value * (b[row] as number)));
  const without = (slopes: number[], other: number[]) => {
    const part = dot(slopes, other) / dot(other, other) || 0;
    return slopes.map((slope, row) => slope - part * (other[row] as number));
  };
  const names = ['intake' as const, ...TERMS.filter((other) => other !== term), term];
  const allButTerm = { pace: scales.pace * step, [term]: scales[term] / step };
  const moves = [allButTerm, ...names.map((name) => ({ [name]: scales[name] * step }))];
  const basis: number[][] = [];
  for (const move of moves) basis.push(basis.reduce(without, slopesTo(move)));
  return sumOfSquares(basis.at(-1) as number[]) ** -0.5;
}
