import * as z from 'zod';
import type { Decision } from '../../../analyzer/ports/ports.ts';
import { SCRIPT_FAILED } from '../../../analyzer/script/scripts.ts';
import type { RouteView } from '../../../mocks/ingress/route-state.ts';
import { readWeights } from '../../../platform/annotations/weights.ts';
import { BLOCKING_CODES } from '../../model/accept.ts';
import type { Recording } from '../../model/recording.ts';
import type { Window } from '../../model/scenario.ts';
import { type Bounds, boundProblems, COUNTS, defineCheck } from './check.ts';
import { lapseGaps, throughout } from './gaps.ts';

/** What gives a notice, and so what must have been at work for its absence to mean anything. */
interface Source {
  /** Why none could have been given in the window. */
  whySilent?(window: Window, recording: Recording): string | false;
  /** Whether an analyzer's decision could have given it, where that takes an analyzer which keeps looking. */
  couldGive?(decision: Decision): boolean;
  /** A notice marks a change. This says whether what it reports is still so at a moment. */
  stands?(atMs: number, recording: Recording, code: string): boolean;
}

const decisionsIn = ({ fromMs, untilMs }: Window, { decisions }: Recording) =>
  decisions.filter(({ atMs }) => atMs >= fromMs && atMs < untilMs);

/** By analyzer. */
const conditionsAt = (atMs: number, { conditionChanges }: Recording) =>
  new Map(conditionChanges.filter((change) => change.atMs <= atMs).map(({ analyzer, reasons }) => [analyzer, reasons]));

function whyNoDecision(window: Window, recording: Recording): string | false {
  if (recording.foreignAnalyzer) return "someone else's analyzer gives no notices";
  return decisionsIn(window, recording).length === 0 && 'no analyzer made a decision';
}

const ANALYZER: Source = {
  whySilent: whyNoDecision,
  stands: (atMs, recording, code) =>
    recording.notices.countIn({ fromMs: 0, untilMs: atMs }, code) > 0 &&
    [...conditionsAt(atMs, recording).values()].flat().includes(code),
};

const METRICS: Source = {
  ...ANALYZER,
  couldGive: () => true,
  whySilent(window, recording) {
    const { scriptQueries } = recording;
    const readsNothing = ({ scriptCalls, reductionReason }: Decision) => scriptCalls && reductionReason === undefined;
    const isUnseen = scriptQueries.list().length === 0 && decisionsIn(window, recording).every(readsNothing);
    return whyNoDecision(window, recording) || (isUnseen && "the script asked the scenario's Prometheus nothing");
  },
};

/** A failed query gives `DataSourceFailed` in its place. */
const MISSING_METRICS: Source = {
  ...METRICS,
  couldGive: ({ lacksMetrics }) => !lacksMetrics,
  whySilent: (window, recording) =>
    METRICS.whySilent?.(window, recording) ||
    (decisionsIn(window, recording).every(({ lacksMetrics }) => lacksMetrics) &&
      'the analyzer never had metrics of every pod'),
};

const SCRIPT: Source = {
  couldGive: () => true,
  whySilent: (window, recording) =>
    whyNoDecision(window, recording) ||
    (!decisionsIn(window, recording).some(({ scriptCalls }) => scriptCalls) && 'no custom script ran'),
};

const viewsIn = (window: Window, recording: Recording) =>
  [...recording.routes.values()].flatMap(({ ref }) => recording.viewsIn(ref, window).map(({ view }) => view));

const ingress = (
  shows: (view: RouteView, code: string) => unknown,
  whySilent: (views: RouteView[]) => string | false,
): Source => ({
  whySilent: (window, recording) => whySilent(viewsIn(window, recording)),
  stands: (atMs, recording, code) =>
    viewsIn({ fromMs: atMs, untilMs: atMs }, recording).some((view) => shows(view, code)),
});
const noRoute = (views: RouteView[]) => views.every(({ rules }) => rules.length === 0) && 'there was no route';
const noAnnotation = (views: RouteView[]) =>
  views.every(({ annotation }) => annotation === null) && 'no route had an annotation';
const noWeights = (views: RouteView[]) =>
  views.every(({ annotation, isUnreadable }) => annotation === null || isUnreadable) &&
  'no route had a readable annotation';
const REFUSAL = ingress(
  ({ annotation, isUnreadable }, code) => isUnreadable && readWeights(annotation ?? '').problems[0]?.code === code,
  noAnnotation,
);

const LOAD: Source = {
  whySilent: (window, recording) => recording.requestsIn(window).requests === 0 && 'no request arrived',
};
/** Reading the scenario, its events and its environment is never off. */
const ALWAYS_ON: Source = {};

const from = (source: Source, codes: readonly string[]) => Object.fromEntries(codes.map((code) => [code, source]));

/** A closed list, since `max: 0` of a misspelt code could never fail. */
export const NOTICE_SOURCES: Readonly<Record<string, Source>> = {
  ...from(ANALYZER, [
    'EventRefused',
    'IntelligentLBOff',
    'InvalidSpec',
    'ReconcileFailed',
    'RouteClaimed',
    'RouteNotFound',
  ]),
  ...from(ANALYZER, ['ServiceNotFound', 'StatusRefused', 'TotalTooSmall', 'UnsupportedScript', 'WriteFailed']),
  DataSourceFailed: METRICS,
  MetricsMissing: MISSING_METRICS,
  PodNotServing: MISSING_METRICS,
  ...from(SCRIPT, [SCRIPT_FAILED, 'no-queries']),
  ...from(REFUSAL, ['bad-annotation', 'bad-weight']),
  'missing-member': ingress(({ missingMembers }) => missingMembers, noWeights),
  'stale-address': ingress(({ staleAddresses }) => staleAddresses, noWeights),
  'no-member': ingress(({ rules }) => rules.some((members) => members.every(({ percent }) => percent === 0)), noRoute),
  ...from(LOAD, ['not-found', 'route-timeout', 'too-long']),
  ...from(ALWAYS_ON, BLOCKING_CODES),
  ...from(ALWAYS_ON, [
    'autoscaled',
    'autoscaler-metric',
    'autoscaler-no-data',
    'backend-not-a-service',
    'data-source-allowed',
    'data-source-redirected',
    'declared-weights-overridden',
  ]),
  ...from(ALWAYS_ON, [
    'empty-backend',
    'guessed-value',
    'kind-misspelt',
    'kinds-passed-over',
    'machine-busy',
    'metrics-unseen',
  ]),
  ...from(ALWAYS_ON, ['backend-overridden', 'disaggregated-timing', 'endpoint-picker', 'manifest-disagrees']),
  ...from(ALWAYS_ON, ['missing-pool', 'mixed-precision', 'prefix-caching-off', 'recorded-weights']),
  ...from(ALWAYS_ON, ['trace-read', 'trace-time-unit']),
  ...from(ALWAYS_ON, ['mixed-models', 'no-analyzer', 'no-target', 'pod-not-in-window', 'route-shadowed']),
  ...from(ALWAYS_ON, ['may-not-start', 'no-readiness-probe', 'pod-restarted']),
  ...from(ALWAYS_ON, [
    'reduction-not-enabled',
    'trace-cut-short',
    'trace-rows',
    'unreachable-rule',
    'unused-assumption',
    'version-1-defaults',
    'watch-failed',
  ]),
};

const boundsOf = ({ min, max }: Bounds): Bounds => (min === undefined && max === undefined ? { min: 1 } : { min, max });

function isStanding(code: string, { fromMs }: Window, recording: Recording): boolean {
  return (
    recording.notices.isStanding(code) ||
    (fromMs > 0 && NOTICE_SOURCES[code]?.stands?.(fromMs, recording, code) === true)
  );
}

/** Requests of the run are still served after its `duration`, so none until the end means none then either. */
const countedIn = ({ max }: Bounds, window: Window, { scenario }: Recording): Window =>
  max === 0 && window.untilMs >= scenario.durationMs ? { ...window, untilMs: Infinity } : window;

export const notice = defineCheck({
  description:
    'How many notices of a code were given. With no bounds, at least 1. `max: 0` also fails where the cause of an earlier one still holds.',
  fields: { code: z.enum(Object.keys(NOTICE_SOURCES)).describe('The code of the notice.'), ...COUNTS.fields },
  problems: (check) => boundProblems(boundsOf(check)),
  title: ({ code }) => `notices of ${code}`,
  expected: (check) => COUNTS.expected(boundsOf(check)),
  needs: ({ code, max }) => (max === 0 ? {} : { allowedNotice: code }),
  gaps(check, window, recording) {
    const { code } = check;
    if (recording.notices.countIn(countedIn(check, window, recording), code) > 0 || isStanding(code, window, recording))
      return [];
    const { whySilent, couldGive } = NOTICE_SOURCES[code] ?? {};
    const able = couldGive ? recording.decisions.filter(couldGive) : [];
    return [
      ...throughout(whySilent?.(window, recording)),
      ...lapseGaps(able, window, recording, 'no analyzer made a decision that could have given it'),
    ];
  },
  judge(check, window, recording) {
    const counted = countedIn(check, window, recording);
    const verdict = COUNTS.verdict(recording.notices.countIn(counted, check.code), boundsOf(check));
    const { message } = recording.notices.list().find(({ code }) => code === check.code) ?? {};
    const cause = message === undefined ? '' : `: ${message.split('\n')[0]}`;
    if (verdict.passed && check.max === 0 && isStanding(check.code, window, recording)) {
      return {
        passed: false,
        observed: 1,
        saw: `one from before the window, whose cause still held${cause}`,
        atMs: window.fromMs,
      };
    }
    return verdict.passed || verdict.observed === 0
      ? verdict
      : { ...verdict, saw: verdict.saw + cause, atMs: recording.notices.firstMsIn(counted, check.code) };
  },
});
