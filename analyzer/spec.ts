import * as z from 'zod';
import type { KubeObject } from '../platform/cluster.ts';
import { parseDuration } from '../platform/duration.ts';
import { labelName, objectName } from '../platform/fields.ts';
import { textAt } from '../platform/json.ts';
import { ROUTE_GROUPS, ROUTE_KINDS } from '../platform/routes.ts';

export const ANALYZER_API_VERSION = 'k8s.f5net.com/v1alpha1';
export const ANALYZER_KIND = 'F5BigAnalyzer';

export const METRICS_SOURCES = ['NIM', 'vLLM', 'DCGM'] as const;
export type MetricsSource = (typeof METRICS_SOURCES)[number];

export const AGGRESSIVENESS = ['low', 'medium', 'high'] as const;
export type Aggressiveness = (typeof AGGRESSIVENESS)[number];

const SCHEDULE_PATTERN = /^\d+[smhd]$/;
const SHORTEST_SCHEDULE_MS = 10_000;

function uniqueBy<Item>(identify: (item: Item) => string, field: readonly string[] = []) {
  return (items: Item[], context: z.RefinementCtx) => {
    const names = items.map(identify);
    names.forEach((name, index) => {
      if (names.indexOf(name) === index) return;
      context.addIssue({ code: 'custom', path: [index, ...field], message: `"${name}" is listed twice` });
    });
  };
}

const application = z
  .strictObject({ kind: z.enum(ROUTE_KINDS), group: z.string(), name: objectName, namespace: labelName })
  .superRefine(({ kind, group }, context) => {
    const groups: readonly string[] = ROUTE_GROUPS[kind];
    if (groups.includes(group)) return;
    const message = `${kind} goes with the group ${groups.join(' or ')}, not "${group}"`;
    context.addIssue({ code: 'custom', path: ['group'], message });
  });

const connection = {
  type: z.string().optional(),
  endpoint: z.string().optional(),
  username: z.string().optional(),
  password: z.string().optional(),
};

// F5's docs can be read as putting these fields on the entry, or in an `auth` object.
const dataSource = z
  .strictObject({ name: z.string().min(1), ...connection, auth: z.strictObject(connection).optional() })
  .refine(({ endpoint, auth }) => Boolean(endpoint ?? auth?.endpoint), { path: ['endpoint'], error: 'is required' });

const builtin = z.strictObject({
  name: z.enum(['LLMLoadMonitor']),
  metricsSources: z
    .array(z.enum(METRICS_SOURCES))
    .min(1)
    .superRefine(uniqueBy((source) => source))
    .refine(
      (sources) => !(sources.includes('NIM') && sources.includes('vLLM')),
      'NIM and vLLM cannot be combined; use one of NIM, vLLM, DCGM, NIM + DCGM or vLLM + DCGM',
    )
    .default(['NIM']),
});

const custom = z.strictObject({
  configMapRef: z.strictObject({ name: objectName, key: z.string().min(1) }),
  parameters: z
    .array(z.strictObject({ key: z.string().min(1), value: z.string() }))
    .superRefine(uniqueBy(({ key }) => key, ['key']))
    .default([]),
});

const script = z
  .strictObject({
    type: z.enum(['builtin', 'custom']),
    builtin: builtin.optional(),
    custom: custom.optional(),
    dynamicCapacityReduction: z
      .strictObject({ enabled: z.boolean().default(false), aggressiveness: z.enum(AGGRESSIVENESS).default('medium') })
      .prefault({}),
  })
  .superRefine((value, context) => {
    if (value[value.type]) return;
    context.addIssue({ code: 'custom', path: [value.type], message: `is required when type is ${value.type}` });
  });

const A_SCHEDULE = 'expected a whole number and s, m, h or d, such as 10s or 1m';

/** The `spec` of an F5BigAnalyzer, with every rule that F5 documents. */
export const analyzerSpec = z.strictObject({
  name: z.string().optional(),
  applications: z
    .array(application)
    .min(1)
    .superRefine(uniqueBy(({ kind, namespace, name }) => `${kind} ${namespace}/${name}`)),
  schedule: z
    .string({ error: ({ input }) => (input === undefined ? undefined : A_SCHEDULE) })
    .max(12, 'is too long')
    .regex(SCHEDULE_PATTERN, A_SCHEDULE)
    .refine((text) => (parseDuration(text) ?? Infinity) >= SHORTEST_SCHEDULE_MS, 'must be at least 10s'),
  dataSources: z
    .array(dataSource)
    .superRefine(uniqueBy(({ name }) => name, ['name']))
    .default([]),
  script,
});

export type AnalyzerSpec = z.output<typeof analyzerSpec>;
export type Application = AnalyzerSpec['applications'][number];

export interface DataSource {
  readonly name: string;
  readonly type: string;
  readonly endpoint: string;
  /** Empty for no credentials. */
  readonly username: string;
  readonly password: string;
}

export function dataSourcesOf(spec: AnalyzerSpec): DataSource[] {
  return spec.dataSources.map(({ name, auth, ...entry }) => {
    const { type, endpoint = '', username = '', password = '' } = { ...auth, ...entry };
    return { name, type: type?.toLowerCase() || 'prometheus', endpoint, username, password };
  });
}

export function scheduleMsOf(spec: AnalyzerSpec): number {
  return parseDuration(spec.schedule) as number;
}

export function isScriptedAnalyzer(object: KubeObject): boolean {
  return object.kind === ANALYZER_KIND && textAt(object, 'spec', 'script', 'type') === 'custom';
}
