import { csvRow } from '../text/csv.ts';
import type { TimelineEntry } from './result.ts';

const FIELDS = ['atSeconds', 'namespace', 'route', 'rule', 'capacityReduction'] as const;

/** A row for each entry and a column for each pod, which is the shape that a spreadsheet charts. */
export function* timelineCsv(timeline: readonly TimelineEntry[]): Generator<string> {
  const seen = new Set<string>();
  for (const { weights } of timeline) for (const pod in weights) seen.add(pod);
  const pods = [...seen];
  yield csvRow([...FIELDS, ...pods, 'annotation']);
  for (const entry of timeline) {
    yield csvRow([...FIELDS.map((field) => entry[field]), ...pods.map((pod) => entry.weights[pod]), entry.annotation]);
  }
}
