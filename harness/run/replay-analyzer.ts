import { ANALYZER_API_VERSION, ANALYZER_KIND, analyzerSpec, scheduleMsOf } from '../../analyzer/spec.ts';
import { groupOf, type KubeObject } from '../../platform/cluster.ts';
import { clamp } from '../../platform/numbers.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import type { Scenario } from '../model/scenario.ts';

const MIN_SCHEDULE_SECONDS = 10;

/** The scenario's analyzer for one route, changed only where a replay could not use it. `notes` says where. */
export function replayAnalyzer(
  scenario: Scenario,
  ref: RouteRef,
  route: KubeObject,
  metrics: string[],
  spanMs: number,
) {
  const own = scenario.objects
    .flatMap(({ kind, spec }) => (kind === ANALYZER_KIND ? (analyzerSpec.safeParse(spec).data ?? []) : []))
    .find(({ applications }) => applications.some((application) => routeId(application) === routeId(ref)));
  const notes: string[] = [];

  let builtin = own?.script.type === 'builtin' ? own.script.builtin : undefined;
  if (!builtin) {
    const servers = metrics.filter((metric) => metric.endsWith('num_requests_running'));
    const server = servers.every((metric) => metric.startsWith('vllm:')) ? 'vLLM' : 'NIM';
    const hasGpus = metrics.some((metric) => metric.startsWith('DCGM_'));
    builtin = { name: 'LLMLoadMonitor', metricsSources: servers.length > 0 || !hasGpus ? [server] : [] };
    if (hasGpus) builtin.metricsSources.push('DCGM');
    const why = own ? 'A replay runs no custom script' : 'The scenario has no analyzer for this route';
    notes.push(`${why}, so the built-in formula read ${builtin.metricsSources.join(' and ')}.`);
  }

  const ownSeconds = own ? scheduleMsOf(own) / 1000 : MIN_SCHEDULE_SECONDS;
  const seconds = clamp(Math.floor(spanMs / 1000), MIN_SCHEDULE_SECONDS, ownSeconds);
  if (seconds < ownSeconds) notes.push(`The schedule of ${own?.schedule} outlasts the metrics, so it was ${seconds}s.`);

  const resource: KubeObject = {
    apiVersion: ANALYZER_API_VERSION,
    kind: ANALYZER_KIND,
    metadata: { name: 'replay', namespace: ref.namespace },
    spec: {
      applications: [{ ...ref, group: groupOf(route) }],
      schedule: `${seconds}s`,
      dataSources: [{ name: 'recorded', endpoint: 'http://recorded.invalid' }],
      script: { type: 'builtin', builtin },
    },
  };
  return { resource, scheduleMs: seconds * 1000, notes };
}
