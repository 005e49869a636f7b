import { stringify } from 'yaml';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { DRAFT_PART, tokensPerStep } from '../../../mocks/server/speculation.ts';
import { formatDuration } from '../../../platform/duration.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { clamp, round, sum } from '../../../platform/numbers.ts';
import { firstOf, lastTotalOf, type PodMetric } from '../../input/metrics/pod-metrics.ts';
import { MEASURED_KEYS } from '../../input/scenario/backends/pod-hardware.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Window } from '../../model/scenario.ts';
import { fitRecorded, type RecordedFit } from '../calibrate/fit-recorded.ts';
import { profileOf } from '../calibrate/profile-text.ts';
import { isQueueAhead } from '../inspect/queues.ts';
import { type DraftBackend, type Noted, under } from './draft.ts';
import { type Hardware, profileFor } from './hardware.ts';
import { failsRequests, isOutage } from './incidents.ts';
import type { Incident } from './subjects.ts';

/** A cache that is fitted this near to the specifications' says nothing new. */
const SAME_CACHE = 0.15;
const MIN_QUEUE = 2;

/** A digital twin of a backend: pods with the pace, the faults and the opening queues that its recorded metrics show. */
export interface Twin {
  readonly hardware: Hardware;
  readonly files: readonly (readonly [name: string, text: string])[];
  readonly events: readonly Noted[];
  /** The requests that its pods held when the recording began. */
  readonly load: readonly Noted[];
}

export interface TwinContext {
  readonly seriesByPod: ReadonlyMap<string, readonly PodMetric[]>;
  /** The time that the scenario starts with, by the cluster's clock. */
  readonly span: Window;
  readonly incidents: readonly Incident[];
  readonly stem: string;
  /** What each pod's fitted step times are multiplied by. */
  readonly corrections: ReadonlyMap<string, number>;
}

export function twinOf(backend: DraftBackend, hardware: Hardware, context: TwinContext): Twin {
  const { seriesByPod, span, incidents, stem } = context;
  const pods = backend.pods.filter(({ isReady }) => isReady);
  const series = new Map(pods.map(({ name }) => [name, seriesByPod.get(name) ?? []]));
  const prior = hardware.workers.length === 0 && hardware.hasMetrics ? profileFor(hardware.fields) : undefined;
  const heldUp = new Map(
    incidents.flatMap((one) => (isQueueAhead(one.finding) ? one.pods.map(({ name }) => [name, one] as const) : [])),
  );
  const fit = prior && fitRecorded(series, prior, heldUp);
  const outages = incidents.filter(isOutage).flatMap((incident) => {
    const fault = { ...timesOf(incident, span), do: failsRequests(incident) || !prior ? 'fail-requests' : 'hang' };
    const own = incident.pods.filter((pod) => pods.includes(pod));
    return own.map(({ name }) => ({ value: { ...fault, pod: name }, notes: [`${name} served nothing.`] }));
  });
  if (!fit) return { hardware, files: [], events: outages, load: [] };

  const limits = limitsOf(fit, prior);
  const specified = { ...hardware.fields, ...limits };
  const isSpecified = profileFor(specified) !== undefined && (fit.isPriorShape || prior.speculative !== undefined);
  const file = `${stem}.${backend.name}.profile.yaml`;
  const measured = Object.entries(hardware.fields).filter(([key]) => !MEASURED_KEYS.some((one) => one === key));
  const { maxRunning, kvCacheTokens } = fit.pod;
  const fields = isSpecified
    ? specified
    : { ...Object.fromEntries(measured), server: specified.server, profile: file, maxRunning, kvCacheTokens };
  const profile = profileOf({ pod: fit.pod, knowsAdmission: true }, {});
  const note = isSpecified
    ? Object.keys(limits).length > 0 && `From the metrics: ${Object.keys(limits).join(' and ')}.`
    : 'The recorded TTFT and ITL do not fit that model and GPU, so a profile that is fitted to them sets its speed.';
  // The fit takes a token for a step, where a step with drafts gives several.
  const drafting = tokensPerStep(prior.speculative) / (1 + DRAFT_PART * (prior.speculative?.tokens ?? 0));
  const pace = isSpecified ? round(fit.priorPace * drafting, 3) : 1;
  const paced = {
    value: { at: '0s', do: 'slow-down', backend: backend.name, factor: factorOf(pace) },
    notes: [`No fault: the healthy pace of ${backend.name} in the metrics, over what its specifications give.`],
  };
  return {
    hardware: { ...hardware, fields, notes: [...hardware.notes, ...(note ? [note] : [])] },
    files: isSpecified ? [] : [[file, `# A pod profile, fitted to a dump's metrics.\n${stringify(profile)}`]],
    events: [
      ...(pace === 1 ? [] : [paced]),
      ...pods.flatMap(({ name }) => slowdownsOf(name, fit, context)),
      ...[...heldUp].flatMap(([name, incident]) => delayOf(name, incident, fit, span)),
      ...outages,
    ],
    load: pods.flatMap(({ name }) => queueOf(name, fit, span)),
  };
}

/** The engine's settings, where the metrics show others than the dump's workloads do. */
function limitsOf({ pod, kvCacheSource }: RecordedFit, { engines, ...prior }: ServerProfile): JsonObject {
  const maxRunning = Math.ceil(pod.maxRunning / engines);
  const kvCacheTokens = Math.ceil(pod.kvCacheTokens / engines);
  const isCacheKnown = kvCacheSource === 'stated' || Math.abs(kvCacheTokens / prior.kvCacheTokens - 1) > SAME_CACHE;
  return { ...(maxRunning !== prior.maxRunning && { maxRunning }), ...(isCacheKnown && { kvCacheTokens }) };
}

const factorOf = (factor: number) => round(clamp(factor, 0.01, 10_000), 3);

function timesOf({ fromMs, untilMs }: Window, span: Window) {
  const timeOf = (atMs: number) => formatDuration(1000 * Math.max(0, Math.round((atMs - span.fromMs) / 1000)));
  return { at: timeOf(fromMs), ...(untilMs < span.untilMs - 1000 && { until: timeOf(untilMs) }) };
}

/** A pod's first pace holds from the start, and its last to the end. */
function slowdownsOf(pod: string, fit: RecordedFit, { span, incidents, corrections }: TwinContext): Noted[] {
  const stretches = fit.slowdowns.get(pod)?.filter(({ untilMs }) => untilMs > span.fromMs + 1000) ?? [];
  const throttles = incidents.filter(
    ({ finding, pods }) => finding.code === 'gpu-throttled' && pods.some(({ name }) => name === pod),
  );
  // A miss belongs to the pod's fault, if that lasted long enough to explain it.
  const slowMs = sum(stretches.map(({ factor, fromMs, untilMs }) => (factor === 1 ? 0 : untilMs - fromMs)));
  const wasLongSlow = slowMs >= (span.untilMs - span.fromMs) / 4;
  const changes = stretches.flatMap((stretch, index) => {
    const window = {
      fromMs: index === 0 ? span.fromMs : stretch.fromMs,
      untilMs: index === stretches.length - 1 ? Infinity : stretch.untilMs,
    };
    const middleMs = (stretch.fromMs + stretch.untilMs) / 2;
    const isCorrected = stretch.factor !== 1 || !wasLongSlow;
    const factor = factorOf(stretch.factor * ((isCorrected && corrections.get(pod)) || 1));
    const isHot =
      stretch.factor > 1 && throttles.some(({ fromMs, untilMs }) => fromMs <= middleMs && middleMs < untilMs);
    const times = timesOf(window, span);
    if (factor === 1 || times.at === times.until) return [];
    return { ...times, do: isHot && factor > 1 ? 'thermal-throttle' : 'slow-down', pod, factor };
  });
  return under(`The recorded pace of ${pod}.`, changes);
}

function delayOf(pod: string, { fromMs, untilMs, steps }: Incident, fit: RecordedFit, span: Window): Noted[] {
  const delayMs = Math.round(fit.delaysMs.get(pod) ?? 0);
  // Steps are counted back from the end, so the first may begin after the recording does.
  const isFromStart = steps.some((step) => fromMs - span.fromMs < step.untilMs - step.fromMs);
  const times = timesOf({ fromMs: isFromStart ? span.fromMs : fromMs, untilMs }, span);
  if (delayMs <= 0 || times.at === times.until) return [];
  const value = { ...times, do: 'delay-requests', pod, by: formatDuration(delayMs) };
  return [{ value, notes: [`The recorded wait ahead of the engine of ${pod}.`] }];
}

/** A batch with no queue behind it fills by itself in the time of one request. */
function queueOf(pod: string, fit: RecordedFit, span: Window): Noted[] {
  const [first, second] = fit.intervals.get(pod) ?? [];
  const { running = 0, waiting = 0 } = first?.readings[0] ?? {};
  if (!first || Math.abs(first.fromMs - span.fromMs) > first.untilMs - first.fromMs) return [];
  if (Math.min(waiting, second?.readings[0].waiting ?? waiting) < MIN_QUEUE) return [];
  const tokens = (count: number) => clamp(Math.round(count), 1, LIMITS.tokens);
  const held = (count: number, outputTokens: unknown) => {
    const requests = clamp(Math.round(count), 1, LIMITS.concurrency);
    return { pod, concurrency: requests, requests, promptTokens: tokens(first.promptTokens), outputTokens };
  };
  const batch = held(running, { min: 1, max: tokens(first.outputTokens) });
  const queue = held(waiting, tokens(first.outputTokens));
  return under(`What ${pod} held at the start: its batch, part done, and its queue.`, [batch, queue]);
}

const DRAFT_COUNTERS = ['spec_decode_num_accepted_tokens_total', 'spec_decode_num_draft_tokens_total'];
export const isDraftMetric = (metric: string) => DRAFT_COUNTERS.some((name) => metric.endsWith(name));

/** The percent of drafted tokens that pods kept, where they count that. */
export function acceptanceOf(pods: readonly (readonly PodMetric[])[]): number | undefined {
  const [kept = 0, drafted = 0] = DRAFT_COUNTERS.map((name) => sum(pods.map((own) => lastTotalOf(firstOf(own, name)))));
  return drafted > 0 ? round(clamp((100 * kept) / drafted, 0, 100), 1) : undefined;
}
