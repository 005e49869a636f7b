import { ANALYZER_API_VERSION, ANALYZER_KIND, analyzerSpec, scheduleMsOf } from '../../analyzer/spec.ts';
import { groupOf, type KubeObject, namespaceOf } from '../../platform/cluster.ts';
import { valueAt } from '../../platform/json.ts';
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
  const ownIn = (objects: readonly KubeObject[]) =>
    objects
      .flatMap((object) =>
        object.kind === ANALYZER_KIND ? { object, spec: analyzerSpec.safeParse(object.spec).data } : [],
      )
      .find(({ spec }) => spec?.applications.some((application) => routeId(application) === routeId(ref)));
  const { objects } = scenario.unpinned ?? scenario;
  const { object, spec: own } = ownIn(objects) ?? {};
  const custom = own?.script.type === 'custom' ? own.script.custom : undefined;
  const notes: string[] = [];

  let builtin = own?.script.type === 'builtin' ? own.script.builtin : undefined;
  if (!builtin && !custom) {
    const servers = metrics.filter((metric) => metric.endsWith('num_requests_running'));
    const server = servers.every((metric) => metric.startsWith('vllm:')) ? 'vLLM' : 'NIM';
    const hasGpus = metrics.some((metric) => metric.startsWith('DCGM_'));
    builtin = { name: 'LLMLoadMonitor', metricsSources: servers.length > 0 || !hasGpus ? [server] : [] };
    if (hasGpus) builtin.metricsSources.push('DCGM');
    notes.push(
      `The scenario has no analyzer for this route, so the built-in formula read ${builtin.metricsSources.join(' and ')}.`,
    );
  }

  const ownSeconds = own ? scheduleMsOf(own) / 1000 : MIN_SCHEDULE_SECONDS;
  const seconds = clamp(Math.floor(spanMs / 1000), MIN_SCHEDULE_SECONDS, ownSeconds);
  if (seconds < ownSeconds)
    notes.push(`The schedule of ${own?.schedule} is too long for the recorded metrics, so ${seconds}s was used.`);

  const resource: KubeObject = {
    apiVersion: ANALYZER_API_VERSION,
    kind: ANALYZER_KIND,
    metadata: {
      name: 'replay',
      namespace: object ? namespaceOf(object) : ref.namespace,
      annotations: route.metadata.annotations,
    },
    spec: {
      applications: [{ ...ref, group: groupOf(route) }],
      schedule: `${seconds}s`,
      dataSources: custom
        ? valueAt(object, 'spec', 'dataSources')
        : [{ name: 'recorded', endpoint: 'http://recorded.invalid' }],
      script: custom ? { type: 'custom', custom } : { type: 'builtin', builtin },
    },
  };
  if (custom) notes.push(`The script ${custom.configMapRef.key} gave the replayed weights.`);
  return {
    resource,
    configMaps: custom && objects.filter(({ kind }) => kind === 'ConfigMap'),
    scheduleMs: seconds * 1000,
    notes,
  };
}
