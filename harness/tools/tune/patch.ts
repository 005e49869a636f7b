import type { JsonObject } from '../../../platform/json.ts';
import { quoteForShell } from '../../../reports/text/printable.ts';
import type { CandidateSettings } from '../../../reports/tune/result.ts';

export interface AnalyzerName {
  readonly name: string;
  readonly namespace: string;
}

/** Built from F5's documented fields alone. Our `assumptions` have no way in. */
export function patchOf({ reduction, schedule, metricsSources, parameters }: CandidateSettings): JsonObject {
  const dynamicCapacityReduction =
    reduction === 'off' ? { enabled: false } : { enabled: true, aggressiveness: reduction };
  const builtin = metricsSources && { builtin: { metricsSources } };
  const custom = parameters && { custom: { parameters } };
  return { spec: { schedule, script: { ...builtin, ...custom, dynamicCapacityReduction } } };
}

export function kubectlPatch({ name, namespace }: AnalyzerName, patch: JsonObject): string {
  return ['kubectl', 'patch', 'f5-big-analyzers', name, '-n', namespace, '--type', 'merge', '-p', JSON.stringify(patch)]
    .map(quoteForShell)
    .join(' ');
}
