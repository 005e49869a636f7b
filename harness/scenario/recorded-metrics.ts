import * as z from 'zod';
import { valueAt } from '../../platform/json.ts';
import { InputError } from '../../platform/problems.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';
import { readTextFile } from '../../platform/text-file.ts';
import { describePath, type Field } from './input/field.ts';
import { otherVersion } from './input/wording.ts';

export const RECORDED_METRICS_VERSION = 1;
const RECORDED_METRICS_BYTES = 64 * 2 ** 20;
/** The most that a recording spans. */
export const RECORDED_SPAN_MS = 3_600_000;

/** Above the two million points that `reproduce` writes at most. Each costs far more in memory than in the file. */
const MOST_LISTS_AND_MAPS = 3_000_000;

const amount = z.number().min(0).nullable();
const points = z
  .array(z.tuple([z.int().min(0).max(RECORDED_SPAN_MS), z.number()]))
  .min(1)
  .refine((all) => all.every(([atMs], index) => atMs > (all[index - 1]?.[0] ?? -1)), 'times must rise');

const RECORDED_METRICS = z.strictObject({
  version: z.literal(RECORDED_METRICS_VERSION, { error: ({ input }) => otherVersion(RECORDED_METRICS_VERSION, input) }),
  /** With `snapshot`, the points are one reading of each pod, held steady. */
  basis: z.enum(['history', 'snapshot']),
  rules: z.array(
    z.strictObject({
      route: z.strictObject({ kind: z.enum(ROUTE_KINDS), namespace: z.string(), name: z.string() }),
      rule: z.int().min(0),
      /** `name` is what the cluster called the pod. */
      members: z.array(z.strictObject({ pod: z.string(), name: z.string(), weight: amount, percent: amount })),
    }),
  ),
  series: z.array(
    z.strictObject({ pod: z.string(), metric: z.string().min(1), labels: z.record(z.string(), z.string()), points }),
  ),
});

/** What `weighbridge reproduce` writes beside a scenario, and `recordedMetrics` names. */
export type RecordedMetrics = z.output<typeof RECORDED_METRICS>;

function parseJson(file: string): unknown {
  const text = readTextFile(file, RECORDED_METRICS_BYTES);
  const opening = /[[{]/g;
  for (let count = 1; opening.test(text); count++) {
    if (count <= MOST_LISTS_AND_MAPS) continue;
    throw new InputError([{ file, message: `has more than the limit of ${MOST_LISTS_AND_MAPS} lists and maps` }]);
  }
  try {
    return JSON.parse(text);
  } catch {
    throw new InputError([
      { file, message: 'is not JSON, or is cut short; write it again with weighbridge reproduce' },
    ]);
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
    throw new InputError([{ file, message: path.length > 0 ? `${describePath(path)}: ${cause}` : cause }]);
  });
}

/** JSON with a line for each rule and series. */
export function recordedMetricsText({ version, basis, rules, series }: RecordedMetrics): string {
  const list = (items: readonly unknown[]) => `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
  return `{"version":${version},"basis":"${basis}","rules":${list(rules)},"series":${list(series)}}\n`;
}
