import { formatDuration } from '../../../platform/duration.ts';
import { groupBy } from '../../../platform/grouping.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { waitsForModel } from '../../model/container.ts';
import type { Noted } from '../reproduce/draft.ts';
import { roughly, type TargetLoad, type Times } from './exercise.ts';
import { weakness } from './setup.ts';
import { leastReadyOf, type Target } from './targets.ts';

const LONG_WAIT_MS = 30_000;
/** With more failures than these, such a percentile would not hold on every seed. */
const FAILED_PERCENT = { tail: 1, median: 20 };
/** An analyzer has answered a slow pod once it has at most this part of its weight. */
const ANSWERED_PART = 0.8;
/** A pod with more than this many times an even part would be flooded in the busy period. */
const MOST_RELATIVE_WEIGHT = 1.75;

/** What the trial runs measure of a target. Each is a check with any limit, which `checksOf` may then set. */
export function probesOf(target: Target, times: Times) {
  const { route, subject, slowPod: pod, engines, number: rule } = target;
  const busy = times.busy(target);
  const isWeighed = target.analyzer?.script.type === 'builtin' && !target.main.graph;
  return {
    ttft: { check: 'ttft', ...subject, percentile: 95, ...busy, max: '0s' },
    itl: { check: 'itl', ...subject, percentile: 95, ...busy, max: '0s' },
    medianTtft: { check: 'ttft', ...subject, percentile: 50, ...busy, max: '0s' },
    medianItl: { check: 'itl', ...subject, percentile: 50, ...busy, max: '0s' },
    busyRequests: { check: 'requests', route, ...busy, min: 1 },
    lateRequests: { check: 'requests', route, from: times.calm, min: 1 },
    failed: { check: 'failed', route, until: times.calm, max: 0 },
    cut: { check: 'failed', route, from: times.calm, max: 0 },
    rejected: { check: 'rejected', route, max: 0 },
    cached: { check: 'cache-hits', ...subject, min: 100 },
    ready: { check: 'ready-pods', backend: engines[0]?.name, min: 10_000 },
    ...(target.isLevelled && {
      split: { check: 'relative-weight', route, ...(rule && { rule }), until: '1s', max: 0 },
    }),
    ...(isWeighed && {
      usualWeight: { check: 'weight', route, pod, ...times.beforeSlow, min: 100 },
      slowWeight: { check: 'weight', route, pod, ...times.answer(target), eventually: true, max: 0 },
    }),
  };
}
type Probes = ReturnType<typeof probesOf>;

export interface Tried extends TargetLoad {
  readonly probes: Probes;
  /** The worst in any trial. */
  readonly seen: Partial<Record<keyof Probes, number>>;
}

function speedChecks({ target, probes, seen }: Tried): Noted[] {
  const { failed = 0, busyRequests = 1 } = seen;
  // A check counts each failed request as too slow.
  const [first, each] =
    failed < FAILED_PERCENT.tail ? (['ttft', 'itl'] as const) : (['medianTtft', 'medianItl'] as const);
  const [ttft, itl] = [seen[first], seen[each]];
  if (ttft === undefined || itl === undefined || failed > FAILED_PERCENT.median) return [];
  // When an autoscaler acts and where a picker gathers a prefix are partly chance. What a script does is not known.
  const isLoose = target.isScaled || target.isPicked || target.analyzer?.script.type === 'custom';
  const chance = 8 / Math.sqrt(busyRequests);
  // A request that finds the batch full waits for part of another's answer.
  const waitedTokens = isLoose ? 300 : 50 + 200 * chance;
  const limit = (valueMs: number) => formatDuration(Math.ceil(roughly(valueMs)));
  const wait = `requests to ${target.route} wait ${limit(ttft)} for a token, as the load ${target.isScaled ? 'grows faster than its pods are added' : 'peaks'}.`;
  return [
    {
      value: { ...probes[first], max: limit((2 + chance) * ttft + waitedTokens * itl) },
      notes: ttft > LONG_WAIT_MS ? [weakness(wait)] : [],
    },
    { value: { ...probes[each], max: limit(((isLoose ? 1.8 : 1.25) + chance) * itl) } },
  ];
}

function analyzerChecks({ target, probes, seen }: Tried, times: Times): Noted[] {
  const { route, analyzer, main, slowPod } = target;
  if (!analyzer) return [];
  const { usualWeight = 0, slowWeight = Infinity, split } = seen;
  const isAnswered = slowWeight < ANSWERED_PART * usualWeight;
  const isLate = probes.slowWeight && !isAnswered && main.pods > 1;
  const notes = isLate ? [weakness(`the analyzer leaves the slow pod ${slowPod} its traffic from ${route}.`)] : [];
  const values = [
    isAnswered && { ...probes.slowWeight, max: roughly((slowWeight + 2 * usualWeight) / 3) },
    // It holds whenever the analyzer does not run.
    split && { ...probes.split, max: roughly(Math.max(MOST_RELATIVE_WEIGHT, 1.3 * split)) },
    reduces(target) && { check: 'capacity-reduction', route, until: times.quiet, max: 0 },
  ];
  return [{ value: { check: 'valid-weights', route }, notes }, ...values.flatMap((value) => (value ? { value } : []))];
}

function poolChecks({ target: { engines }, probes, seen: { cached, ready = 0 }, isCached }: Tried): Noted[] {
  const named = engines.filter(({ name }) => name === probes.ready.backend);
  const min = Math.min(ready, sum(named.map(leastReadyOf)));
  return [
    ...(isCached && cached && cached >= 3 ? [{ value: { ...probes.cached, min: Math.floor(cached / 3) } }] : []),
    ...(min > 0 ? [{ value: { ...probes.ready, min } }] : []),
  ];
}

const reduces = ({ analyzer }: Target) => analyzer?.script.dynamicCapacityReduction.enabled === true;

/** For each way of losing a request: when it happens, and where another seed may lose one though the trials did not. */
const LOSSES = {
  failed: {
    words: 'fail before any rollout',
    mayHappen: ({ target, mayCut }: Tried) => target.isScaled && (mayCut || target.timeoutMs < Infinity),
  },
  cut: { words: 'fail during a rollout', mayHappen: ({ mayCut }: Tried) => mayCut },
  rejected: { words: 'are turned away', mayHappen: ({ target }: Tried) => target.isScaled && reduces(target) },
};

/** 0, or a percent with room for the chance in a count. */
function lossLimit(tried: Tried, loss: keyof typeof LOSSES): number {
  const { target, seen } = tried;
  if (!seen[loss] && !LOSSES[loss].mayHappen(tried)) return 0;
  const requests = (loss === 'cut' ? seen.lateRequests : seen.busyRequests) || 1;
  const count = ((seen[loss] ?? 0) * requests) / 100;
  const percent = (100 * ((target.isScaled ? 2 : 1.3) * count + 3 * Math.sqrt(count) + 3)) / requests;
  return Math.min(100, roughly(Math.max(percent, target.isScaled && loss !== 'cut' ? 2 : 0)));
}

function adviceOnRollout({ target: { main }, mayCut }: Tried): string {
  if (main.strategy?.recreates) return 'Recreate stops every old pod first.';
  if (main.life && !waitsForModel(main.life)) return 'Add a readinessProbe, so that a new pod first loads its model.';
  if (leastReadyOf(main) === 0) return 'No pod may be ready.';
  return mayCut ? 'Give its pods a longer preStop and grace period.' : '';
}

/** One check for all routes where none loses a request. */
function lossChecks(all: readonly Tried[], loss: keyof typeof LOSSES): Noted[] {
  const checks = [...groupBy(all, ({ target }) => target.route)].map(([route, rules]) => {
    const [{ probes, seen }] = rules;
    const advice = new Set(loss === 'cut' ? rules.map(adviceOnRollout).filter(Boolean) : []);
    const found =
      seen[loss] && [`${roughly(seen[loss])}% of the requests to ${route} ${LOSSES[loss].words}.`, ...advice].join(' ');
    const max = Math.max(...rules.map((rule) => lossLimit(rule, loss)));
    return { value: { ...probes[loss], max }, notes: found ? [weakness(found)] : [] };
  });
  if (checks.some(({ value }) => value.max > 0)) return checks;
  const { route: _, ...anywhere }: JsonObject = checks[0]?.value ?? {};
  return [{ value: anywhere }];
}

export function checksOf(all: readonly Tried[], times: Times): Noted[] {
  const failed = lossChecks(all, 'failed');
  const checks = [
    ...all
      .filter(({ target }) => !target.isRepeat)
      .flatMap((tried) => [...speedChecks(tried), ...analyzerChecks(tried, times), ...poolChecks(tried)]),
    // The loss of a single request would be within those limits.
    ...(failed.some(({ value }) => value.max !== 0)
      ? [{ value: { check: 'failed', until: times.quiet, max: 0 } }]
      : []),
    ...failed,
    ...lossChecks(all, 'cut'),
    ...(all.some(({ target }) => reduces(target)) ? lossChecks(all, 'rejected') : []),
  ];
  const heading = 'Each limit is from trial runs, with room for other seeds. Put in your own.';
  return [...groupBy(checks, ({ value }) => JSON.stringify(value)).values()].map((alike, index) => ({
    value: alike[0].value,
    notes: [...(index === 0 ? [heading] : []), ...alike.flatMap((check: Noted) => check.notes ?? [])],
  }));
}
