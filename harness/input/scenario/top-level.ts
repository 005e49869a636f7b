import * as z from 'zod';
import { analyzerAssumptions, annotationStyle } from '../../../analyzer/settings.ts';
import { ingressStyle } from '../../../mocks/ingress/settings.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { duration, durationOfAtLeast, listByHand, percent, readByHand } from '../../../platform/fields.ts';
import { ENVIRONMENTS } from '../../../reports/run/result.ts';
import { NOTICE_SOURCES } from '../../behaviour/checks/notice.ts';
import { worldAssumptions } from '../../model/assumptions.ts';
import { LIMITS } from '../../model/limits.ts';
import { has, mapOf, orNull, type Schema, schemaOf, unless } from '../document/json-schema.ts';
import { analyzerShape } from './analyzers.ts';
import { backendShape, SELF_CONTAINED } from './backends/backends.ts';
import { PROMETHEUS } from './backends/scrapes.ts';
import { gpuCounts } from './backends/start-up.ts';
import { loadShape } from './load.ts';
import { CHART, OVERLAY } from './manifests/render.ts';
import { routeShape } from './manifests/short-routes.ts';
import { checkShape, eventShape } from './steps.ts';

export const SCENARIO_VERSION = 2;
export const SCENARIO_VERSIONS = [1, SCENARIO_VERSION];

const items = z.array(z.unknown());
const varValue = z.union([z.string(), z.number(), z.boolean()], 'expected text, a number, true or false');

/** A stored scenario that sets one of these still opens, with a warning. */
export const UNUSED_ASSUMPTIONS = Object.fromEntries(
  ['minGain', 'maxGain', 'sensitivity', 'latencyBias', 'evidenceRequests'].map((name) => [
    name,
    z.number().optional().meta({ description: 'No longer used.', deprecated: true }),
  ]),
) as Record<never, z.ZodType>;

/** The keys that say how the analyzer and its surroundings behave, whatever the pods and the load. */
export const SETTINGS = {
  annotation: annotationStyle.prefault({}).describe('How the analyzer writes weights.'),
  ingress: ingressStyle.prefault({}).describe('How the ingress reads weights.'),
  assumptions: z
    .strictObject({ ...analyzerAssumptions.shape, ...worldAssumptions.shape, ...UNUSED_ASSUMPTIONS })
    .prefault({})
    .describe("Weighbridge's own choices, where F5 documents none."),
};

/** The keys of a scenario. The items of its lists are parsed one by one, elsewhere. */
export const TOP_LEVEL = {
  version: z
    .literal(SCENARIO_VERSIONS, `is required; write "version: ${SCENARIO_VERSION}"`)
    .describe("The version of the format. With 2, a setting that is left out is the engine's own default."),
  name: z
    .string()
    .min(1)
    .max(200)
    .regex(/^\P{Cc}*$/u, 'must be one line of text')
    .optional()
    .describe("The scenario's name. By default, the file's."),
  description: z.string().optional().describe('What the scenario shows.'),
  tags: z.array(z.string().min(1)).default([]).describe('Words to choose it by, with `run --tag`.'),
  seed: z.int().min(0).default(1).describe('On sim, the same seed gives the same result.'),
  environments: z
    .array(z.enum(ENVIRONMENTS))
    .min(1)
    .default([...ENVIRONMENTS])
    .describe('Where it may run. Elsewhere it is skipped.'),
  duration: durationOfAtLeast('1ms')
    .refine((durationMs) => durationMs <= LIMITS.durationMs, `must be at most ${formatDuration(LIMITS.durationMs)}`)
    .describe('When arrivals stop, such as `90s` or `1h30m`. Requests in flight then get `drainTime` to finish.'),
  warmup: duration.prefault('0s').describe('When the summary starts. Checks ignore it.'),
  manifests: listByHand(
    items.optional(),
    'Files of Kubernetes objects, kustomize overlays and Helm charts, relative to the scenario.',
    () => z.union([z.string().min(1), OVERLAY, CHART]),
  ),
  vars: z.record(z.string(), varValue).default({}).describe('Values for the placeholders in the manifests.'),
  backends: listByHand(
    items.min(1).optional(),
    "The Services and their pods. Each key overrides what the manifests' workloads say.",
    backendShape,
  ),
  gpus: gpuCounts
    .default({})
    .describe('How many GPUs of each kind the cluster has, such as `{h100: 8}`. Of a kind not listed, any number.'),
  routes: listByHand(items.optional(), 'Routes in short form. Real ones go under `manifests`.', routeShape),
  analyzer: readByHand(
    'The `spec` of an F5BigAnalyzer, or `none`. Where the manifests hold one, a merge patch on it.',
    analyzerShape,
  ),
  pinned: z
    .boolean()
    .default(false)
    .describe(
      'With `true`, the analyzers that the run would start with are checked but do not run, so each route keeps its annotation.',
    ),
  prometheus: PROMETHEUS.prefault({}).describe(
    "What is known of the cluster's Prometheus: its `discovery` and its `endpoint`.",
  ),
  ...SETTINGS,
  load: listByHand(
    items.optional(),
    'The requests. Each item has one of `route`, `pod` and `backend`, and one of `rate`, `concurrency` and `trace`.',
    loadShape,
  ),
  recordedMetrics: z
    .string()
    .min(1)
    .optional()
    .describe("A file from `weighbridge reproduce`, with a cluster's metrics to replay to the analyzer."),
  events: listByHand(items.optional(), 'Faults and changes, each at a moment of the run.', eventShape),
  expect: listByHand(items.optional(), 'The checks that decide whether the scenario passes.', checkShape),
  accept: z
    .array(
      z.strictObject({
        code: z.enum(Object.keys(NOTICE_SOURCES)).describe('The code of the warning.'),
        subject: z.string().min(1).describe("The warning's subject, in which `*` stands for any text."),
        reason: z.string().optional().describe('Why it does no harm. Reports repeat it.'),
      }),
    )
    .default([])
    .describe('The warnings that are known to do no harm, each as `{code, subject, reason}`.'),
  objective: z
    .strictObject({
      ttft: duration.optional().describe('The longest acceptable time to first token.'),
      itl: duration.optional().describe('The longest acceptable mean inter-token latency.'),
      rejected: percent.optional().describe('The percent of requests that may be rejected.'),
      window: durationOfAtLeast('10s')
        .optional()
        .describe('The stretch of time in which the limits must also hold, wherever it falls.'),
    })
    .prefault({})
    .describe(
      'The limits that `weighbridge tune` aims for: `ttft`, `itl` and `rejected`, over the whole run and in its worst `window` (`5m`). Goodput is judged by the first two, which are by default `2s` and `100ms`.',
    ),
};

/** The shape of a scenario, from the reader's own keys. What names and times refer to is left to the reader. */
export function scenarioSchema(): Schema {
  const { properties = {}, ...map } = schemaOf(mapOf(TOP_LEVEL));
  // A list whose items are all commented out is null.
  const allowingNull = ([key, property]: [string, Schema]) => {
    const isOptionalList = property.type === 'array' && !('default' in property) && !map.required?.includes(key);
    return [key, isOptionalList ? orNull(property) : property];
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Weighbridge scenario',
    ...map,
    properties: Object.fromEntries(Object.entries(properties as Record<string, Schema>).map(allowingNull)),
    // With no manifests, there is no analyzer to patch, and no workload.
    ...unless(has('manifests'), {
      ...has('backends'),
      properties: { analyzer: has('schedule', 'script'), backends: { items: SELF_CONTAINED } },
    }),
  };
}

export const scenarioSchemaText = () => `${JSON.stringify(scenarioSchema(), undefined, 2)}\n`;
