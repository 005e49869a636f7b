import { namespaceOf } from '../../../platform/cluster.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { type JsonObject, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { selectorOf } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import { factsOf, type PodFacts } from './pod-facts.ts';
import type { ClusterView } from './view.ts';
import type { Workload } from './workloads.ts';

/** A name that may stand for pods: of a Service, an InferencePool or a workload. */
export interface Front {
  readonly name: string;
  readonly namespace: string;
  /** Whether a route names it. By default it does. */
  readonly isRouted?: boolean;
  /** Whether the scenario says what its pods are, so that it needs no workload. */
  readonly isDescribed?: boolean | undefined;
  /** Whether the scenario says which workers a Dynamo frontend has. */
  readonly hasOwnWorkers?: boolean | undefined;
}

/** A workload that traffic can reach, and its names in a scenario, as `BackendPlan` has them. */
export interface ServedWorkload {
  readonly workload: Workload;
  readonly name: string;
  readonly id: string;
  readonly namespace: string;
  readonly services: readonly string[];
  readonly names: readonly string[];
  /** The one of `names` that stands for the fewest others. */
  readonly callName: string;
  readonly facts: PodFacts;
  /** All that it settles, as the keys of a backend. */
  readonly keys: JsonObject;
  readonly unmodelled: readonly string[];
  /** All the workloads that one of its names stands for. */
  peers(name: string): readonly ServedWorkload[];
}

export const AUTOSCALER_KINDS = ['HorizontalPodAutoscaler', 'ScaledObject'];

/** For a Service that is missing or selects nothing, the workload that was surely meant. The run fails either way. */
function meantBy({ namespace, name }: Front, view: ClusterView): Workload[] {
  const { byName, byLabel } = view.workloadsIn(namespace);
  const selector = Object.entries(selectorOf(view.frontOf(namespace, name)) ?? {});
  if (byName.has(name) || selector.length === 0) return byName.get(name) ?? [];
  const nearly = selector.map(([label, value]) => byLabel.select({ [label]: value }));
  return [...nearly, byLabel.items].find(({ length }) => length === 1)?.slice() ?? [];
}

/** The workloads behind each name. A Dynamo frontend adds its workers, each under a name of its own. */
function selections(fronts: readonly Front[], view: ClusterView): Map<string, Workload[]> {
  const selected = new Map<string, Workload[]>();
  for (const front of fronts) {
    const { namespace, name, isRouted = true, isDescribed, hasOwnWorkers } = front;
    if (!isRouted && !view.frontOf(namespace, name)) continue;
    const behind = view.workloadsBehind(namespace, name);
    selected.set(name, behind.length > 0 || isDescribed ? behind : meantBy(front, view));
    for (const { pod } of hasOwnWorkers ? [] : behind.filter(({ pod }) => factsOf(pod, view).isDynamoFrontend))
      for (const worker of Object.values(view.workersBehind(pod)).flat()) selected.set(worker.name, [worker]);
  }
  // Any other name is a workload's own. It counts as a Service only if no real one selects that workload.
  const reached = new Set([...selected.values()].flat().map(({ name }) => name));
  for (const { namespace, name } of fronts.filter(({ name }) => !selected.has(name) && !reached.has(name)))
    selected.set(name, view.workloadsBehind(namespace, name));
  return selected;
}

/**
 * Each workload once, however many Services select it. Its pods are named after the Service that selects the fewest
 * others, and of those, after one that has the workload's own name, or else the first.
 */
export function servedWorkloads(fronts: readonly Front[], view: ClusterView): ServedWorkload[] {
  const selected = selections(fronts, view);
  const servicesOf = new Map<Workload, string[]>();
  for (const [name, workloads] of selected) for (const workload of workloads) addTo(servicesOf, workload, name);
  const breadthOf = (name: string) => selected.get(name)?.length ?? 1;
  const named = [...servicesOf].map(([workload, services]) => {
    const [name = ''] = services.toSorted(
      (a, b) => breadthOf(a) - breadthOf(b) || Number(b === workload.name) - Number(a === workload.name),
    );
    return { workload, services, name };
  });
  const [byName, byOwnName] = [groupBy(named, ({ name }) => name), groupBy(named, ({ workload }) => workload.name)];
  const scalers = groupBy(
    AUTOSCALER_KINDS.flatMap((kind) => view.list(kind)),
    (scaler) => textAt(scaler, 'spec', 'scaleTargetRef', 'name'),
  );
  const nameOf = new Map(named.map(({ workload, name }) => [workload, name]));
  const peers = new Map<string, ServedWorkload[]>();
  return named.map(({ workload, services, name }) => {
    const isOwnNameFree = !selected.has(workload.name) && byOwnName.get(workload.name)?.length === 1;
    const isAlone = byName.get(name)?.length === 1;
    const facts = factsOf(workload.pod, view);
    const { decode = [], prefill = [] } = facts.isDynamoFrontend ? view.workersBehind(workload.pod) : {};
    const namesOf = (workers: readonly Workload[]) =>
      workers.length > 0 ? workers.map((worker) => nameOf.get(worker) ?? worker.name) : undefined;
    const models = [...new Set(decode.flatMap(({ pod }) => factsOf(pod, view).model ?? []))];
    const namespace = namespaceOf(workload.pod);
    const scaler = scalers.get(workload.name)?.find(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
    const pods = replicasOf(workload, scaler);
    const served: ServedWorkload = {
      workload,
      name,
      id: isAlone ? name : `${name}/${workload.name}`,
      namespace,
      services,
      names: isOwnNameFree ? [...services, workload.name] : services,
      callName: breadthOf(name) > 1 && isOwnNameFree ? workload.name : name,
      facts,
      keys: mergePatch(
        { name, pods, ...facts.keys },
        { workers: namesOf(decode), prefillWorkers: namesOf(prefill) },
      ) as JsonObject,
      unmodelled: [
        ...(workload.unmodelled ?? []),
        ...(models.length > 1
          ? [`that its workers serve ${listOf(models, 'and')}: it sends any request to any of them`]
          : []),
      ],
      peers: (other) => peers.get(other) ?? [],
    };
    for (const each of served.names) addTo(peers, each, served);
    return served;
  });
}

function replicasOf({ replicas }: Workload, scaler: unknown): unknown {
  const count = replicas ?? (valueAt(scaler, 'spec', 'minReplicas') || valueAt(scaler, 'spec', 'minReplicaCount') || 1);
  return typeof count === 'string' && /^\d+$/.test(count) ? Number(count) : count;
}
