import * as z from 'zod';
import { QUEUE_METRICS } from '../../../../analyzer/metrics/server-metrics.ts';
import { SERVER_FLAVOURS } from '../../../../mocks/exporters/servers/flavours.ts';
import { parsePromql } from '../../../../mocks/prometheus/promql/parse.ts';
import { signature } from '../../../../mocks/prometheus/storage/label-set.ts';
import { addressOfInstance } from '../../../../platform/address.ts';
import type { KubeObject } from '../../../../platform/cluster.ts';
import { namespaceOf } from '../../../../platform/cluster.ts';
import { addTo, groupBy } from '../../../../platform/grouping.ts';
import { textAt, valueAt } from '../../../../platform/json.ts';
import type { Labels } from '../../../../platform/metrics-query.ts';
import { someOf } from '../../../../platform/wording.ts';
import { admits, selectorsOf } from '../../../behaviour/checks/queries.ts';
import { podMetricsOf, storedMetricsOf, storedSeriesOf } from '../../../model/metrics.ts';
import type { BackendPlan } from '../../../model/scenario.ts';
import type { ScrapePlan } from '../../../model/scrapes.ts';
import { renames, SOME_POD, scrapesOf, targetOf, usualScrape } from '../../../model/scrapes.ts';
import type { Attempt } from '../../cluster/monitors.ts';
import { MONITOR_KINDS, monitorAttempts, operatorLabelsOf } from '../../cluster/monitors.ts';
import type { ClusterView } from '../../cluster/view.ts';
import type { Workload } from '../../cluster/workloads.ts';
import { titleOf } from '../../cluster/workloads.ts';
import type { Field } from '../../document/field.ts';
import { valueInSubject } from '../../document/field.ts';
import { fieldOf } from '../../document/reads.ts';
import type { Backends, KnownBackend } from './backends.ts';

export const PROMETHEUS = z.strictObject({
  discovery: z
    .enum(['monitors'])
    .optional()
    .describe(
      'With `monitors`, only ServiceMonitors and PodMonitors get a pod scraped, even if the manifests have none.',
    ),
  endpoint: z
    .union([z.string(), z.array(z.string())], 'expected a URL, or a list of them')
    .optional()
    .describe('Its URL, or several. An analyzer or a KEDA trigger that asks another gives `not-scraped`.'),
});

/** A workload whose scrapes the monitors decide. */
interface Monitored {
  readonly backend: KnownBackend;
  readonly workload: Workload | undefined;
  readonly attempts: readonly Attempt[];
}

/** Of pods that the scenario describes, the manifests may still have the Service, which says what labels they have. */
function workloadOf({ workload, namespace, name }: KnownBackend, view: ClusterView): Workload | undefined {
  const owner = view.get('Service', namespace, name);
  if (workload || !owner) return workload;
  const metadata = { name, namespace, labels: valueAt(owner.spec, 'selector') as Labels };
  return { owner, name, replicas: undefined, pod: { apiVersion: 'v1', kind: 'Pod', metadata } };
}

/** Two targets with the same labels fill the same series. */
function distinctScrapes(attempts: readonly Attempt[]): ScrapePlan[] {
  const scrapes = attempts.flatMap(({ outcome }) => (typeof outcome === 'string' ? [] : outcome));
  const keyOf = (scrape: ScrapePlan) => {
    const labels = Object.entries(targetOf(scrape, SOME_POD) ?? {}).filter(([name]) => !name.startsWith('__'));
    return signature(Object.fromEntries(labels)) + JSON.stringify(scrape.metricRelabelings);
  };
  const byPace = scrapes.toSorted((a, b) => (a.intervalMs ?? 0) - (b.intervalMs ?? 0));
  return [...groupBy(byPace, keyOf).values()].map(([first]) => first);
}

/** As a plain ServiceMonitor would scrape it, were there one. */
function assumedScrape(plan: BackendPlan, workload: Workload | undefined, view: ClusterView): ScrapePlan {
  const usual = usualScrape(plan);
  return { ...usual, labels: { ...(workload && operatorLabelsOf(workload, plan.name, view)), ...usual.labels } };
}

export const hasMonitors = (view: ClusterView) =>
  MONITOR_KINDS.some((kind) => view.list(kind).length > 0) ||
  view.list('NIMService').some(({ spec }) => valueAt(spec, 'metrics'));

interface ScrapeSettings {
  /** Whether the scenario says that monitors do the scraping. */
  readonly isStated: boolean;
  /** The scenario's own interval, if it gives one. */
  readonly usualMs: number | undefined;
}

/** Gives each workload the scrapes that the monitors ask for. Returns the workloads whose scrapes they decide. */
export function attachScrapes({ all: backends, rules }: Backends, view: ClusterView, settings: ScrapeSettings) {
  const { isStated, usualMs } = settings;
  const known = backends.flatMap((backend) => {
    const { plan, namespace } = backend;
    const workload = rules.followsWorkloads && workloadOf(backend, view);
    if (!plan || !workload) return [];
    const isNim = /(^|\/)nim\//.test(textAt(workload.pod.spec, 'containers', 0, 'image') ?? '');
    const paths = [SERVER_FLAVOURS[plan.server].metricsPath, ...(isNim ? [SERVER_FLAVOURS['nim-2'].metricsPath] : [])];
    return { backend, plan, workload, namespace, paths };
  });
  const attemptsOn = monitorAttempts(known, view, usualMs);
  const isMonitored = hasMonitors(view);
  /** A monitor may select a Service or pods that the manifests lack. Dynamo's platform brings monitors of its own. */
  const isInDoubt = (workload: Workload, namespace: string) => {
    const { kind } = workload.owner;
    if (kind === 'DynamoGraphDeployment') return true;
    if (kind === 'Service') return view.list('PodMonitor').length > 0 || attemptsOn.has(workload);
    return (
      !isStated && view.list('ServiceMonitor').length > 0 && kind !== 'NIMService' && !view.holds('Service', namespace)
    );
  };
  const workloads = new Map(known.map(({ backend, workload }) => [backend, workload]));
  return backends.flatMap((backend): Monitored | [] => {
    const [{ plan, namespace }, workload] = [backend, workloads.get(backend)];
    if (!plan) return [];
    const attempts = (workload && attemptsOn.get(workload)) ?? [];
    const isDecided = isMonitored ? workload && (attempts.length > 0 || !isInDoubt(workload, namespace)) : isStated;
    backend.plan = { ...plan, scrapes: isDecided ? distinctScrapes(attempts) : [assumedScrape(plan, workload, view)] };
    return isDecided ? { backend, workload, attempts } : [];
  });
}

/**
 * Follows the monitors of a dcgm-exporter that is in the manifests, by its DaemonSet or else its Service. Returns the
 * assumptions that they settle.
 */
export function readDcgmScrape(view: ClusterView, isRead: boolean) {
  const owner = [...view.list('DaemonSet'), ...view.list('Service')].find(({ metadata }) =>
    metadata.name.includes('dcgm-exporter'),
  );
  if (!owner || !MONITOR_KINDS.some((kind) => view.list(kind).length > 0)) return undefined;
  const [field, namespace, template] = [fieldOf(owner) as Field, namespaceOf(owner), valueAt(owner.spec, 'template')];
  const labels = (valueAt(template, 'metadata', 'labels') ?? valueAt(owner.spec, 'selector')) as Labels;
  const metadata = { ...owner.metadata, labels };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: valueAt(template, 'spec') };
  const workload = { owner, name: owner.metadata.name, replicas: undefined, pod };
  const attempts = monitorAttempts([{ workload, namespace, paths: ['/metrics'] }], view).get(workload) ?? [];
  const [scrape] = distinctScrapes(attempts);
  const [first] = attempts;
  // A monitor may select its Service or its pods, of which the manifests have only one.
  const isInDoubt = !first && (template ? !view.holds('Service', namespace) : view.list('PodMonitor').length > 0);
  const cause = first
    ? `the ${first.monitor.kind} ${first.monitor.metadata.name} ${first.outcome}`
    : 'no monitor selects it';
  if (isRead && !scrape && !isInDoubt)
    field.warn('not-scraped', `Prometheus would not scrape ${titleOf(workload)}: ${cause}`, `as ${cause}`);
  if (!scrape) return undefined;
  if (isRead && scrape.metricRelabelings?.length) {
    const detail = `metricRelabelings${valueInSubject('', scrape.metricRelabelings)}`;
    field.warn('not-modelled', `a run does not relabel the metrics of ${titleOf(workload)}`, detail);
  }
  const dcgmInterval = Math.max(30_000, scrape.intervalMs ?? 0);
  return { dcgmPodLabel: scrape.honorLabels ? 'pod' : 'exported_pod', dcgmInterval } as const;
}

/** The objects that play a part in those scrapes. */
export const monitorsOf = (monitored: readonly Monitored[], view: ClusterView): KubeObject[] => [
  ...monitored.flatMap(({ attempts }) => attempts.map(({ monitor }) => monitor)),
  ...(monitored.length > 0 ? view.list('Prometheus') : []),
];

/** For each of a query's selectors, those of these metrics that it reads. */
const readOf = (query: string, names: readonly string[]) =>
  selectorsOf(parsePromql(query))
    .map((matchers) => names.filter((name) => admits(matchers, { __name__: name })))
    .filter(({ length }) => length > 0);

/** Whether a query asks only of DCGM, or of the frontend of this worker. An unknown name may be one that a monitor made. */
const isOfOthers = (query: string, plan: BackendPlan) =>
  readOf(query, podMetricsOf(plan)).length === 0 && (query.includes('DCGM_') || plan.serves !== undefined);

/** What keeps a reader from a workload's metrics, though it is scraped. */
function lossOf(plan: BackendPlan, isWeighed: boolean, queries: readonly string[]): string | undefined {
  const isLost = (name: string, spellings = [name]) =>
    !storedSeriesOf(plan, [name]).some(({ __name__ = '' }) => spellings.includes(__name__));
  const namesPod = ({ instance = '', pod, namespace }: Labels) =>
    addressOfInstance(instance) === undefined
      ? pod === SOME_POD.name && namespace === plan.namespace
      : addressOfInstance(instance) === SOME_POD.address && (pod ?? SOME_POD.name) === SOME_POD.name;
  const gauges = isWeighed ? podMetricsOf(plan).filter((name) => QUEUE_METRICS.includes(name)) : [];
  const lost = gauges.filter((name) => isLost(name, QUEUE_METRICS));
  if (lost.length > 0) return `drops or renames ${someOf(lost)}, which the analyzer reads`;
  if (gauges.length > 0 && !storedSeriesOf(plan, gauges).some(namesPod))
    return 'leaves no instance or pod by which the analyzer knows a pod';
  const hasChoice = (query: string) => /\bor\b/.test(query) && readOf(query, storedMetricsOf(plan)).length > 0;
  for (const names of queries.flatMap((query) => (hasChoice(query) ? [] : readOf(query, podMetricsOf(plan)))))
    if (names.every((name) => isLost(name))) return `drops or renames ${someOf(names)}, which an autoscaler reads`;
  return undefined;
}

/**
 * Warns of pods that Prometheus would not scrape for those who read them. `weighed` are the workloads that an analyzer
 * reads. Where the warning is accepted, they are scraped as if by a monitor that is not in the manifests.
 */
export function warnOfUnscraped(
  monitored: readonly Monitored[],
  all: readonly BackendPlan[],
  weighed: ReadonlySet<string>,
  view: ClusterView,
): void {
  // An autoscaler may read any part of its own Dynamo graph.
  const graphOf = ({ serves, graph, name, id }: BackendPlan) => serves?.frontend ?? (graph ? name : id);
  const queries = new Map<string, string[]>();
  for (const plan of all) for (const { query } of plan.autoscaler?.metrics ?? []) addTo(queries, graphOf(plan), query);
  for (const { backend, workload, attempts } of monitored) {
    const plan = backend.plan as BackendPlan;
    const field = fieldOf(workload?.owner) ?? backend.field;
    const asked = queries.get(graphOf(plan)) ?? [];
    const isScraped = scrapesOf(plan).length > 0;
    const loss = isScraped && lossOf(plan, weighed.has(plan.id), asked);
    if (isScraped && !loss) continue;
    const { monitor, outcome } = attempts.find((each) => typeof each.outcome !== 'string') ?? attempts[0] ?? {};
    const cause = monitor
      ? `the ${MONITOR_KINDS.includes(monitor.kind) ? '' : 'monitor of the '}${monitor.kind} ${monitor.metadata.name} ${loss || outcome}`
      : `no ServiceMonitor or PodMonitor that looks in the namespace ${plan.namespace} selects them`;
    const message = `Prometheus would not scrape ${loss ? 'all that is needed of ' : ''}the pods of ${workload ? titleOf(workload) : plan.name}: ${cause}`;
    const isRead = weighed.has(plan.id) || asked.some((query) => !isOfOthers(query, plan));
    const detail = monitor ? `as ${cause}` : `${workload ? '' : `${plan.name} `}has no monitor`;
    const isAccepted = field.origin.findings.isAccepted('not-scraped', field.subject(detail));
    if (isRead || isAccepted) field.warn('not-scraped', message, detail);
    else field.note('metrics-unseen', message);
    if (!isAccepted) continue;
    // The monitors then add only the names that they make.
    const own = { action: 'drop', sourceLabels: ['__name__'], regex: podMetricsOf(plan).join('|') } as const;
    const renamed = scrapesOf(plan)
      .filter(renames)
      .map((each) => ({ ...each, metricRelabelings: [...(each.metricRelabelings ?? []), own] }));
    backend.plan = { ...plan, scrapes: [assumedScrape(plan, workload, view), ...renamed] };
  }
}
