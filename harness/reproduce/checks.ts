import { readWeights, type Scope } from '../../platform/annotations/weights.ts';
import { formatDuration } from '../../platform/duration.ts';
import type { JsonObject } from '../../platform/json.ts';
import { clamp, round, sum } from '../../platform/numbers.ts';
import { isFar, nearRange } from '../inspect/backend-findings.ts';
import type { DraftRoute, DraftRule, Noted } from './draft.ts';
import { type Split, splitUnder } from './splits.ts';

const WEIGHT_POINTS = 0.1;
const SHARE_POINTS = 2;
/** Of more pods than this in a rule, only the heaviest and the lightest are checked. */
const MOST_PODS = 12;
/** Before the analyzer's first weights can reach the ingress. */
const OPENING = { until: '100ms' };

export interface Subject {
  readonly route: DraftRoute;
  readonly rule: DraftRule;
  /** The keys that name it in a load or a check. */
  readonly target: { readonly route: string; readonly rule?: number };
  readonly observed: Split;
  readonly declared: Split;
}

export function subjectsOf(routes: readonly DraftRoute[], scope: Scope): Subject[] {
  return routes.flatMap((route) =>
    route.rules.map((rule, index) => ({
      ...{ route, rule, target: { route: route.label, ...(route.rules.length > 1 && { rule: index }) } },
      observed: splitUnder(route.annotation, rule, scope),
      declared: splitUnder(undefined, rule, scope),
    })),
  );
}

/** Of the backends that divide a rule. A bare annotation declares nothing. */
function declaredShares({ route, declared }: Subject): [string, number][] {
  const serving = [...declared.backends].filter(([, percent]) => percent > 0);
  return route.dumped && serving.length > 1 ? serving : [];
}

export const isFarFromDeclared = (subject: Subject) =>
  declaredShares(subject).some(([name, percent]) => isFar(percent, subject.observed.backends.get(name) ?? 0));

const serves = ({ pods }: Split) => sum([...pods.values()]) > 0;
const between = (min: number, max: number) => ({
  min: round(clamp(min, 0, 100), 2),
  max: round(clamp(max, 0, 100), 2),
});
const around = (percent: number, points: number) => between(percent - points, percent + points);
const near = ({ above, below }: ReturnType<typeof nearRange>) => between(above + 0.01, below - 0.01);
const under = (note: string, checks: readonly JsonObject[]): Noted[] =>
  checks.map((value, index) => ({ value, notes: index === 0 ? [note] : [] }));
const windowFrom = (fromMs: number) => (fromMs > 0 ? { from: formatDuration(fromMs) } : {});

/** The split that the dump shows. An analyzer that continues leaves it at once, so only its start can be checked. */
export function observedChecks({ route, target, observed }: Subject, fromMs: number, continues: boolean): Noted[] {
  const window = continues ? OPENING : windowFrom(fromMs);
  if (!serves(observed) && !continues) {
    return under('No pod can take a request.', [{ check: 'failed', ...target, ...window, min: 100 }]);
  }
  const ranked = [...observed.pods].sort(([, a], [, b]) => b - a);
  const listed = ranked.length > MOST_PODS ? [...ranked.slice(0, 1), ...ranked.slice(-1)] : [...observed.pods];
  const pods = listed.map(([pod, percent]) => ({ who: { pod }, percent }));
  const backends = [...observed.backends].map(([backend, percent]) => ({ who: { backend }, percent }));
  const checks = (check: string, points: number, members: readonly { who: JsonObject; percent: number }[]) =>
    members.map(({ who, percent }) => ({ check, ...target, ...who, ...window, ...around(percent, points) }));

  const [problem] = readWeights(route.annotation ?? '{}').problems;
  const setting = problem
    ? `Our ingress refuses the annotation, so the declared weights hold: ${problem.message}.`
    : `The split that the ingress ${continues ? 'starts with' : 'is set to'}.`;
  const refusal = problem && !target.rule ? [{ check: 'notice', code: problem.code }] : [];
  const requested = continues ? [] : checks('share', SHARE_POINTS, backends.length > 1 ? backends : pods);
  return [
    ...under(setting, [...refusal, ...checks('weight', WEIGHT_POINTS, pods.length > 0 ? pods : backends)]),
    ...under('Where requests go.', requested),
  ];
}

/** What should hold, from `fromMs` on. */
export function healthyChecks(subject: Subject, fromMs: number): Noted[] {
  const { route, rule, target } = subject;
  const window = windowFrom(fromMs);
  const isAnnotated = route.annotation !== undefined;
  const ofRoute = { route: target.route, ...window };
  // One annotation serves every rule, so a backend that another rule uses needs its weights.
  const used = new Set(
    route.rules.flatMap(({ refs }) => refs.flatMap(({ backend, weight }) => (weight > 0 ? backend : []))),
  );
  const drained = isAnnotated ? rule.refs.filter(({ backend }) => !used.has(backend)) : [];
  const wellFormed = [
    { check: 'valid-weights', ...ofRoute },
    { check: 'stale-addresses', ...ofRoute, max: 0 },
    { check: 'missing-members', ...ofRoute, max: 0 },
  ];
  return [
    ...under(
      'The annotation can be read, and lists the ready pods and no others.',
      isAnnotated && !target.rule ? wellFormed : [],
    ),
    ...under(
      'A drained backend has no weight.',
      drained.map(({ backend }) => ({
        check: 'annotation-weight',
        ...target,
        backend: backend.name,
        ...window,
        max: 0,
      })),
    ),
    ...under(
      'Each backend is near its declared share.',
      declaredShares(subject).map(([backend, percent]) => ({
        check: 'weight',
        ...target,
        backend,
        ...window,
        ...near(nearRange(percent)),
      })),
    ),
    ...under('Every request is served.', [{ check: 'failed', ...target, ...window, max: 0 }]),
  ];
}
