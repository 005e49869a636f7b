import { scheduleMsOf } from '../../../analyzer/spec.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { clamp, sum } from '../../../platform/numbers.ts';
import { shutdownOf } from '../../model/kubelet.ts';
import type { BackendPlan, Scenario } from '../../model/scenario.ts';
import { scrapeIntervalsMs } from '../../model/scrapes.ts';
import { assumed, type Noted } from '../reproduce/draft.ts';
import { capacityOf, decodeMs, prefillMs, type Sizes } from './capacity.ts';
import { fewestPodsOf, leastReadyOf, type Member, type Target } from './targets.ts';

const MINUTE_MS = 60_000;
const USUAL = { promptTokens: 1536, outputTokens: 512 };
/** Of the busy rate. A pod that is three times as slow can then still keep up. */
const QUIET_PART = 0.3;
/** Few services have longer requests, so a timeout or a grace period above this is taken to do no harm. */
const LONGEST_MS = 50_000;
/** In so many of its decisions, an analyzer should have answered a slow pod. */
const CYCLES_TO_ANSWER = 4;
const LONGEST_CYCLE_MS = 2 * MINUTE_MS;
/** The load grows to what this many times its fewest pods can carry, where an autoscaler allows them. */
const MOST_GROWTH = 3;
/** By then an autoscaler has taken a quiet pool down to its fewest pods. */
const SHRUNK_MS = 6 * MINUTE_MS;
const RAMP_MS = 5 * MINUTE_MS;

export const roughly = (value: number) => Number(value.toPrecision(2));
const least = <Item>(items: readonly Item[], amountOf: (item: Item) => number) => Math.min(...items.map(amountOf));
const during = (fromMs: number, untilMs: number) => ({ from: formatDuration(fromMs), until: formatDuration(untilMs) });

/** How long its analyzer may take to see a slow pod and act on it. */
function answerMsOf({ analyzer, engines }: Target, { world }: Scenario): number {
  if (!analyzer) return 0;
  const dcgmMs = analyzer.script.builtin?.metricsSources.join() === 'DCGM' ? world.dcgmInterval : 0;
  const cycleMs = Math.max(scheduleMsOf(analyzer), dcgmMs, ...scrapeIntervalsMs(engines, world.scrapeInterval));
  return CYCLES_TO_ANSWER * Math.min(LONGEST_CYCLE_MS, cycleMs);
}

/** In order: the longest requests alone, a busy period, a slow pod, a ramp for any autoscaler, and a rollout. */
export function timesOf(targets: readonly Target[], scenario: Scenario) {
  const slowMs = 3 * MINUTE_MS;
  const healedMs = slowMs + Math.max(MINUTE_MS, ...targets.map((target) => answerMsOf(target, scenario)));
  const rampMs = Math.max(healedMs, SHRUNK_MS);
  const calmMs = targets.some(({ isScaled }) => isScaled) ? rampMs + RAMP_MS : healedMs;
  // The requests that came before `calmMs` have ended by then.
  const rolloutMs = calmMs + MINUTE_MS;
  const startsMs = scenario.backends.map(
    ({ life, startupMs, strategy }) =>
      Math.max(startupMs, life?.startup?.delayMs ?? 0, life?.readiness?.delayMs ?? 0) + (strategy?.minReadyMs ?? 0),
  );
  return {
    quiet: '30s',
    busy: ({ isScaled }: Target) => (isScaled ? during(rampMs, calmMs) : during(90_000, 150_000)),
    beforeSlow: during(slowMs - 1000, slowMs),
    slow: during(slowMs, healedMs),
    answer: (target: Target) => during(slowMs, slowMs + answerMsOf(target, scenario)),
    calm: formatDuration(calmMs),
    beforeRollout: formatDuration(rolloutMs - MINUTE_MS / 2),
    rollout: formatDuration(rolloutMs),
    end: formatDuration(rolloutMs + MINUTE_MS * clamp(Math.ceil(Math.max(...startsMs) / MINUTE_MS) + 1, 2, 15)),
  };
}
export type Times = ReturnType<typeof timesOf>;

export function eventsOf(loads: readonly TargetLoad[], { slow, rollout }: Times): Noted[] {
  const targets = loads.map(({ target }) => target);
  const slowed = [...groupBy(targets, ({ slowPod }) => slowPod)].map(([pod, all], index) => {
    // Where nothing can spare it, it must keep up with its whole share.
    const isSpared = all.every(({ analyzer, isPicked, main }) => (analyzer || isPicked) && main.pods > 1);
    const notes = index === 0 ? ['A fault: one pod of each pool takes longer over every step.'] : [];
    return { value: { at: slow.from, until: slow.until, do: 'slow-down', pod, factor: isSpared ? 3 : 2 }, notes };
  });
  const notes = ['Every workload gets new pods, as its manifest says.'];
  return [...slowed, { value: { at: rollout, do: 'rollout' }, notes }];
}

/** As near the usual sizes as the context and the timeout allow. Answers are from a quarter of `mostTokens`. */
function sizesOf({ engines, timeoutMs }: Target) {
  const roomTokens = least(engines, ({ profile }) => Math.min(profile.contextTokens, profile.kvCacheTokens / 4));
  const promptTokens = Math.floor(Math.min(USUAL.promptTokens, roomTokens / 2));
  // A slow pod under load takes several times as long over each token as an idle one.
  const tokensInTime = least(engines, ({ profile }) => timeoutMs / (10 * decodeMs(profile, 1, promptTokens)));
  const mostTokens = Math.floor(clamp(Math.min(roomTokens / 4, tokensInTime), 4, USUAL.outputTokens));
  return { promptTokens, sharedTokens: Math.ceil(promptTokens / 3), outputTokens: 0.625 * mostTokens, mostTokens };
}

/** The rates that a member's pods can take: as they are at the least, and as an autoscaler could make them. */
function ratesOf({ engines, readers }: Member, sizes: Sizes) {
  const rates = engines.map((engine) => {
    const { busyRate, fullRate } = capacityOf(engine.profile, sizes);
    const pods = fewestPodsOf(engine);
    const most = clamp(engine.autoscaler?.max ?? pods, pods, MOST_GROWTH * pods);
    // An autoscaler may wait for a queue, so the fewest pods must be too few.
    const flooding = most > pods ? Math.min(1.3 * pods, 0.85 * most) * fullRate : 0;
    return { first: pods * busyRate, peak: Math.max(most * busyRate, flooding) };
  });
  const readRate = sum(readers.map(({ pods, profile }) => (600 * pods) / prefillMs(profile, sizes.promptTokens)));
  const total = (key: 'first' | 'peak') => Math.min(readRate || Infinity, sum(rates.map((each) => each[key])));
  return { first: total('first'), peak: total('peak') };
}

/** The rules that share a pool share its capacity. Only a route's first rule to it has a busy period. */
function ruleRatesOf({ members, isLevelled }: Target, sizes: Sizes, sharers: (backend: BackendPlan) => Target[]) {
  const total = sum(members.map(({ weight }) => weight));
  const parts = members.map((member) => {
    const { first, peak } = ratesOf(member, sizes);
    const all = sharers(member.backend);
    const quiet = (QUIET_PART * first) / all.length;
    const extra = (peak - QUIET_PART * first) / Math.max(1, all.filter(({ isRepeat }) => !isRepeat).length);
    return { quiet, busy: quiet + extra, share: member.weight / total };
  });
  const [quiet = 0, declared = 0] = (['quiet', 'busy'] as const).map((key) =>
    least(parts, (part) => part[key] / part.share),
  );
  // The declared split may suit the pods less well than the analyzer's, or better.
  const busy = isLevelled ? Math.min(1.15 * declared, 0.9 * sum(parts.map((part) => part.busy))) : declared;
  return { quiet: roughly(quiet), extra: roughly(busy - quiet) };
}

/** Nearly all of the context, as far as it can be read before the other load begins, and a long answer. */
function longestRequestOf({ engines, timeoutMs }: Target, mostPromptTokens: number) {
  const allowedMs = Math.min(LONGEST_MS, timeoutMs / 2);
  const roomTokens = 0.9 * least(engines, ({ profile }) => Math.min(profile.contextTokens, profile.kvCacheTokens));
  const readMs = (tokens: number) => Math.max(...engines.map(({ profile }) => prefillMs(profile, tokens)));
  let prompt = Math.min(mostPromptTokens, roomTokens);
  while (prompt > 16 && readMs(prompt) > 0.4 * allowedMs) prompt *= 0.9;
  const inTime = least(engines, ({ profile }) => (allowedMs - readMs(prompt)) / decodeMs(profile, 2, prompt));
  const output = clamp(inTime, 1, 0.8 * roomTokens);
  const rounded = (tokens: number) => Math.ceil(roughly(0.97 * tokens));
  return { promptTokens: rounded(Math.min(prompt, roomTokens - output)), outputTokens: rounded(output) };
}

/** Answers that a deleted pod can just finish, so that a shorter wait cuts some. None where it may cut any answer. */
function longAnswersOf(target: Target, sizes: ReturnType<typeof sizesOf>, scenario: Scenario, routes: number) {
  const { engines, members, timeoutMs } = target;
  const paces = engines.map((engine) => {
    const { busyRate, slots, itlMsAt } = capacityOf(engine.profile, sizes);
    const crowding = fewestPodsOf(engine) / Math.max(1, leastReadyOf(engine));
    // The long answers are a load too.
    const itlMs = 1.1 * itlMsAt(QUIET_PART * busyRate * Math.min(2, crowding));
    return { itlMs, running: engine.pods * clamp(slots / 10, 0.5, 4) };
  });
  const itlMs = Math.max(...paces.map((pace) => pace.itlMs));
  const servedMs = least([...members.map(({ backend }) => backend), ...engines], (backend) => {
    const { preStopMs, drainMs } = shutdownOf(backend, scenario);
    return preStopMs + drainMs;
  });
  const answerMs = Math.min(LONGEST_MS, 0.75 * servedMs, timeoutMs / 2);
  const roomTokens = 0.8 * least(engines, ({ profile }) => profile.contextTokens);
  const outputTokens = Math.floor(roughly(Math.min(answerMs / itlMs, roomTokens)));
  const rate = roughly((1000 * sum(paces.map(({ running }) => running))) / routes / (outputTokens * itlMs));
  return {
    mayCut: servedMs < 1.5 * sizes.mostTokens * itlMs,
    answers: outputTokens > 1.2 * sizes.mostTokens ? { rate, promptTokens: 16, outputTokens } : undefined,
  };
}

/** The load of each target, from the closed form of its pods' capacity. */
export function loadsOf(targets: readonly Target[], scenario: Scenario, times: Times) {
  const uses = new Map<BackendPlan, Target[]>();
  for (const target of targets) for (const { backend } of target.members) addTo(uses, backend, target);
  const sharers = (backend: BackendPlan) => uses.get(backend) ?? [];
  const said = new Set<string>();
  /** Only the first load of each kind has its comment. */
  const once = (note: string) => (said.size < said.add(note).size ? [note] : []);

  return targets.map((target) => {
    const { main, engines, isRepeat, isScaled, isPicked } = target;
    const [address, ...others] = target.addresses;
    const sizes = sizesOf(target);
    const { promptTokens, sharedTokens: tokens, mostTokens: max } = sizes;
    const isCached = engines.some(({ profile }) => profile.prefixCaching);
    const requests = {
      promptTokens,
      outputTokens: { min: Math.ceil(max / 4), max },
      // A picker would send one prefix to the few pods that first had it.
      ...(isCached && { sharedPrefix: { tokens, ...(isPicked && { groups: 16 * main.pods }) } }),
    };
    const { quiet, extra } = ruleRatesOf(target, sizes, sharers);
    const routes = sharers(main).filter((each) => !each.isRepeat).length;
    const { mayCut, answers } = longAnswersOf(target, sizes, scenario, routes);
    const single = { concurrency: 1, requests: 1 };
    const longest = longestRequestOf(target, sharers(main)[0] === target ? Infinity : promptTokens);
    const items: Noted[] = [
      {
        value: { ...address, rate: quiet, from: times.quiet, ...requests },
        anchor: target.label,
        notes: once(assumed("these requests, at rates that suit the pods. Put in your own traffic's.")),
      },
      { value: { ...address, ...single, ...longest }, notes: once('A request near the longest that works today.') },
      ...others.map((other) => ({ value: { ...other, ...single, promptTokens: 16, outputTokens: 16 } })),
    ];
    if (!isRepeat)
      items.push({
        value: { ...address, rate: isScaled ? { from: 0, to: extra } : extra, ...times.busy(target), ...requests },
        notes: once(isScaled ? 'This grows until the autoscaler must add pods.' : 'A busy period.'),
      });
    if (!isRepeat && answers)
      items.push({
        value: { ...address, ...answers, from: times.beforeRollout },
        notes: once('Long answers, which the old pods of the rollout must finish.'),
      });
    return { target, items, mayCut, isCached };
  });
}
export type TargetLoad = ReturnType<typeof loadsOf>[number];
