import type * as z from 'zod';
import { valueAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { RECORDED_METRICS, type RecordedMetrics } from '../../model/recorded-metrics.ts';
import { describePath, type Field } from '../document/field.ts';

const RECORDED_METRICS_BYTES = 64 * 2 ** 20;

/** Above the two million points that `reproduce` writes at most. Each costs far more in memory than in the file. */
const MAX_LISTS_AND_MAPS = 3_000_000;

function parseJson(file: string): unknown {
  const text = readTextFile(file, RECORDED_METRICS_BYTES);
  const opening = /[[{]/g;
  for (let count = 1; opening.test(text); count++) {
    if (count <= MAX_LISTS_AND_MAPS) continue;
    throw refusal(file, `has more than the limit of ${MAX_LISTS_AND_MAPS} lists and maps`);
  }
  try {
    return JSON.parse(text);
  } catch {
    throw refusal(file, 'is not JSON, or is cut short; write it again with weighbridge reproduce');
  }
}

export function readRecordedMetrics(field: Field): RecordedMetrics | undefined {
  if (field.text === undefined) return undefined;
  return field.readFile((file) => {
    const value = parseJson(file);
    const { data, error } = RECORDED_METRICS.safeParse(value);
    if (data) return data;
    const [{ path, message }] = error.issues as [z.core.$ZodIssue];
    const cause = valueAt(value, ...path) === undefined ? 'is required' : message;
    throw refusal(file, path.length > 0 ? `${describePath(path)}: ${cause}` : cause);
  });
}

/** JSON with a line for each rule and series. */
export function recordedMetricsText({ version, basis, rules, series, fidelity }: RecordedMetrics): string {
  const list = (items: readonly unknown[]) => `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
  const last = fidelity ? `,\n"fidelity":${JSON.stringify(fidelity)}` : '';
  return `{"version":${version},"basis":"${basis}","rules":${list(rules)},"series":${list(series)}${last}}\n`;
}
