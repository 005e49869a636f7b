import { formatDuration } from '../../../platform/duration.ts';
import { clamp, sum } from '../../../platform/numbers.ts';
import type { Lengths } from '../../input/metrics/pod-metrics.ts';
import type { Window } from '../../model/scenario.ts';
import { assumed, type DraftRule, type Noted, type ReproduceOptions, under } from './draft.ts';
import type { LoadStep, RecordedLoad } from './recorded-load.ts';
import { type CheckedRule, hasUnreadyPod, isFarFromDeclared } from './subjects.ts';

/** A short recording is stretched this far at most, to give the checks enough requests. */
const MAX_STRETCH_MS = 5 * 60_000;
/** With this many expected, a window is all but sure to hold one. */
const SOME_REQUESTS = 20;
const IDLE_RATE_PER_SECOND = 1;
/** Requests a second that a small kind node keeps up with: on one rule, and in all. */
const RULE_RATE = 20;
const TOTAL_RATE = 60;
/** A rotation is off by up to a request for each pod, so these keep every share within a point or so. */
const MIN_REQUESTS = 300;
const REQUESTS_PER_POD = 40;
/** On kind, for a pod to turn unready, or the analyzer to make its first decision. */
const START_MS = 10_000;
/** Our analyzer takes about half as many periods to level 99 to 1 under a light load. */
const SETTLING_PERIODS = 24;
const MAX_SETTLING_MS = 2 * 3_600_000;
const STEP_MS = 10_000;

export interface Timing {
  /** When the checks start. */
  readonly fromMs: number;
  readonly durationMs: number;
  /** For each rule. */
  readonly ratePerSecond: number;
  readonly notes: readonly string[];
}

export const settlingMsOf = (scheduleMs: number) => Math.min(MAX_SETTLING_MS, SETTLING_PERIODS * scheduleMs);

export function timingOf(
  subjects: readonly CheckedRule[],
  scheduleMs: number,
  { expect, continues }: ReproduceOptions,
): Timing {
  const ratePerSecond = clamp(Math.floor(TOTAL_RATE / subjects.length), 1, RULE_RATE);
  const settlingMs = settlingMsOf(scheduleMs);
  if (expect === 'healthy') {
    const mustSettle = subjects.some((subject) => isFarFromDeclared(subject) || subject.favourites.length > 0);
    // The first decision of an analyzer on kind may still count a pod that is about to turn unready.
    const fromMs = mustSettle
      ? settlingMs
      : START_MS + (subjects.some(hasUnreadyPod) ? Math.min(scheduleMs, settlingMs) : 0);
    const notes = mustSettle ? ['Long enough for an analyzer to move the split back.'] : [];
    return { fromMs, durationMs: fromMs + STEP_MS, ratePerSecond, notes };
  }
  if (continues) return { fromMs: 0, durationMs: settlingMs, ratePerSecond, notes: [] };
  const windowMs = (1000 * requestsForShares(subjects)) / ratePerSecond;
  const fromMs = subjects.some(hasUnreadyPod) ? START_MS : 0;
  return { fromMs, durationMs: fromMs + Math.ceil(windowMs / STEP_MS) * STEP_MS, ratePerSecond, notes: [] };
}

const requestsForShares = (subjects: readonly CheckedRule[]) =>
  Math.max(MIN_REQUESTS, ...subjects.map(({ observed }) => REQUESTS_PER_POD * observed.pods.size));

interface Recorded {
  readonly loads: ReadonlyMap<DraftRule, RecordedLoad>;
  readonly durationMs: number;
  readonly isEstimate: boolean;
}

/** The recorded load as items of `load`, with a light one for each rule that has none. */
export function loadItemsOf(subjects: readonly CheckedRule[], recorded: Recorded, timing: Timing) {
  const light = lightLoadOf(timing);
  const stepsOf = (subject: CheckedRule, untilMs: number): LoadStep[] => {
    const { steps, sizes } = recorded.loads.get(subject.rule) as RecordedLoad;
    if (steps.length === 0) return [{ fromMs: 0, untilMs, ratePerSecond: IDLE_RATE_PER_SECOND, ...sizes }];
    return steps.map((step) => (step.untilMs === recorded.durationMs ? { ...step, untilMs } : step));
  };
  const requestsOf = (subject: CheckedRule, untilMs: number) =>
    sum(
      stepsOf(subject, untilMs).map(
        (step) => (step.ratePerSecond * Math.max(0, step.untilMs - Math.max(step.fromMs, timing.fromMs))) / 1000,
      ),
    );
  const isShort = (untilMs: number) => (subject: CheckedRule) =>
    requestsOf(subject, untilMs) < requestsForShares([subject]);

  const loaded = subjects.filter(({ rule }) => recorded.loads.has(rule));
  let durationMs = Math.max(recorded.durationMs, timing.durationMs);
  while (durationMs < MAX_STRETCH_MS && loaded.some(isShort(durationMs))) durationMs += STEP_MS;

  const windowOf = ({ fromMs, untilMs }: Window) => ({
    ...(fromMs > 0 && { from: formatDuration(fromMs) }),
    ...(untilMs < durationMs && { until: formatDuration(untilMs) }),
  });
  const items = subjects.flatMap((subject): Noted[] => {
    const load = recorded.loads.get(subject.rule);
    if (!load) {
      const value = { ...subject.target, ...windowOf({ fromMs: 0, untilMs: timing.durationMs }), ...light };
      return [{ value, notes: [assumed('a light load, where the metrics count no requests.')] }];
    }
    const values = stepsOf(subject, durationMs).map((step) => ({
      ...subject.target,
      ...windowOf(step),
      rate: step.ratePerSecond,
      promptTokens: tokensOf(step.promptTokens) ?? light.promptTokens,
      outputTokens: tokensOf(step.outputTokens) ?? light.outputTokens,
    }));
    return under(notesOn(load, recorded, durationMs, isShort(durationMs)(subject)), values);
  });
  /** Whether the load gives this check of a subject enough requests to judge. */
  const canJudge = (subject: CheckedRule, check: unknown) => {
    if (!recorded.loads.has(subject.rule)) return true;
    if (check === 'share') return !isShort(durationMs)(subject);
    return (check !== 'failed' && check !== 'ttft') || requestsOf(subject, durationMs) >= SOME_REQUESTS;
  };
  return { items, durationMs, canJudge };
}

export const lightLoadOf = ({ ratePerSecond }: Timing) => ({
  rate: ratePerSecond,
  promptTokens: 128,
  outputTokens: 64,
});

const tokensOf = (lengths: Lengths | undefined) => (lengths?.stddev === 0 ? lengths.mean : lengths);

function notesOn({ steps, sizes }: RecordedLoad, recorded: Recorded, durationMs: number, isThin: boolean): string[] {
  const span = formatDuration(recorded.durationMs);
  const isStretched = durationMs > recorded.durationMs && steps.at(-1)?.untilMs === recorded.durationMs;
  const rate = recorded.isEstimate
    ? assumed('the rate, which is estimated from the requests running in one snapshot.')
    : `From ${span} of the pods' own counters.${isStretched ? ' The last rate then holds, for the checks.' : ''}`;
  return [
    steps.length > 0 ? rate : assumed('the rate, since the metrics show idle pods.'),
    (!sizes.promptTokens || !sizes.outputTokens) && assumed('the token lengths that the metrics do not count.'),
    isThin && 'These are too few requests to show a split, so none is checked by counting them.',
  ].filter((note) => typeof note === 'string');
}
