import * as z from 'zod';
import type { KubeObject } from '../../../platform/cluster.ts';
import {
  COMPONENT_LABEL,
  COMPONENT_TYPE_LABEL,
  GRAPH_LABEL,
  SUBCOMPONENT_TYPE_LABEL,
} from '../../../platform/dynamo.ts';
import { type JsonObject, listAt, mapAt, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { clamp } from '../../../platform/numbers.ts';
import { podsOrPercent } from '../../behaviour/events/rollout.ts';
import { LIMITS } from '../../model/limits.ts';
import { DEFAULT_STRATEGY, type Strategy } from '../../model/rolling-update.ts';
import { describePath } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { fieldOf, overlaid } from '../document/reads.ts';

/** Pods that are alike, and whatever keeps them running. */
export interface Workload {
  readonly owner: KubeObject;
  /** That of the Service which its operator makes for it, or else its own. */
  readonly name: string;
  /** Undefined where that is left to an autoscaler, or to the default of 1. */
  readonly replicas: unknown;
  /**
   * As it would be made, so with any probes, `lifecycle`, flags and grace period that its operator adds. For a group of
   * pods that serve as one, the leader, with the others' containers too.
   */
  readonly pod: KubeObject;
  readonly strategy?: Strategy;
  /** What else it says that affects traffic. */
  readonly unmodelled?: readonly string[];
}

type Template = Omit<Workload, 'owner' | 'pod' | 'name'> & { name?: string; labels: unknown; spec: unknown };

export const count = z.int().min(0);

/** A wrong value is reported where the manifests have it. In a dump it counts as left out. */
export function settingAt<Value>(map: unknown, key: string, schema: z.ZodType<Value>): Value | undefined {
  const field = fieldOf(map)?.at(key);
  return field?.isGiven ? parse(field, schema) : schema.safeParse(valueAt(map, key)).data;
}

/** For a key that is well formed, and that Kubernetes would not take beside the others. */
export function warnOfRefusal(map: unknown, key: string, why: string): void {
  const field = fieldOf(map)?.at(key);
  field?.warn('not-modelled', `a cluster would refuse ${describePath(field.path)} of ${field.origin.owner}: ${why}`);
}

const ONE_AT_A_TIME: Strategy = { maxSurge: 0, maxUnavailable: 1 };

function strategyAt(settings: unknown, usual: Strategy): Strategy {
  const maxSurge = settingAt(settings, 'maxSurge', podsOrPercent) ?? usual.maxSurge;
  const maxUnavailable = settingAt(settings, 'maxUnavailable', podsOrPercent) ?? usual.maxUnavailable;
  if (/^0%? 0%?$/.test(`${maxSurge} ${maxUnavailable}`)) warnOfRefusal(settings, 'maxUnavailable', 'maxSurge is 0 too');
  return { maxSurge, maxUnavailable };
}

/** A probe as an operator gives it. */
const httpProbe = (path: string, timing: JsonObject) => ({ httpGet: { path }, ...timing });

const templateOf = (spec: unknown, template = valueAt(spec, 'template')) => ({
  replicas: valueAt(spec, 'replicas'),
  labels: valueAt(template, 'metadata', 'labels'),
  spec: valueAt(template, 'spec'),
});

/** A container or a pod's spec, with what its operator puts where the user's has nothing. */
const withDefaults = (own: unknown, defaults: JsonObject) =>
  overlaid(own, Object.fromEntries(Object.entries(defaults).map(([key, usual]) => [key, valueAt(own, key) ?? usual])));

function deployment({ spec }: KubeObject): Template[] {
  const strategy: Strategy = {
    ...strategyAt(valueAt(spec, 'strategy', 'rollingUpdate'), DEFAULT_STRATEGY),
    recreates: settingAt(valueAt(spec, 'strategy'), 'type', z.enum(['RollingUpdate', 'Recreate'])) === 'Recreate',
    isHeld: settingAt(spec, 'paused', z.boolean()) === true,
    minReadyMs: 1000 * (settingAt(spec, 'minReadySeconds', count) ?? 0),
  };
  if (strategy.recreates && Object.keys(mapAt(spec, 'strategy', 'rollingUpdate')).length > 0)
    warnOfRefusal(valueAt(spec, 'strategy'), 'rollingUpdate', 'its type is Recreate');
  return [{ ...templateOf(spec), strategy }];
}

function statefulSet({ spec }: KubeObject): Template[] {
  const update = valueAt(spec, 'updateStrategy');
  const policy = settingAt(spec, 'podManagementPolicy', z.enum(['OrderedReady', 'Parallel']));
  const strategy: Strategy = {
    ...ONE_AT_A_TIME,
    ordinals: policy === 'Parallel' ? 'in parallel' : 'in order',
    isHeld: settingAt(update, 'type', z.enum(['RollingUpdate', 'OnDelete'])) === 'OnDelete',
    partition: settingAt(valueAt(update, 'rollingUpdate'), 'partition', count) ?? 0,
    minReadyMs: 1000 * (settingAt(spec, 'minReadySeconds', count) ?? 0),
  };
  return [{ ...templateOf(spec), strategy }];
}

function leaderWorkerSet({ spec, metadata }: KubeObject): Template[] {
  const [leader, worker, size] = ['leaderTemplate', 'workerTemplate', 'size'].map((key) =>
    valueAt(spec, 'leaderWorkerTemplate', key),
  );
  const own = templateOf(spec, leader ?? worker);
  const others = clamp(Number(size ?? 1) - 1 || 0, 0, LIMITS.gpusPerPod);
  const helpers = listAt(worker, 'spec', 'containers').map((container) => ({
    resources: valueAt(container, 'resources'),
  }));
  const containers = [...listAt(own.spec, 'containers'), ...Array.from({ length: others }, () => helpers).flat()];
  const rolling = valueAt(spec, 'rolloutStrategy', 'rollingUpdateConfiguration');
  const partition = settingAt(rolling, 'partition', count) ?? 0;
  const added = { 'leaderworkerset.sigs.k8s.io/name': metadata.name, 'leaderworkerset.sigs.k8s.io/worker-index': '0' };
  return [
    {
      ...own,
      labels: mergePatch(own.labels, added),
      spec: overlaid(own.spec, { containers }),
      strategy: { ...strategyAt(rolling, ONE_AT_A_TIME), ordinals: 'in groups', partition },
      unmodelled: others > 0 ? ['the network between the pods of a group'] : [],
    },
  ];
}

const NIM_PROBES = {
  startupProbe: httpProbe('/v1/health/ready', { initialDelaySeconds: 30, failureThreshold: 120 }),
  readinessProbe: httpProbe('/v1/health/ready', { initialDelaySeconds: 15 }),
  livenessProbe: httpProbe('/v1/health/live', { initialDelaySeconds: 15 }),
};

function nimService({ spec, metadata }: KubeObject): Template[] {
  const at = (...path: string[]) => valueAt(spec, ...path);
  const image = `${at('image', 'repository')}:${at('image', 'tag')}`;
  const container: JsonObject = { image };
  for (const key of ['command', 'args', 'env', 'resources']) container[key] = at(key);
  for (const [key, usual] of Object.entries(NIM_PROBES)) {
    const probe = at(key, 'probe') ?? usual;
    if (settingAt(at(key), 'enabled', z.boolean()) !== false) container[key] = probe;
  }
  return [
    {
      replicas: at('scale', 'enabled') ? at('scale', 'hpa', 'minReplicas') : at('replicas'),
      labels: mergePatch({ app: metadata.name }, at('labels') ?? {}),
      spec: { containers: [container], nodeSelector: at('nodeSelector'), affinity: at('affinity') },
      strategy: { maxSurge: 0, maxUnavailable: '25%' },
    },
  ];
}

const FRONTEND_PROBES = {
  readinessProbe: httpProbe('/health', { initialDelaySeconds: 10, timeoutSeconds: 3 }),
  livenessProbe: httpProbe('/live', { initialDelaySeconds: 15 }),
};
const WORKER_PROBES = {
  startupProbe: httpProbe('/live', { timeoutSeconds: 5, failureThreshold: 720 }),
  readinessProbe: httpProbe('/health', { timeoutSeconds: 4 }),
  livenessProbe: httpProbe('/live', { periodSeconds: 5, timeoutSeconds: 4, failureThreshold: 1 }),
};

/** Dynamo's operator takes it from annotations, of which the first map wins. */
function annotatedStrategy(maps: readonly unknown[]): Strategy {
  const read = <Value>(name: string, schema: z.ZodType<Value>) =>
    maps.map((map) => settingAt(map, `nvidia.com/deployment-${name}`, schema)).find((value) => value !== undefined);
  const amount = z.preprocess((text) => (/^\d+$/.test(String(text)) ? Number(text) : text), podsOrPercent);
  return {
    maxSurge: read('rolling-update-max-surge', amount) ?? DEFAULT_STRATEGY.maxSurge,
    maxUnavailable: read('rolling-update-max-unavailable', amount) ?? DEFAULT_STRATEGY.maxUnavailable,
    recreates: read('strategy', z.enum(['RollingUpdate', 'Recreate'])) === 'Recreate',
  };
}

function dynamoGraph({ spec, metadata }: KubeObject): Template[] {
  // The first version of its API has a map of services, and the second a list of components.
  const components = listAt(spec, 'components').map(
    (component) => [textAt(component, 'name') ?? '', component] as const,
  );
  const all = [...Object.entries(valueAt(spec, 'services') ?? {}), ...components];
  const typeOf = (name: string, component: unknown) =>
    valueAt(component, 'componentType') ??
    valueAt(component, 'type') ??
    (/frontend/i.test(name) ? 'frontend' : 'worker');
  const hasPlanner = all.some(([name, component]) => typeOf(name, component) === 'planner');
  return all.map(([name, component]) => {
    const at = (...path: string[]) => valueAt(component, ...path);
    const pod = at('podTemplate', 'spec') ?? at('extraPodSpec') ?? {};
    const listed = listAt(pod, 'containers');
    const main =
      at('extraPodSpec', 'mainContainer') ?? listed.find((each) => textAt(each, 'name') === 'main') ?? listed[0] ?? {};
    const env = [spec, component].flatMap((holder) => [...listAt(holder, 'envs'), ...listAt(holder, 'env')]);
    const gpus =
      Number(at('resources', 'limits', 'gpu') ?? at('resources', 'requests', 'gpu')) *
      Number(at('multinode', 'nodeCount') ?? 1);
    const resources = gpus ? { limits: { 'nvidia.com/gpu': gpus } } : undefined;
    const type = typeOf(name, component);
    const probes = Object.entries(type === 'frontend' ? FRONTEND_PROBES : WORKER_PROBES).map(([key, usual]) => [
      key,
      (key !== 'startupProbe' && at(key)) || usual,
    ]);
    const probed = withDefaults(main, Object.fromEntries(probes));
    const holders = [at('podTemplate', 'metadata'), at('extraPodMetadata'), component, spec];
    return {
      name: `${metadata.name}-${name.toLowerCase()}`,
      replicas: at('replicas'),
      labels: {
        [GRAPH_LABEL]: metadata.name,
        [COMPONENT_LABEL]: name,
        [COMPONENT_TYPE_LABEL]: type,
        [SUBCOMPONENT_TYPE_LABEL]: at('subComponentType'),
      },
      strategy: annotatedStrategy(holders.map((holder) => valueAt(holder, 'annotations'))),
      spec: overlaid(withDefaults(pod, { terminationGracePeriodSeconds: 60 }), {
        containers: [
          overlaid(probed, { env: [...env, ...listAt(main, 'env')], ...(resources && { resources }) }),
          ...listed.filter((each) => each !== main),
        ],
      }),
      unmodelled: hasPlanner && type === 'frontend' ? ['the planner, which scales the workers'] : [],
    };
  });
}

type WorkloadKind = { readonly group: string; templatesOf(object: KubeObject): Template[] };

/** Each kind that makes pods, with its API group. */
export const WORKLOAD_KINDS: Readonly<Record<string, WorkloadKind>> = {
  Deployment: { group: 'apps', templatesOf: deployment },
  StatefulSet: { group: 'apps', templatesOf: statefulSet },
  LeaderWorkerSet: { group: 'leaderworkerset.x-k8s.io', templatesOf: leaderWorkerSet },
  NIMService: { group: 'apps.nvidia.com', templatesOf: nimService },
  DynamoGraphDeployment: { group: 'nvidia.com', templatesOf: dynamoGraph },
};

/** The workloads among the objects of one namespace. */
export function workloadsOf(owners: readonly KubeObject[], namespace: string): Workload[] {
  // In a dump, an operator's resource stands beside the Deployments that it has made.
  const makers = new Set(
    owners.flatMap((owner) => listAt(owner, 'metadata', 'ownerReferences').map((ref) => textAt(ref, 'kind'))),
  );
  const hasMadeItsOwn = (kind: string) =>
    makers.has(kind) || (kind === 'DynamoGraphDeployment' && makers.has('DynamoComponentDeployment'));
  return owners.flatMap((owner) => {
    const templates = hasMadeItsOwn(owner.kind) ? [] : (WORKLOAD_KINDS[owner.kind]?.templatesOf(owner) ?? []);
    return templates.map(({ name = owner.metadata.name, labels, spec, ...rest }) => {
      const metadata = { name, namespace, labels: mapAt(labels) as Record<string, string> };
      return { ...rest, owner, name, pod: { apiVersion: 'v1', kind: 'Pod', metadata, spec } };
    });
  });
}

/** Those that run side by side for as long as the pod does. */
export const containersOf = ({ spec }: KubeObject) => [
  ...listAt(spec, 'containers'),
  ...listAt(spec, 'initContainers').filter((each) => textAt(each, 'restartPolicy') === 'Always'),
];

/** The resources of a container that are asked for, each from the first side that has it. No other is read. */
export function amountsOf(container: unknown, sides: readonly string[], isWanted: (name: string) => boolean) {
  const maps = sides.map((side) => mapAt(container, 'resources', side));
  const names = new Set(maps.flatMap((map) => Object.keys(map)).filter(isWanted));
  return [...names].map((name) => [name, maps.find((map) => Object.hasOwn(map, name))?.[name]] as const);
}

export interface PodPort {
  readonly number: number;
  readonly name?: string;
  readonly container?: unknown;
}

export const declaredPortsOf = (pod: KubeObject) =>
  containersOf(pod).flatMap((container) =>
    listAt(container, 'ports').map((port) => ({
      number: Number(valueAt(port, 'containerPort')),
      name: textAt(port, 'name'),
      container,
    })),
  );

/** The port of a pod that a number or a name stands for. A number needs no container to declare it. */
export function portAt(pod: KubeObject, port: unknown): PodPort {
  const isMeant = ({ name, number }: PodPort) => number === Number(port) || (name && name === port);
  return declaredPortsOf(pod).find(isMeant) ?? { number: Number(port) };
}

/** An operator makes its Service, and gives its pods labels that its resource does not show. */
export const isOfOperator = ({ owner }: Workload) => String(owner.apiVersion).includes('nvidia.com');

export const titleOf = ({ owner, name }: Workload) => `${owner.kind} ${name}`;
