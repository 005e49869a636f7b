import * as z from 'zod';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { queryProblems } from '../../behaviour/checks/promql.ts';
import type { AutoscalerPlan, ScalingMetric } from '../../model/autoscaler.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { AUTOSCALER_KINDS } from '../cluster/served-workloads.ts';
import { isOfOperator, type Workload } from '../cluster/workloads.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { behavior, KEDA_SECONDS, quantity, replicaCount, targetValue } from './autoscalers.ts';

export const isAutoscaler = (object: Field) => AUTOSCALER_KINDS.includes(object.at('kind').text ?? '');

const HPA = z.object({ minReplicas: replicaCount.default(1), maxReplicas: replicaCount.min(1), behavior });
const SCALED_OBJECT = z.object({
  minReplicaCount: replicaCount.default(0),
  maxReplicaCount: replicaCount.min(1).default(100),
  idleReplicaCount: z.literal(0).optional(),
  pollingInterval: z.int().min(1).default(KEDA_SECONDS.polling),
  cooldownPeriod: z.int().min(0).default(KEDA_SECONDS.cooldown),
  fallback: z
    .object({
      failureThreshold: z.int().min(0),
      replicas: replicaCount,
      behavior: z
        .enum(['static', 'currentReplicas', 'currentReplicasIfHigher', 'currentReplicasIfLower', 'scalingModifiers'])
        .default('static'),
    })
    .nullish(),
  advanced: z.object({ horizontalPodAutoscalerConfig: z.object({ behavior }).optional() }).optional(),
});
const TRIGGER = z.object({
  metricType: z.enum(['AverageValue', 'Value']).default('AverageValue'),
  metadata: z.object({
    query: z.string(),
    threshold: targetValue,
    activationThreshold: quantity.default(0),
    ignoreNullValues: z.unknown().optional(),
  }),
});

export const describeObject = (object: Field) => `${object.at('kind').text} ${object.at('metadata', 'name').text}`;

const leftOut = (field: Field, owner: Field, what: string, why = '') =>
  field.warn('not-modelled', `${what} of ${describeObject(owner)} is not modelled${why}: the run goes on without it`);

/** True where it names a workload by the wrong kind. An operator's own kinds are scaled through what it makes. */
export function warnOfOtherKind(scaler: Field, workload: Workload): boolean {
  const target = scaler.at('spec', 'scaleTargetRef');
  const kind = target.at('kind').text ?? 'Deployment';
  if (kind === workload.owner.kind || isOfOperator(workload)) return false;
  const why = `, since it names a ${kind} and that is a ${workload.owner.kind}`;
  leftOut(target, scaler, `the target ${workload.name}`, why);
  return true;
}

/** What a metrics adapter can find for an HPA. */
export interface Adapter {
  readonly namespace: string;
  /** The names of the metrics in the scenario's Prometheus. */
  served(): readonly string[];
  /** The workloads whose pods an object of this namespace stands for. */
  behind(kind: string, name: string): readonly BackendPlan[];
}

/** A HorizontalPodAutoscaler, a KEDA ScaledObject, or a NIMService, whose operator makes an HPA. */
export function readAutoscalerManifest(object: Field, adapter: Adapter): AutoscalerPlan | undefined {
  const plan = object.at('kind').text === 'ScaledObject' ? readScaledObject(object) : readHpa(object, adapter);
  if (!plan) return undefined;
  if (plan.min > plan.max) return object.at('spec').report('has a least number of replicas that is above its greatest');
  if (plan.metrics.length > 0) return plan;
  return object
    .at('spec')
    .warn(
      'not-modelled',
      `${describeObject(object)} has no metric that a run can evaluate, so the number of pods stays as it is`,
    );
}

function readHpa(object: Field, adapter: Adapter): AutoscalerPlan | undefined {
  const field = object.at('kind').text === 'NIMService' ? object.at('spec', 'scale', 'hpa') : object.at('spec');
  const spec = parse(field, HPA);
  const metrics = field
    .at('metrics')
    .items()
    .flatMap((metric) => readHpaMetric(metric, object, adapter) ?? []);
  if (spec?.minReplicas === 0)
    leftOut(field.at('minReplicas'), object, 'minReplicas: 0', ', since it needs a feature gate');
  return spec && { min: Math.max(1, spec.minReplicas), max: spec.maxReplicas, behavior: spec.behavior, metrics };
}

/** What a metrics adapter may call a series: without its prefix or its colon, and a counter as its rate. */
function seriesNamed(name: string, served: readonly string[]): string | undefined {
  const plain = (text: string) =>
    text
      .replaceAll(':', '_')
      .replace(/_(total|per_second)$/, '')
      .toLowerCase();
  // Google's adapter has names such as prometheus.googleapis.com|vllm:num_requests_waiting|gauge.
  const wanted = plain(name.split('|')[1] ?? name);
  return (
    served.find((series) => plain(series) === wanted) ??
    served.find((series) => plain(series.replace(/^\w+:/, '')) === wanted)
  );
}

function matchersOf(selector: Field): string[] {
  const matcher = (label: unknown, operator: string, value: unknown) =>
    `${String(label).replace(/\W/g, '_')}${operator}${JSON.stringify(String(value))}`;
  const labels = selector.at('matchLabels');
  const expressions = listAt(selector.value, 'matchExpressions').map((each) => {
    const operator = { NotIn: '!~', Exists: '!=', DoesNotExist: '=' }[textAt(each, 'operator') ?? ''] ?? '=~';
    return matcher(valueAt(each, 'key'), operator, listAt(each, 'values').join('|'));
  });
  return [...labels.keys().map((label) => matcher(label, '=', labels.at(label).value)), ...expressions];
}

/** As prometheus-adapter scopes a metric: to the HPA's namespace, and to the object that it describes. */
function scopeOf(source: Field, series: string, { namespace, behind }: Adapter) {
  const [kind = 'Namespace', name = ''] = ['kind', 'name'].map((key) => source.at('describedObject', key).text);
  const own = matchersOf(source.at('metric', 'selector'));
  // Google's adapter has no namespaces, and a selector that names one is for a rule with `namespaced: false`.
  const isGlobal = source.at('metric', 'name').text?.includes('|') || own.some((each) => /^\w*namespace\b/.test(each));
  const isOfGpus = series.startsWith('DCGM_');
  const matchers = isGlobal || isOfGpus ? own : [...own, `namespace="${namespace}"`];
  if (kind === 'Namespace' && (isGlobal || !isOfGpus)) return { matchers };
  const plans = behind(kind, name);
  // A monitor labels each series with the Service through which it was scraped, if any.
  const isLabelled = kind === 'Service' && !isOfGpus && plans.some(({ scrapes }) => scrapes?.[0]?.intervalMs);
  if (isLabelled) return { matchers: [...matchers, `service=${JSON.stringify(name)}`] };
  return plans.length > 0
    ? { matchers, workloads: plans.map(({ id }) => id), of: `${kind} ${name}`.trim() }
    : undefined;
}

function readHpaMetric(entry: Field, owner: Field, adapter: Adapter): ScalingMetric | undefined {
  const kind = entry.at('type').text ?? 'unnamed';
  const source = entry.at(kind.toLowerCase());
  const name = source.at('metric', 'name').text;
  if (name === undefined) return leftOut(entry, owner, `the ${kind} metric ${source.at('name').text ?? ''}`.trim());
  const series = seriesNamed(name, adapter.served());
  if (!series) return leftOut(entry, owner, `the metric ${name}`, ', since no pod of the scenario serves it');
  const scope = scopeOf(source, series, adapter);
  if (!scope)
    return leftOut(entry, owner, `the metric ${name}`, ', since its object stands for no pod of the scenario');
  const { matchers, workloads, of } = scope;
  const selected = series + (matchers.length > 0 ? `{${matchers.join(',')}}` : '');
  const value = series.endsWith('_total') ? `rate(${selected}[2m])` : selected;
  const query = kind === 'Pods' || workloads ? `sum by (pod, exported_pod) (${value})` : `sum(${value})`;
  const [problem] = queryProblems(query);
  if (problem)
    return leftOut(source.at('metric', 'selector'), owner, `the selector for ${name}`, ` (${problem.message})`);
  const isValue = source.at('target', 'type').text === 'Value' && kind !== 'Pods';
  const target = parse(source.at('target', isValue ? 'value' : 'averageValue'), targetValue);
  entry.origin.findings.note(
    'info',
    'autoscaler-metric',
    `${describeObject(owner)} reads ${name} through an adapter, which is taken to ask ${query}${of && kind !== 'Pods' ? `, for the pods of the ${of}` : ''}`,
  );
  if (target === undefined) return undefined;
  return {
    query,
    workloads,
    target,
    type: kind === 'Pods' ? kind : isValue ? 'Value' : 'AverageValue',
    activation: 0,
    isEmptyZero: false,
  };
}

function readScaledObject(object: Field): AutoscalerPlan | undefined {
  const field = object.at('spec');
  const spec = parse(field, SCALED_OBJECT);
  const annotations = object.at('metadata', 'annotations');
  const unmodelled = [
    ...[field.at('initialCooldownPeriod'), field.at('advanced', 'scalingModifiers')],
    ...annotations.keys().flatMap((key) => (key.startsWith('autoscaling.keda.sh/paused') ? annotations.at(key) : [])),
  ];
  for (const key of unmodelled.filter(({ isGiven }) => isGiven)) leftOut(key, object, String(key.path.at(-1)));
  const metrics = field
    .at('triggers')
    .items()
    .flatMap((trigger) => readTrigger(trigger, object) ?? []);
  if (!spec) return undefined;
  const sleeps = spec.minReplicaCount === 0 || spec.idleReplicaCount === 0;
  const { behavior: choice = 'static' } = spec.fallback ?? {};
  const pollingMs = 1000 * spec.pollingInterval;
  if (choice === 'scalingModifiers') leftOut(field.at('fallback'), object, 'fallback');
  return {
    fallback:
      spec.fallback && choice !== 'scalingModifiers' ? { ...spec.fallback, behavior: choice, pollingMs } : undefined,
    min: Math.max(1, spec.minReplicaCount),
    max: spec.maxReplicaCount,
    metrics,
    behavior: spec.advanced?.horizontalPodAutoscalerConfig?.behavior,
    idle: sleeps ? { pollingMs, cooldownMs: 1000 * spec.cooldownPeriod } : undefined,
  };
}

function readTrigger(field: Field, owner: Field): ScalingMetric | undefined {
  const kind = field.at('type').text ?? 'unnamed';
  if (kind !== 'prometheus') return leftOut(field, owner, `the ${kind} trigger`);
  const trigger = parse(field, TRIGGER);
  if (!trigger) return undefined;
  const { query, threshold, activationThreshold, ignoreNullValues } = trigger.metadata;
  const [problem] = queryProblems(query);
  if (problem) return leftOut(field.at('metadata', 'query'), owner, 'a query', ` (${problem.message})`);
  return {
    query,
    target: threshold,
    type: trigger.metricType,
    activation: activationThreshold,
    isEmptyZero: !/^(f|false|0)$/i.test(String(ignoreNullValues)),
    needsOneSeries: true,
  };
}
