import { CAPACITY_ANNOTATION, readCapacityReduction } from '../../../platform/annotations/capacity.ts';
import { readWeights, WEIGHTS_ANNOTATION, type WeightsReading } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { type CapacityLimit, type Finding, finding, type RouteVersion } from '../../../reports/inspect/result.ts';
import type { DumpedObject, DumpPlace } from '../../input/cluster/versions.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';
import { timeInPath } from '../../input/metrics/attribute-series.ts';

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

const timeOf = (text: string | undefined) => Date.parse(text ?? '') || undefined;

/** When a version of a route was seen: by `capture`'s own word, or else by its file's name. */
export function seenAtMs({ object, place, capturedAtMs }: DumpedObject): number | undefined {
  return timeOf(object.metadata.annotations?.[OBSERVED_AT]) ?? capturedAtMs ?? timeInPath(place.file, undefined);
}

/** When its weights were written, as the API server records it for their writer. Otherwise when it was seen. */
function writtenAtMs(version: DumpedObject): number | undefined {
  const writer = listAt(version.object, 'metadata', 'managedFields').findLast((entry) =>
    valueAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations', `f:${WEIGHTS_ANNOTATION}`),
  );
  return (
    timeOf(version.object.metadata.annotations?.[OBSERVED_AT]) ?? timeOf(textAt(writer, 'time')) ?? seenAtMs(version)
  );
}

export function versionsOfWeights(versions: readonly DumpedObject[]): RouteVersion[] {
  const history = new Map<string, RouteVersion>();
  for (const [index, version] of versions.entries()) {
    const { object, place } = version;
    const { text, entries } = weightsOf(annotationOf(object, WEIGHTS_ANNOTATION));
    const { resourceVersion } = object.metadata;
    // The same version in two files is one moment.
    const key = resourceVersion === undefined ? `#${index}` : `${resourceVersion} ${text}`;
    const atMs = writtenAtMs(version);
    history.set(key, {
      time: history.get(key)?.time ?? (atMs === undefined ? undefined : new Date(atMs).toISOString()),
      source: sourceOf(place),
      resourceVersion: resourceVersion === undefined ? null : String(resourceVersion),
      annotation: text,
      weights: entries.map(({ key, address, weight }) => ({ key, address, weight })),
      capacityReduction: capacityOf(object).limit,
    });
  }
  return [...history.values()];
}
