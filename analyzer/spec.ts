import * as z from 'zod';
import type { KubeObject } from '../platform/cluster.ts';
import { parseDuration } from '../platform/duration.ts';
import { labelName, objectName } from '../platform/fields.ts';
import { memoize } from '../platform/grouping.ts';
import { listAt, textAt, valueAt } from '../platform/json.ts';
import { ROUTE_GROUPS, ROUTE_KINDS } from '../platform/routes.ts';
import { isSecretSetting } from '../platform/secret-text.ts';
import { credentialsIn, secretsOfLogin } from '../platform/secrets.ts';

export const ANALYZER_API_VERSION = 'k8s.f5net.com/v1alpha1';
export const ANALYZER_KIND = 'F5BigAnalyzer';

export const METRICS_SOURCES = ['NIM', 'vLLM', 'DCGM'] as const;
export type MetricsSource = (typeof METRICS_SOURCES)[number];

export const AGGRESSIVENESS = ['low', 'medium', 'high'] as const;
export type Aggressiveness = (typeof AGGRESSIVENESS)[number];

const SCHEDULE_PATTERN = /^\d+[smhd]$/;
const MIN_SCHEDULE_MS = 10_000;

function uniqueBy<Item>(identify: (item: Item) => string, field: readonly string[] = []) {
  return (items: Item[], context: z.RefinementCtx) => {
    const seen = new Set<string>();
    for (const [index, name] of items.map(identify).entries()) {
      if (seen.has(name))
        context.addIssue({ code: 'custom', path: [index, ...field], message: `"${name}" is listed twice` });
      seen.add(name);
    }
  };
}

const application = z
  .strictObject({
    kind: z.enum(ROUTE_KINDS).describe("The route's kind."),
    group: z.string().describe("The route's API group, such as gateway.networking.k8s.io."),
    name: objectName.describe("The route's name."),
    namespace: labelName.describe("The route's namespace."),
  })
  .superRefine(({ kind, group }, context) => {
    const groups: readonly string[] = ROUTE_GROUPS[kind];
    if (groups.includes(group)) return;
    const message = `${kind} goes with the group ${groups.join(' or ')}, not "${group}"`;
    context.addIssue({ code: 'custom', path: ['group'], message });
  });

const connection = {
  type: z.string().optional().describe('Its kind. By default, prometheus.'),
  endpoint: z.string().optional().describe('Its URL, which is not used without run --allow-source.'),
  username: z.string().optional().describe('Empty for no credentials.'),
  password: z.string().optional().describe('Empty for no credentials.'),
};

// F5's docs can be read as putting these fields on the entry, or in an `auth` object.
const dataSource = z
  .strictObject({
    name: z.string().min(1).describe("The data source's name."),
    ...connection,
    auth: z.strictObject(connection).optional().describe('Another place for type, endpoint, username and password.'),
  })
  .refine(({ endpoint, auth }) => Boolean(endpoint ?? auth?.endpoint), { path: ['endpoint'], error: 'is required' });

const builtin = z.strictObject({
  name: z.enum(['LLMLoadMonitor']).describe('The name of the built-in script.'),
  metricsSources: z
    .array(z.enum(METRICS_SOURCES))
    .min(1)
    .superRefine(uniqueBy((source) => source))
    .refine(
      (sources) => !(sources.includes('NIM') && sources.includes('vLLM')),
      'NIM and vLLM cannot be combined; use one of NIM, vLLM, DCGM, NIM + DCGM or vLLM + DCGM',
    )
    .default(['NIM'])
    .describe('The metrics that it reads. NIM and vLLM cannot be combined.'),
});

const custom = z.strictObject({
  configMapRef: z
    .strictObject({
      name: objectName.describe("The ConfigMap's name."),
      key: z.string().min(1).describe("The script's key in its data."),
    })
    .describe('The ConfigMap among the manifests that holds the script.'),
  parameters: z
    .array(
      z.strictObject({
        key: z.string().min(1).describe("The parameter's name."),
        value: z.string().describe('Its value, as text: put a number in quotes.'),
      }),
    )
    .superRefine(uniqueBy(({ key }) => key, ['key']))
    .default([])
    .describe('Values that are handed to the script.'),
});

const script = z
  .strictObject({
    type: z.enum(['builtin', 'custom']).describe('Which of builtin and custom is used.'),
    builtin: builtin.optional().describe("The built-in script. Its formula here is Weighbridge's, not F5's."),
    custom: custom.optional().describe('A Python script of your own.'),
    dynamicCapacityReduction: z
      .strictObject({
        enabled: z.boolean().default(false).describe('Whether capacity is ever reduced.'),
        aggressiveness: z
          .enum(AGGRESSIVENESS)
          .default('medium')
          .describe("Which of F5's presets of steps the reduction follows."),
      })
      .prefault({})
      .describe('Turns some requests away while the pods are saturated.'),
  })
  .superRefine((value, context) => {
    if (value[value.type]) return;
    context.addIssue({ code: 'custom', path: [value.type], message: `is required when type is ${value.type}` });
  });

const A_SCHEDULE = 'expected a whole number and s, m, h or d, such as 10s or 1m';

/** The `spec` of an F5BigAnalyzer, with every rule that F5 documents. */
export const analyzerSpec = z.strictObject({
  name: z.string().optional().describe("The analyzer's name."),
  applications: z
    .array(application)
    .min(1)
    .superRefine(uniqueBy(({ kind, namespace, name }) => `${kind} ${namespace}/${name}`))
    .describe('The routes that it weighs. By default, all of them.'),
  schedule: z
    .string({ error: ({ input }) => (input === undefined ? undefined : A_SCHEDULE) })
    .max(12, 'is too long')
    .regex(SCHEDULE_PATTERN, A_SCHEDULE)
    .refine((text) => (parseDuration(text) ?? Infinity) >= MIN_SCHEDULE_MS, 'must be at least 10s')
    .describe('How often it decides: a whole number and s, m, h or d. At least 10s.'),
  dataSources: z
    .array(dataSource)
    .superRefine(uniqueBy(({ name }) => name, ['name']))
    .default([])
    .describe("Where it reads metrics. Each is pointed at the scenario's own Prometheus."),
  script: script.describe('What works out the weights.'),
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

export const dataSourcesOf = memoize((spec: AnalyzerSpec): readonly DataSource[] =>
  spec.dataSources.map(({ name, auth, ...entry }) => {
    const { type, endpoint = '', username = '', password = '' } = { ...auth, ...entry };
    return { name, type: type?.toLowerCase() || 'prometheus', endpoint, username, password };
  }),
);

export const scheduleMsOf = memoize((spec: AnalyzerSpec) => parseDuration(spec.schedule) as number);

export function isScriptedAnalyzer(object: KubeObject): boolean {
  return object.kind === ANALYZER_KIND && textAt(object, 'spec', 'script', 'type') === 'custom';
}

/** The passwords and secret parameters in a `spec`. Read without the schema, since an invalid one has them too. */
export function secretsOfSpec(spec: unknown): string[] {
  const logins = listAt(spec, 'dataSources')
    .flatMap((source) => [source, valueAt(source, 'auth')])
    .flatMap((place) => [
      { username: textAt(place, 'username') ?? '', password: textAt(place, 'password') ?? '' },
      credentialsIn(textAt(place, 'endpoint') ?? ''),
    ]);
  const parameters = listAt(spec, 'script', 'custom', 'parameters').flatMap((parameter) => {
    const value = textAt(parameter, 'value') ?? '';
    return isSecretSetting(textAt(parameter, 'key') ?? '', value) ? value : [];
  });
  return [...logins.flatMap(secretsOfLogin), ...parameters];
}
