import * as z from 'zod';
import { ROUTERS } from '../../../../mocks/dynamo/worker-router.ts';
import { duration, listByHand } from '../../../../platform/fields.ts';
import type { BackendPlan, GraphPlan } from '../../../model/scenario.ts';
import { type Declared, lifeOf } from '../../cluster/pod-life.ts';
import type { Field } from '../../document/field.ts';
import { mapOf } from '../../document/json-schema.ts';
import type { OutputOf, ParsedMap } from '../../document/parse.ts';
import { REQUIRED } from '../../document/parse.ts';
import { POD_HARDWARE, type PodDefaults, readPodHardware } from './pod-hardware.ts';
import { MAX_SERIES, readOmittedMetrics, readSeries, SERIES } from './pod-series.ts';
import { needsOf, warnOfExits, warnOfImpatience } from './start-up.ts';

/** The keys that say what each pod is. A rollout can change them. */
export const TEMPLATE = {
  ...POD_HARDWARE,
  startupTime: duration
    .optional()
    .describe('How long a new server takes to load its model. The pods that a run begins with are ready.'),
  terminationGrace: duration
    .optional()
    .describe('How long a deleted pod goes on serving. By default, what its manifest and engine give.'),
  dcgm: z.boolean().default(true).describe('Whether its GPUs have DCGM metrics.'),
  omitMetrics: listByHand(
    z.array(z.unknown()).optional(),
    'Metrics that its servers or DCGM leave out, such as `vllm:num_requests_waiting`. A histogram is named without `_bucket`.',
    () => z.string().min(1),
  ),
  series: listByHand(
    z.array(z.unknown()).max(MAX_SERIES).optional(),
    'Metrics of your own on its pods, for a custom script to read.',
    () => mapOf(SERIES),
  ),
};

const backendNames = z.union(
  [z.string(), z.array(z.string()).min(1)],
  'expected the name of a backend, or a list of them',
);

const USUAL_GB_PER_SECOND = 50;

/** The keys of a backend whose `server` is `dynamo`. */
export const GRAPH = {
  workers: backendNames.optional().describe('For `dynamo`: the backends that serve its requests.'),
  prefillWorkers: backendNames
    .optional()
    .describe('For `dynamo`: backends that read the prompts first. `workers` then only decode.'),
  router: z.enum(ROUTERS).optional().describe('For `dynamo`: how it chooses a worker. By default, `round-robin`.'),
  transferGbPerSecond: z
    .number()
    .min(0.01)
    .optional()
    .describe(
      `With \`prefillWorkers\`: how fast a prompt's cache moves to a decode worker. By default, ${USUAL_GB_PER_SECOND}.`,
    ),
};

type GraphKeys = Partial<OutputOf<typeof GRAPH>>;

const namesIn = (field: Field) => (field.text === undefined ? field.items() : [field]);

/** It reports an unknown name. */
type Find = (name: Field) => readonly { plan: BackendPlan | undefined }[] | undefined;

export interface TemplateRules {
  /** Whether the manifests' workloads and monitors say what the pods are, and the engines whether they can start. */
  readonly followsWorkloads: boolean;
  readonly podDefaults?: PodDefaults;
  readonly usualStartupMs?: number;
}

interface Surroundings extends TemplateRules {
  readonly declared: Declared | undefined;
  readonly findWorkers: Find;
}

/** What each pod of a backend is: a model server, or a Dynamo frontend. */
export function readPodTemplate(field: Field, parsed: ParsedMap<typeof TEMPLATE & typeof GRAPH>, around: Surroundings) {
  const { declared, usualStartupMs = 0 } = around;
  const isFrontend = parsed.valid.server === 'dynamo';
  for (const key of isFrontend || parsed.failed('server') ? [] : Object.keys(GRAPH))
    if (field.has(key)) field.at(key).report('goes with server: dynamo', 'key');
  const hardware = isFrontend
    ? readGraph(field, parsed.valid, around.findWorkers)
    : readPodHardware(field, parsed, around.podDefaults);
  const omitMetrics = readOmittedMetrics(field.at('omitMetrics'), parsed.valid.server);
  const series = readSeries(field.at('series'), parsed.valid.server);
  if (!parsed.whole || !hardware) return undefined;

  const { server, dcgm, terminationGrace: terminationGraceMs } = parsed.whole;
  const startupMs = parsed.whole.startupTime ?? (isFrontend ? 0 : usualStartupMs);
  const given = Object.keys({ ...TEMPLATE, ...GRAPH }).filter((key) => field.has(key));
  const keys = Object.fromEntries(given.map((key) => [key, field.at(key).value]));
  const needs = needsOf(field, hardware, declared);
  const exitsAtStart = !isFrontend && around.followsWorkloads && warnOfExits(field, { server, ...hardware }, declared);
  const life = declared && lifeOf(declared, server);
  if (life) warnOfImpatience(declared, life, startupMs);
  const start = { life, startupMs, exitsAtStart, terminationGraceMs };
  return { keys, server, dcgm, ...hardware, needs, ...start, omitMetrics, series };
}

/** What a frontend takes from its workers, whose plans are marked as its own.  */
function readGraph(frontend: Field, valid: GraphKeys, find: Find) {
  const name = frontend.at('name').text ?? '';
  for (const key of Object.keys(POD_HARDWARE).filter((key) => key !== 'server' && frontend.has(key)))
    frontend.at(key).report('belongs to the workers, since a Dynamo frontend has no model or GPU', 'key');
  if (!frontend.has('workers')) frontend.at('workers').report(`${REQUIRED} for server: dynamo`);

  const claim = (key: keyof GraphKeys, type: NonNullable<BackendPlan['serves']>['type']) =>
    namesIn(frontend.at(key)).flatMap((field) => {
      const workers = find(field) ?? [];
      if (field.text === name || workers.some(({ plan }) => plan?.graph))
        return field.report('is a frontend itself') ?? [];
      return workers.flatMap((worker) => {
        const { plan } = worker;
        if (!plan) return [];
        if (plan.serves && (plan.serves.frontend !== name || plan.serves.type !== type))
          return field.report(`is already a ${plan.serves.type} of ${plan.serves.frontend}`) ?? [];
        worker.plan = { ...plan, serves: { frontend: name, type } };
        return plan;
      });
    });
  const namesOf = (plans: readonly BackendPlan[]) => [...new Set(plans.map((plan) => plan.name))];
  const prefill = claim('prefillWorkers', 'prefill');
  const decode = claim('workers', valid.prefillWorkers ? 'decode' : 'worker');
  const [first] = decode;
  if (!first) return undefined;

  const bytes = [...prefill, ...decode].map(({ profile }) => profile.kvBytesPerToken).find(Boolean);
  if (prefill.length > 0) {
    const lack = 'needs workers with a model, since a profile does not say how large a cache is';
    if (!bytes) frontend.at('prefillWorkers').report(lack);
    const message = `the timing of ${name}'s separate prefill and decode workers has not been checked against any benchmark`;
    frontend.note('disaggregated-timing', message);
  } else if (valid.transferGbPerSecond) frontend.at('transferGbPerSecond').report('goes with prefillWorkers', 'key');
  const graph: GraphPlan = {
    router: valid.router ?? 'round-robin',
    workers: { decode: namesOf(decode), prefill: namesOf(prefill) },
    transferMsPerToken:
      prefill.length > 0 ? (bytes ?? 0) / 1e6 / (valid.transferGbPerSecond ?? USUAL_GB_PER_SECOND) : undefined,
  };
  const { modelName, modelAliases, gpu, timing, profile } = first;
  return {
    graph,
    modelName,
    modelAliases,
    gpu,
    timing,
    profile: { ...profile, engines: 1, timeSlices: undefined },
    gpusPerPod: 0,
    podsPerGpu: 1,
    mig: undefined,
    dcgm: false,
  };
}
