import * as z from 'zod';
import { analyzerAssumptions } from '../../analyzer/settings.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { VERSION } from '../../platform/installation.ts';
import { mergePatch } from '../../platform/json.ts';
import { round, sum } from '../../platform/numbers.ts';
import type {
  EnvironmentName,
  ScenarioResult,
  Summary,
  TestedAnalyzer,
  TimelineEntry,
} from '../../reports/run/result.ts';
import { withoutSecrets } from '../input/secrets/secrets.ts';
import { unusedAcceptances } from '../model/accept.ts';
import { worldAssumptions } from '../model/assumptions.ts';
import { Recording, weightsOfRule } from '../model/recording.ts';
import { backendNamesOf, everyTemplate, hasAnalyzer, type Window } from '../model/scenario.ts';
import { replayCommand } from './replay-command.ts';

type Ending = Pick<ScenarioResult, 'environment' | 'status' | 'reason' | 'expectations' | 'metricsReplay'>;
type Settings = Partial<Pick<ScenarioResult, 'policy' | 'seed' | 'reading' | 'replay'>>;

export function resultOf(recording: Recording, settings: Settings, ending: Ending): ScenarioResult {
  const { scenario } = recording;
  const { name, file, description, durationMs } = scenario;
  const { policy = 'analyzer', seed = scenario.seed, reading } = settings;
  const queries = recording.scriptQueries.list().map(({ query, asked, answered }) => ({ query, asked, answered }));
  const { environment, status, reason, expectations, metricsReplay } = ending;
  const fidelity = scenario.recordedMetrics?.fidelity?.pods;
  const notices = recording.notices.list();
  const unused = unusedAcceptances(scenario.accept, notices);
  return {
    name,
    file,
    description,
    environment,
    policy,
    seed,
    reading,
    durationSeconds: durationMs / 1000,
    passed: status === 'passed' || status === 'skipped',
    status,
    reason,
    replay: settings.replay ?? replayCommand(file, { seed, policy, env: environment }),
    analyzer: testedAnalyzer(recording, status !== 'skipped' && policy === 'analyzer'),
    expectations,
    // What a failed environment measured would be false.
    summary: summarize(status === 'error' ? new Recording(scenario) : recording),
    timing: [
      ...new Map(
        everyTemplate(scenario).map(({ name: backend, timing }) => [backend + timing.reason, { backend, ...timing }]),
      ).values(),
    ],
    notices: [...notices, ...unused.map((note) => ({ ...note, source: 'scenario' as const, count: 1 }))],
    ...(queries.length > 0 && { scriptQueries: queries }),
    ...(metricsReplay && { metricsReplay }),
    ...(fidelity && { fidelity }),
    readyPods: backendNamesOf(scenario).map((backend) => ({ backend, changes: readyChangesOf(backend, recording) })),
    timeline: timelineOf(recording),
  };
}

function testedAnalyzer({ scenario, foreignAnalyzer }: Recording, wasAsked: boolean): TestedAnalyzer {
  const set = z.encode(worldAssumptions, scenario.world);
  const world = { ...set, terminationGrace: set.terminationGrace ?? null };
  if (!wasAsked || !hasAnalyzer(scenario)) return { name: 'none', version: VERSION, assumptions: world };
  if (foreignAnalyzer) return { ...foreignAnalyzer, assumptions: world };
  const formula = z.encode(analyzerAssumptions, scenario.analyzerSettings.assumptions);
  return { name: 'weighbridge', version: VERSION, assumptions: { ...formula, ...world } };
}

function summarize(recording: Recording): Summary {
  const window = { fromMs: recording.scenario.warmupMs, untilMs: recording.scenario.durationMs };
  const tally = recording.requestsIn(window);
  const { requests, completed, rejected, failed, unfinished, timedOut, retries } = tally;
  return {
    requests,
    completed,
    rejected,
    failed,
    unfinished,
    timedOut,
    retries,
    outputTokensPerSecond: round(tally.outputTokensPerSecond(window), 3),
    ttftMs: tally.ttft.distribution(),
    itlMs: tally.itl.distribution(),
    latencyMs: tally.latency.distribution(),
    goodputPercent: requests === 0 ? null : round((100 * tally.good) / requests, 3),
    cacheHitPercent: tally.cacheHitPercent,
    gpuHours: round(gpuMsIn(window, recording) / 3_600_000, 4),
  };
}

export function gpuMsIn(window: Window, recording: Recording): number {
  const overlapMs = ({ fromMs, untilMs }: Window) =>
    Math.max(0, Math.min(untilMs, window.untilMs) - Math.max(fromMs, window.fromMs));
  return sum(recording.podTotals(({ gpus }) => gpus).map((span) => span.value * overlapMs(span)));
}

function readyChangesOf(backend: string, recording: Recording) {
  return recording
    .readyPodsOf(backend)
    .filter(
      ({ fromMs, value }, index, all) => fromMs < recording.scenario.durationMs && value !== all[index - 1]?.value,
    )
    .map(({ fromMs, value }) => ({ atSeconds: fromMs / 1000, pods: value }));
}

function timelineOf({ scenario, routes }: Recording): TimelineEntry[] {
  const timeline: TimelineEntry[] = [];
  const cursors = [...routes.values()].map((route) => ({ ...route, next: 0, weights: [] as Record<string, number>[] }));
  for (let atMs = scenario.periodMs; atMs <= scenario.durationMs; atMs += scenario.periodMs) {
    for (const cursor of cursors) {
      const before = cursor.next;
      while ((cursor.views[cursor.next]?.atMs ?? Infinity) <= atMs) cursor.next++;
      const view = cursor.views[cursor.next - 1]?.view;
      if (!view) continue;
      if (cursor.next !== before) cursor.weights = view.rules.map((rule) => Object.fromEntries(weightsOfRule(rule)));
      const { annotation, capacityReduction } = view;
      const { namespace, name: route } = cursor.ref;
      cursor.weights.forEach((weights, rule) => {
        timeline.push({ atSeconds: atMs / 1000, namespace, route, rule, annotation, weights, capacityReduction });
      });
    }
  }
  return timeline;
}

/** Each object says whose it is, since one may be copied out of its list. */
export function asSample(object: KubeObject, environment: EnvironmentName): KubeObject {
  const origin = `Made by Weighbridge in ${environment}. It is not evidence of F5's behaviour.`;
  const metadata = { annotations: { 'weighbridge/origin': origin }, managedFields: null };
  return mergePatch(withoutSecrets(object), { metadata }) as KubeObject;
}
