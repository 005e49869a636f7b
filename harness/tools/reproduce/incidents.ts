import { formatDuration } from '../../../platform/duration.ts';
import { median, round, sum } from '../../../platform/numbers.ts';
import type { Window } from '../../model/scenario.ts';
import { isQueued } from '../inspect/recorded-pods.ts';
import type { Step } from '../inspect/recording.ts';
import { under } from './draft.ts';
import type { CheckedRule, Incident } from './subjects.ts';

/** The default `objective`. */
const USUAL_TTFT_MS = 2000;
/** How many times its mean a TTFT with no queue seldom passes, long prompts included. */
const CALM_SPREAD = 5;
const USUAL_PERCENTILE = 95;
/** Below this, a pod's requests cannot be told from its peers' by their ITL. */
const MIN_SLOWNESS = 1.1;
const CHECKED_MS = 120_000;

export const isOutage = ({ finding }: Incident) => finding.code === 'pod-not-serving';
export const failsRequests = (incident: Incident) =>
  isOutage(incident) && incident.steps.some(({ activity }) => (activity?.failures ?? 0) > 0);

const ttftMsIn = ({ before, server, activity }: Step) =>
  activity?.started
    ? (1000 * ((server?.firstTokenSeconds ?? 0) - (before?.firstTokenSeconds ?? 0))) / activity.started
    : [];
const itlMsOf = (steps: readonly Step[]) => 1000 * median(steps.flatMap(({ activity }) => activity?.gapSeconds || []));
const limit = (ms: number) => formatDuration(Math.max(1, Math.round(Number(ms.toPrecision(3)))));

/** When an incident is judged, in the scenario's time. New weights get `settlingMs`, and a queue gets time to go. */
function judgedIn({ finding, fromMs, untilMs }: Incident, recorded: Window, settlingMs: number): Window {
  const startMs = Math.max(0, fromMs - recorded.fromMs);
  const endMs = Math.min(untilMs, recorded.untilMs) - recorded.fromMs;
  const whole = (ms: number) => 1000 * Math.round(ms / 1000);
  if (finding.until || finding.code === 'pool-overloaded')
    return { fromMs: whole((startMs + endMs) / 2), untilMs: whole(endMs) };
  const settledMs = whole(startMs + settlingMs);
  return { fromMs: settledMs, untilMs: Math.max(whole(endMs), settledMs + CHECKED_MS) };
}

/**
 * What users suffered, as checks on the whole rule. They say nothing of the cure, so they pass whether the pod is
 * mended or its traffic is moved. Each allows only a part of the share that the harmed pods had.
 */
export function harmsOf({ target, observed, recorded }: CheckedRule, span: Window, settlingMs: number) {
  const troubled = new Set(recorded.incidents.flatMap(({ steps }) => steps));
  const calm = recorded.steps.filter((step) => !troubled.has(step) && !isQueued(step));
  const calmMs = CALM_SPREAD * median(calm.flatMap(ttftMsIn));
  const harms = recorded.incidents.flatMap((incident) => {
    const { finding, pods, steps, peerSteps } = incident;
    const share = sum(pods.map(({ name }) => observed.pods.get(name) ?? 0));
    const window = judgedIn(incident, span, settlingMs);
    if (share === 0 || finding.code === 'gpu-throttled' || window.untilMs <= window.fromMs) return [];
    const where = { ...target, from: formatDuration(window.fromMs), until: formatDuration(window.untilMs) };
    const ttftMs = isOutage(incident) ? Infinity : median(steps.flatMap(ttftMsIn));
    const maxTtftMs = Math.max(calmMs, Math.min(USUAL_TTFT_MS, ttftMs / 2));
    const slowness = finding.code === 'slow-pod' ? itlMsOf(steps) / itlMsOf(peerSteps) : 1;
    const dueShare = (100 * share) / (share + slowness * (100 - share));
    const checks = [
      failsRequests(incident) && { check: 'failed', ...where, max: round(share / 3, 2) },
      !failsRequests(incident) &&
        (ttftMs > maxTtftMs || finding.code !== 'slow-pod') && {
          check: 'ttft',
          ...where,
          percentile: round(Math.max(USUAL_PERCENTILE, 100 - share / 3), 2),
          max: limit(Math.min(maxTtftMs, ttftMs / 1.5)),
        },
      slowness > MIN_SLOWNESS &&
        Number.isFinite(slowness) && {
          check: 'itl',
          ...where,
          percentile: round(100 - (share + dueShare) / 2, 2),
          max: limit(itlMsOf(peerSteps) * Math.sqrt(slowness)),
        },
    ].filter((check) => check !== false);
    const note = `What users suffered from ${finding.code} on ${pods.map(({ name }) => name).join(', ')} has ended.`;
    return checks.length > 0 ? { incident, window, items: under(note, checks) } : [];
  });
  return { harms, usualTtft: { percentile: USUAL_PERCENTILE, max: limit(Math.max(USUAL_TTFT_MS, calmMs)) } };
}
