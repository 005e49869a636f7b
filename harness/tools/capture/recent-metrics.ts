import { GPU_METRICS } from '../../../analyzer/metrics/gpu-metrics.ts';
import { SERVER_METRICS } from '../../../analyzer/metrics/server-metrics.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { graphsOf } from '../../../platform/dynamo.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { backendRefsByRule } from '../../../platform/routes.ts';
import { memberOfPod } from '../../input/cluster/statuses.ts';
import { ClusterView } from '../../input/cluster/view.ts';
import type { PrometheusAccess } from './prometheus-access.ts';

/** A series as Prometheus's API gives it. */
export interface ApiSeries {
  readonly metric: Labels;
  readonly values: readonly unknown[];
}

/** Beside the analyzer's own, those that tell the load. */
const LOAD_METRICS = [
  '(prompt|generation)_tokens_total',
  'request_(success|finish)_total',
  'request_(prompt|generation)_tokens_(sum|count|bucket)',
  'e2e_request_latency_seconds_count',
  '(gpu_)?prefix_cache_(hits|queries)_total',
  'spec_decode_num_(accepted|draft)_tokens_total',
].map((pattern) => `(vllm[:_]|sglang[:_])?${pattern}`);
const METRICS = [...SERVER_METRICS, ...GPU_METRICS, ...LOAD_METRICS].join('|');

/** Up to this span every sample is taken. A longer one is thinned to `THINNED_POINTS`. */
const MAX_WHOLE_SPAN_MS = 3_600_000;
const THINNED_POINTS = 360;
/** Keeps a URL under the 8 KiB that proxies allow. */
const PODS_PER_QUERY = 40;

/** The series of the pods that are behind a route now, ready or not. */
export async function recentMetrics(
  get: PrometheusAccess,
  objects: readonly KubeObject[],
  { spanMs, nowMs }: { spanMs: number; nowMs: number },
): Promise<ApiSeries[]> {
  const endpoints = endpointsOf(objects);
  const namespaces = new Set(endpoints.map(({ namespace }) => namespace));
  const found = new Map<string, ApiSeries>();
  for (let first = 0; first < endpoints.length; first += PODS_PER_QUERY) {
    for (const matcher of matchersOf(endpoints.slice(first, first + PODS_PER_QUERY))) {
      for (const series of seriesIn(await get(pathOf(`{__name__=~"${METRICS}",${matcher}}`, spanMs, nowMs)))) {
        // A pod elsewhere may have the same name, or have had the address.
        const namespace = series.metric.exported_namespace ?? series.metric.namespace;
        if (namespace === undefined || namespaces.has(namespace)) found.set(JSON.stringify(series.metric), series);
      }
    }
  }
  return [...found.values()];
}

/** The pods behind the routes, and the workers behind those that are frontends. */
function endpointsOf(objects: readonly KubeObject[]) {
  const view = new ClusterView({ objects: objects.map((object) => ({ object, place: { file: 'the cluster' } })) });
  const graphs = graphsOf(view.list('Pod'));
  const endpoints = view.routes
    .flatMap((route) => backendRefsByRule(route).flat())
    .flatMap(({ namespace, name }) =>
      (view.membersOf(namespace, name)?.members ?? []).flatMap((member) => {
        const { decode = [], prefill = [] } = graphs.get(`${namespace}/${member.pod}`) ?? {};
        return [member, ...[...decode, ...prefill].flatMap(memberOfPod)].map(({ address, pod }) => ({
          namespace,
          address,
          pod,
        }));
      }),
    );
  return [...new Map(endpoints.map((endpoint) => [JSON.stringify(endpoint), endpoint])).values()];
}

/** A server's series name its pod or only its address, and a GPU's name the pod in either of two labels. */
function matchersOf(endpoints: ReturnType<typeof endpointsOf>): string[] {
  const anyOf = (texts: readonly (string | undefined)[]) =>
    texts.flatMap((text) => text?.replace(/[^\w:-]/g, '\\$&') ?? []).join('|');
  const pods = anyOf(endpoints.map(({ pod }) => pod));
  const instances = `\\[?(${anyOf(endpoints.map(({ address }) => address))})\\]?(:\\d+)?`;
  const byPod = pods === '' ? [] : ['pod', 'exported_pod'].map((label) => `${label}=~${JSON.stringify(pods)}`);
  return [`instance=~${JSON.stringify(instances)}`, ...byPod];
}

function pathOf(selector: string, spanMs: number, nowMs: number): string {
  const seconds = (timeMs: number) => String(Math.ceil(timeMs / 1000));
  if (spanMs <= MAX_WHOLE_SPAN_MS) {
    return `/api/v1/query?${new URLSearchParams({ query: `${selector}[${seconds(spanMs)}s]` })}`;
  }
  const range = { start: seconds(nowMs - spanMs), end: seconds(nowMs), step: seconds(spanMs / THINNED_POINTS) };
  return `/api/v1/query_range?${new URLSearchParams({ query: selector, ...range })}`;
}

function seriesIn(body: string): ApiSeries[] {
  const answer: unknown = body.trimStart().startsWith('{') ? JSON.parse(body) : undefined;
  if (textAt(answer, 'data', 'resultType') !== 'matrix') {
    throw new Error(textAt(answer, 'error') ?? 'the answer is not the result of a Prometheus query');
  }
  return listAt(answer, 'data', 'result').map((series) => ({
    metric: (valueAt(series, 'metric') ?? {}) as Labels,
    values: listAt(series, 'values'),
  }));
}
