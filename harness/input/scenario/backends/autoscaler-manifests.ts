import * as z from 'zod';
import { groupBy } from '../../../../platform/grouping.ts';
import { listAt, textAt, valueAt } from '../../../../platform/json.ts';
import { queryProblems } from '../../../behaviour/checks/promql.ts';
import type { AutoscalerPlan, ScalingMetric } from '../../../model/autoscaler.ts';
import { DCGM_METRICS, podMetricsOf, storedMetricsOf } from '../../../model/metrics.ts';
import type { BackendPlan } from '../../../model/scenario.ts';
import { renames, scrapesOf } from '../../../model/scrapes.ts';
import { AUTOSCALER_KINDS } from '../../cluster/served-workloads.ts';
import type { ClusterView } from '../../cluster/view.ts';
import { isOfOperator, WORKLOAD_KINDS, type Workload } from '../../cluster/workloads.ts';
import type { Field } from '../../document/field.ts';
import { parse } from '../../document/parse.ts';
import { behavior, KEDA_SECONDS, quantity, replicaCount, targetValue } from './autoscalers.ts';
import type { Backends } from './backends.ts';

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
function warnOfOtherKind(scaler: Field, workload: Workload): boolean {
  const target = scaler.at('spec', 'scaleTargetRef');
  const kind = target.at('kind').text ?? 'Deployment';
  if (kind === workload.owner.kind || isOfOperator(workload)) return false;
  const why = `, since it names a ${kind} and that is a ${workload.owner.kind}`;
  leftOut(target, scaler, `the target ${workload.name}`, why);
  return true;
}

/** What a metrics adapter can find for an HPA. */
interface Adapter {
  readonly namespace: string;
  /** The names of the metrics in the scenario's Prometheus. */
  served(): readonly string[];
  /** The workloads whose pods an object of this namespace stands for. */
  behind(kind: string, name: string): readonly BackendPlan[];
}

const metricsOf = (plan: BackendPlan) => [
  ...(scrapesOf(plan).some(renames) ? storedMetricsOf(plan) : []),
  ...podMetricsOf(plan),
];

const isScaledNim = (object: Field) =>
  object.at('kind').text === 'NIMService' && object.at('spec', 'scale', 'enabled').value === true;

/** Gives each workload the autoscaler that the manifests have for it. Returns those that a run follows. */
export function attachAutoscalers(backends: Backends, objects: readonly Field[], view: ClusterView): Field[] {
  const byWorkload = groupBy(backends.all, ({ workload, name }) => workload?.name ?? name);
  const byNamespace = groupBy(backends.all, ({ namespace }) => namespace);
  let served: string[] | undefined;
  const adapterFor = (plan: BackendPlan): Adapter => ({
    namespace: plan.namespace,
    served() {
      served ??= [...new Set(backends.plans.flatMap(metricsOf))];
      return [...metricsOf(plan), ...served, ...DCGM_METRICS];
    },
    behind(kind, name) {
      const workloads = kind === 'Service' ? view.workloadsBehind(plan.namespace, name) : [];
      const names = Object.hasOwn(WORKLOAD_KINDS, kind) ? [name] : workloads.map((each) => each.name);
      const found = [
        ...(kind === 'Namespace' ? (byNamespace.get(plan.namespace) ?? []) : []),
        ...(kind === 'Service' ? backends.named(name) : []),
        ...names.flatMap((each) => byWorkload.get(each) ?? []),
      ];
      return [...new Set(found)].flatMap((each) => (each.namespace === plan.namespace && each.plan) || []);
    },
  });

  const followed: Field[] = [];
  for (const object of objects.filter((each) => isAutoscaler(each) || isScaledNim(each))) {
    const target = isAutoscaler(object) ? object.at('spec', 'scaleTargetRef', 'name') : object.at('metadata', 'name');
    const [name, namespace] = [target.text ?? '', object.at('metadata', 'namespace').text];
    const namesakes = [
      ...(byWorkload.get(name) ?? []),
      ...(backends.rules.followsWorkloads ? [] : backends.named(name)),
    ];
    const backend = namesakes.find((each) => each.namespace === (namespace ?? each.namespace));
    if (isAutoscaler(object) && backend?.workload && warnOfOtherKind(object, backend.workload)) continue;
    if (!backend) {
      const message = `${describeObject(object)} scales ${name}, which is behind no backend of the scenario`;
      if (backends.isComplete && !view.workloadsIn(namespace ?? 'default').byName.has(name))
        target.warn('not-modelled', message);
    } else if (backend.plan && !backend.plan.autoscaler) {
      const autoscaler = readAutoscalerManifest(object, adapterFor(backend.plan));
      backend.plan = { ...backend.plan, autoscaler };
      backends.makeRoom(backend, autoscaler?.max ?? 0, object.at('spec'));
      followed.push(object);
    } else if (backend.plan && !backend.field.has('autoscaler')) {
      target.report(`${backend.name} already has an autoscaler, and two would undo each other's work`);
    }
  }
  return followed;
}

/** A HorizontalPodAutoscaler, a KEDA ScaledObject, or a NIMService, whose operator makes an HPA. */
function readAutoscalerManifest(object: Field, adapter: Adapter): AutoscalerPlan | undefined {
  const plan = object.at('kind').text === 'ScaledObject' ? readScaledObject(object) : readHpa(object, adapter);
  if (!plan) return undefined;
  if (plan.min > plan.max) return object.at('spec').report('has a least number of replicas that is above its greatest');
  const message = `${describeObject(object)} has no metric that a run can evaluate, so the number of pods stays as it is`;
  return plan.metrics.length > 0 ? plan : object.at('spec').warn('not-modelled', message);
}

function readHpa(object: Field, adapter: Adapter): AutoscalerPlan | undefined {
  const field = object.at('kind').text === 'NIMService' ? object.at('spec', 'scale', 'hpa') : object.at('spec');
  const spec = parse(field, HPA);
  const metrics = field.items('metrics').flatMap((metric) => readHpaMetric(metric, object, adapter) ?? []);
  if (spec?.minReplicas === 0)
    leftOut(field.at('minReplicas'), object, 'minReplicas: 0', ', since it needs a feature gate');
  return spec && { min: Math.max(1, spec.minReplicas), max: spec.maxReplicas, behavior: spec.behavior, metrics };
}

/** What a metrics adapter may call a series: without its prefix or its colon, and a counter as its rate. */
function seriesNamed(name: string, served: readonly string[]): string | undefined {
  const plain = (text: string) => text.replace(/_(total|per_second)$/, '').toLowerCase();
  const colonless = (text: string) => plain(text.replaceAll(':', '_'));
  // Google's adapter has names such as prometheus.googleapis.com|vllm:num_requests_waiting|gauge.
  const wanted = colonless(name.split('|')[1] ?? name);
  return (
    served.find((series) => colonless(series) === wanted) ??
    served.find((series) => colonless(series.replace(/^\w+:/, '')) === wanted)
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
  const scoped = of && kind !== 'Pods' ? `, for the pods of the ${of}` : '';
  const message = `${describeObject(owner)} reads ${name} through an adapter, which is taken to ask ${query}${scoped}`;
  entry.note('autoscaler-metric', message);
  const type = kind === 'Pods' ? kind : isValue ? 'Value' : 'AverageValue';
  return target === undefined ? undefined : { query, workloads, target, type, activation: 0, isEmptyZero: false };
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
  const metrics = field.items('triggers').flatMap((trigger) => readTrigger(trigger, object) ?? []);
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
