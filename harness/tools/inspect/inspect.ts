import { isIntelligentLbOff } from '../../../analyzer/controller/claims.ts';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { objectId } from '../../../platform/cluster.ts';
import { someOf } from '../../../platform/wording.ts';
import {
  type Finding,
  finding,
  type Gap,
  type InspectedRoute,
  type InspectResult,
  SEVERITIES,
} from '../../../reports/inspect/result.ts';
import { ClusterView } from '../../input/cluster/view.ts';
import type { Dump } from '../../input/dump/dump.ts';
import { claimsOf, deletionFindings, inspectAnalyzer, unseenFindings } from './analyzers.ts';
import { historyFindings } from './history-findings.ts';
import { inspectBare, inspectRoute } from './inspect-route.ts';
import { PodLoads } from './overload.ts';
import { podFindings } from './pod-findings.ts';
import { kubectlGet } from './wording.ts';

/** Besides routes, the kinds whose deletion affects weights. */
const DELETABLE_KINDS = [ANALYZER_KIND, 'CNEInstance'];

const bySeverity = <Item extends Finding>(findings: readonly Item[]) =>
  SEVERITIES.flatMap((wanted) => findings.filter(({ severity }) => severity === wanted));

const about = ({ kind, metadata }: KubeObject, findings: readonly Finding[]) => {
  const subject = `${kind} ${metadata.namespace === undefined ? '' : `${metadata.namespace}/`}${metadata.name}`;
  return findings.map((each) => ({ ...each, subject }));
};

function kindGaps(view: ClusterView, routes: readonly InspectedRoute[]): Gap[] {
  const hasAnalyzers = view.list(ANALYZER_KIND).length > 0;
  const hasWeights = routes.some(({ kind, annotation }) => kind !== null && annotation !== null);
  const gaps: Gap[] = [];
  if (hasWeights && !hasAnalyzers && !view.holds(ANALYZER_KIND)) {
    const message = 'whether an analyzer keeps the weights up to date, or they were left behind';
    gaps.push({ message, command: kubectlGet('f5-big-analyzers') });
  }
  if ((hasWeights || hasAnalyzers) && view.list('CNEInstance').length === 0 && !view.holds('CNEInstance')) {
    gaps.push({ message: 'whether intelligentLB is on', command: kubectlGet('cneinstances') });
  }
  return gaps;
}

/** Explains the weights in a dump. It contacts nothing, and says so where the dump cannot settle a question. */
export function inspect(dump: Dump): InspectResult {
  const view = new ClusterView(dump);
  const claims = claimsOf(view);
  const claimantsOf = (route: KubeObject) => claims.get(objectId(route)) ?? [];
  const weighed = [
    ...view.routes.map((route) => inspectRoute(route, claimantsOf(route), view)),
    ...dump.bareAnnotations.map((bare) => [inspectBare(bare, view)]),
  ];
  const loads = new PodLoads(dump.series, weighed.flat());
  const rulesByRoute = weighed.map((rules) =>
    rules.map((rule) => {
      const ofPods = podFindings(rule, view, loads);
      const explained = new Set(ofPods.flatMap(({ pods = [] }) => pods));
      const ofLoad = loads.findingsOn(rule, explained);
      const findings = [...rule.findings, ...ofPods, ...ofLoad, ...unseenFindings(rule, view)];
      return { ...rule, findings: bySeverity([...findings, ...historyFindings({ ...rule, findings }, view, loads)]) };
    }),
  );
  const routes = rulesByRoute.flat();

  const analyzers = view.list(ANALYZER_KIND).map((analyzer) => ({ analyzer, ...inspectAnalyzer(analyzer, view) }));
  const switchedOff = isIntelligentLbOff(view) ? view.list('CNEInstance') : [];
  const noAnalyzer = finding('intelligent-lb-off', 'spec.intelligentLB is not enabled, so no analyzer runs');
  const findings = bySeverity([
    ...analyzers.flatMap((each) => about(each.analyzer, each.findings)),
    ...switchedOff.flatMap((instance) => about(instance, [noAnalyzer])),
    ...DELETABLE_KINDS.flatMap((kind) => view.list(kind)).flatMap((object) => about(object, deletionFindings(object))),
  ]);

  const counts = { error: 0, warning: 0, info: 0 };
  for (const { severity } of findings) counts[severity]++;
  for (const rules of rulesByRoute) {
    const distinct = new Map(rules.flatMap((rule) => rule.findings).map((each) => [each.message, each]));
    for (const { severity } of distinct.values()) counts[severity]++;
  }
  return {
    version: 1,
    routes,
    findings,
    counts,
    gaps: [...analyzers.flatMap(({ gaps }) => gaps), ...kindGaps(view, routes)],
    passedOver: [...dump.passedOver].map(([kind, count]) => ({ kind, count })).sort((a, b) => b.count - a.count),
    notes: [...dump.notes, ...loads.notes],
  };
}

/** Why the dump gives no verdict, if it does not: with nothing to judge, "no errors" would be no evidence. */
export function whyNoVerdict({ routes, findings, counts, passedOver, gaps }: InspectResult): string | undefined {
  const hasSplit = routes.some(({ backends, unplaced }) => backends.length + unplaced.length > 0);
  if (hasSplit || counts.error + findings.length > 0) return undefined;
  const others = passedOver.map(({ kind, count }) => `${count} ${kind}`);
  const lack = 'holds no HTTPRoute or L4Route that names a Service, and no weights';
  const command = gaps[0]?.command ?? kubectlGet('httproutes,endpointslices');
  return `${lack}${others.length > 0 ? ` (ignored: ${someOf(others)})` : ''}; try ${command}`;
}
