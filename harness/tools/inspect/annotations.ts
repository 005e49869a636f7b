import { CAPACITY_ANNOTATION, readCapacityReduction } from '../../../platform/annotations/capacity.ts';
import { readWeights, type WeightsReading } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { valueAt } from '../../../platform/json.ts';
import { type CapacityLimit, type Finding, finding } from '../../../reports/inspect/result.ts';
import type { DumpPlace } from '../../input/cluster/versions.ts';

export type Entry = WeightsReading['entries'][number];

export interface Weights extends WeightsReading {
  readonly text: string | null;
  readonly byKey: ReadonlyMap<string, readonly Entry[]>;
  readonly byAddress: ReadonlyMap<string, readonly Entry[]>;
}

export const sourceOf = ({ file, line }: DumpPlace) => (line === undefined ? file : `${file}:${line}`);

/** YAML that was typed by hand may hold the JSON unquoted, and so parsed. */
export function annotationOf(object: KubeObject, name: string): string | null {
  const value = valueAt(object, 'metadata', 'annotations', name);
  return value === undefined ? null : typeof value === 'string' ? value : JSON.stringify(value);
}

export function weightsOf(text: string | null): Weights {
  const { entries, problems } = readWeights(text ?? '{}');
  const byKey = groupBy(entries, ({ key }) => key);
  return { text, entries, problems, byKey, byAddress: groupBy(entries, ({ address }) => address) };
}

export function problemFindings({ problems }: Weights): Finding[] {
  return problems.map(({ code, message }) =>
    finding(code, code === 'bad-weight' ? message : `the weights annotation cannot be read: ${message}`),
  );
}

export function capacityOf(route: KubeObject): { limit: CapacityLimit | null; findings: Finding[] } {
  const text = annotationOf(route, CAPACITY_ANNOTATION);
  if (text === null) return { limit: null, findings: [] };
  const limit = readCapacityReduction(text);
  if (!limit) {
    const message = `${CAPACITY_ANNOTATION} needs a percent and a connectionLimit, and holds ${text}`;
    return { limit: null, findings: [finding('bad-annotation', message)] };
  }
  const message =
    `Weighbridge's analyzer asks for ${limit.percent}% less capacity, a limit of ${limit.connectionLimit} ` +
    'connections; a real TMM ignores this';
  return { limit, findings: limit.percent > 0 ? [finding('capacity-reduced', message)] : [] };
}
