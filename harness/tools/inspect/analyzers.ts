import { ANALYZER_API_VERSION, ANALYZER_KIND, analyzerSpec, type MetricsSource } from '../../../analyzer/spec.ts';
import { isReadBy } from '../../../mocks/exporters/servers/flavours.ts';
import { groupOf, type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { addTo } from '../../../platform/grouping.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { isRouteKind, type RouteRef, routeId } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import { type Finding, finding, type Gap, type InspectedRoute } from '../../../reports/inspect/result.ts';
import { factsOf, type PodFacts } from '../../input/cluster/pod-facts.ts';
import { complaintsOf } from '../../input/cluster/statuses.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { kubectlGet, quoted, ROUTE_RESOURCES } from './wording.ts';

/** Read leniently, so that one mistake in a spec does not hide the others. */
function applicationsOf(analyzer: KubeObject): (RouteRef & { group: string | undefined })[] {
  return listAt(analyzer, 'spec', 'applications').flatMap((application) => {
    const [kind, name, group] = ['kind', 'name', 'group'].map((field) => textAt(application, field));
    if (kind === undefined || name === undefined || !isRouteKind(kind)) return [];
    return [{ kind, name, group, namespace: textAt(application, 'namespace') ?? namespaceOf(analyzer) }];
  });
}

/** The analyzers that name each route, by its `routeId`. */
export function claimsOf(view: ClusterView): Map<string, string[]> {
  const claims = new Map<string, string[]>();
  for (const analyzer of view.list(ANALYZER_KIND)) {
    for (const id of new Set(applicationsOf(analyzer).map(routeId))) addTo(claims, id, qualifiedName(analyzer));
  }
  return claims;
}

export function claimFindings(claimants: readonly string[], hasWeights: boolean, view: ClusterView): Finding[] {
  const findings: Finding[] = [];
  if (claimants.length > 1) {
    findings.push(finding('claimed-twice', `the analyzers ${someOf(claimants)} each claim this route`));
  }
  if (!hasWeights) {
    const despite = claimants.length > 0 ? `, although ${someOf(claimants)} should write one` : '';
    findings.push(finding('no-annotation', `there is no weights annotation${despite}; the declared weights hold`));
  } else if (claimants.length === 0 && (view.list(ANALYZER_KIND).length > 0 || view.holds(ANALYZER_KIND))) {
    const message = 'no analyzer in the dump names this route, so nothing there keeps its weights up to date';
    findings.push(finding('weights-left-behind', message));
  }
  return findings;
}

export function deletionFindings(object: KubeObject): Finding[] {
  const { deletionTimestamp } = object.metadata;
  const finalizers = listAt(object, 'metadata', 'finalizers').map(String);
  if (!deletionTimestamp || finalizers.length === 0) return [];
  const message = `its deletion, asked for at ${deletionTimestamp}, still waits for the finalizer ${someOf(finalizers)}`;
  return [finding('stuck-deletion', `${message}; see that the controller which removes it is running`)];
}

/** F5's CRD is not public, so a field that its docs do not list may yet be valid. */
function specFindings(analyzer: KubeObject): Finding[] {
  return (analyzerSpec.safeParse(analyzer.spec).error?.issues ?? []).map((issue) => {
    const field = ['spec', ...issue.path].join('.');
    if (issue.code === 'unrecognized_keys') {
      return finding('unknown-field', `${field} has ${someOf(issue.keys.map(quoted))}, which F5 does not document`);
    }
    const isAbsent = issue.code === 'invalid_type' && valueAt(analyzer.spec, ...issue.path) === undefined;
    return finding('invalid-analyzer', `${field}: ${isAbsent ? 'is required' : issue.message}`);
  });
}

function readinessFindings(analyzer: KubeObject): Finding[] {
  const faults = complaintsOf(analyzer).map(({ text }) => `its status says ${text}`);
  const { generation = 0 } = analyzer.metadata;
  const observed = Number(valueAt(analyzer, 'status', 'observedGeneration'));
  if (observed < generation)
    faults.push(`its spec is at generation ${generation}, but its status at ${observed}; is its controller running?`);
  return faults.map((fault) => finding('analyzer-not-ready', fault));
}

/** Why a source gets nothing from a pod, where its spec shows that. */
function whyUnseen(
  source: MetricsSource,
  { server, otherServer, gpus, isDynamoFrontend }: PodFacts,
): string | undefined {
  if (isDynamoFrontend) return "are Dynamo frontends, which only Weighbridge's analyzer follows to their workers";
  if (source === 'DCGM') return gpus === 0 ? 'ask for no GPU' : undefined;
  if (server === undefined) return otherServer && `run ${otherServer}`;
  return isReadBy(source, server) ? undefined : `run ${server}`;
}

/** The backends of a rule whose pods serve nothing that the route's built-in analyzers read. */
export function unseenFindings({ analyzers, backends }: InspectedRoute, view: ClusterView): Finding[] {
  return analyzers.flatMap((analyzer) => {
    const [home = '', name = ''] = analyzer.split('/');
    const { script } = analyzerSpec.safeParse(view.get(ANALYZER_KIND, home, name)?.spec).data ?? {};
    const sources = script?.type === 'builtin' ? (script.builtin?.metricsSources ?? []) : [];
    return backends.flatMap(({ name, namespace, declaredWeight }) => {
      if (namespace === null || declaredWeight === 0) return [];
      const pods = view.podsBehind(namespace, name).map((pod) => factsOf(pod, view));
      return sources.flatMap((source) => {
        const causes = pods.flatMap((facts) => whyUnseen(source, facts) ?? []);
        const which = `${causes.length < pods.length ? `${causes.length} of ` : ''}the pods of ${name}`;
        const message = `analyzer ${analyzer} gets no ${source} metrics from ${which}, which ${someOf([...new Set(causes)])}`;
        return causes.length > 0 ? finding('metrics-unseen', message) : [];
      });
    });
  });
}

export function inspectAnalyzer(analyzer: KubeObject, view: ClusterView): { findings: Finding[]; gaps: Gap[] } {
  const findings = [...specFindings(analyzer), ...readinessFindings(analyzer)];
  if (!ANALYZER_API_VERSION.startsWith(`${groupOf(analyzer)}/`)) {
    findings.push(finding('invalid-analyzer', `apiVersion is ${analyzer.apiVersion}, not ${ANALYZER_API_VERSION}`));
  }
  const gaps: Gap[] = [];
  const wanted = (what: string, command: string) =>
    gaps.push({ message: `whether ${what}, which analyzer ${qualifiedName(analyzer)} names, exists`, command });

  for (const application of applicationsOf(analyzer)) {
    const { kind, namespace, name, group } = application;
    const route = view.get(kind, namespace, name);
    const names = `it names ${routeId(application)}`;
    if (route && group !== undefined && groupOf(route) !== '' && groupOf(route) !== group) {
      findings.push(
        finding('missing-route', `${names} in the group ${quoted(group)}, but that is in ${groupOf(route)}`),
      );
    } else if (!route && view.holds(kind, namespace)) {
      findings.push(finding('missing-route', `${names}, which is not among the dump's ${kind}s of that namespace`));
    } else if (!route) wanted(routeId(application), kubectlGet(`${ROUTE_RESOURCES[kind]}/${name}`, namespace));
  }

  const script = valueAt(analyzer, 'spec', 'script');
  const [name, key] = ['name', 'key'].map((field) => textAt(script, 'custom', 'configMapRef', field));
  if (textAt(script, 'type') === 'custom' && name !== undefined) {
    const namespace = namespaceOf(analyzer);
    const configMap = view.get('ConfigMap', namespace, name);
    const what = `ConfigMap ${namespace}/${name}`;
    if (!configMap && view.holds('ConfigMap', namespace)) {
      const message = `it names ${what}, which is not among the dump's ConfigMaps of that namespace`;
      findings.push(finding('missing-configmap', message));
    } else if (!configMap) wanted(what, kubectlGet(`configmaps/${name}`, namespace));
    else if (key !== undefined && valueAt(configMap, 'data', key) === undefined) {
      findings.push(finding('missing-configmap', `it names the script ${quoted(key)}, which ${what} does not hold`));
    }
  }
  return { findings, gaps };
}
