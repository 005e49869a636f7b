import type { WorkerRole } from '../../../mocks/dynamo/frontend.ts';
import { type KubeObject, namespaceOf, objectId } from '../../../platform/cluster.ts';
import { COMPONENT_LABEL, GRAPH_LABEL, roleOf } from '../../../platform/dynamo.ts';
import { addTo, getOrAdd, groupBy } from '../../../platform/grouping.ts';
import { textAt, valueAt } from '../../../platform/json.ts';
import { SERVICE_NAME_LABEL } from '../../../platform/members.ts';
import { type BackendRef, backendRefsByRule, isRouteKind, PICKER_KIND, POOL_KIND } from '../../../platform/routes.ts';
import { isEmptySelector, LabelIndex } from './labels.ts';
import {
  distinctMembers,
  memberOfPod,
  membersOfEndpoints,
  membersOfSlices,
  type ServiceMember,
  servicesNotFound,
} from './statuses.ts';
import { type DumpedObject, idOf, type ListedKind, latestOf, scopeOf, versionsById } from './versions.ts';
import { isOfOperator, WORKLOAD_KINDS, type Workload, workloadsOf } from './workloads.ts';

export interface ServiceMembers {
  /** `Service` is for one that does not exist. */
  readonly from: 'EndpointSlice' | 'Endpoints' | 'Pod' | 'Service';
  /** Ready or not. */
  readonly members: readonly ServiceMember[];
  /** Whether they come from an earlier dump than the latest of a route. */
  readonly isDated: boolean;
}

const EVERYWHERE = '*';

/** A user's objects, for every command: manifests, or the cluster as a dump last shows it. Every look-up is by index. */
export class ClusterView {
  private readonly versions: Map<string, DumpedObject[]>;
  private readonly latest = new Map<string, KubeObject>();
  private readonly dated = new Set<KubeObject>();
  private readonly byKind: Map<string, KubeObject[]>;
  /** Each `kind namespace` of which there is an object, or which `capture` has `listed` in full. */
  private readonly heldScopes = new Set<string>();
  private readonly listed: ReadonlySet<string>;
  private readonly slicesByService: Map<string, KubeObject[]>;
  private readonly members = new Map<string, ServiceMembers | undefined>();
  private pools: ReadonlySet<string> | undefined;
  private pickers: ReadonlyMap<string | undefined, KubeObject[]> | undefined;
  private notFoundByRoutes: ReadonlySet<string> | undefined;
  private readonly byScope: Map<string, KubeObject[]>;
  private readonly podIndexes = new Map<string, LabelIndex<KubeObject>>();
  private readonly workloads = new Map<string, { byLabel: LabelIndex<Workload>; byName: Map<string, Workload[]> }>();
  private podsByAddress: Map<string, ServiceMember[]> | undefined;

  constructor({ objects, listed = [] }: { objects: readonly DumpedObject[]; listed?: readonly ListedKind[] }) {
    for (const { kind, namespace = EVERYWHERE } of listed) this.heldScopes.add(`${kind} ${namespace}`);
    this.listed = new Set(this.heldScopes);
    this.versions = versionsById(objects);
    for (const { id, object, isDated } of latestOf(this.versions)) {
      if (isDated) this.dated.add(object);
      this.latest.set(id, object);
      this.heldScopes.add(scopeOf(object));
    }
    this.byKind = groupBy(this.latest.values(), ({ kind }) => kind);
    this.byScope = groupBy(this.latest.values(), ({ kind, metadata }) => `${kind} ${metadata.namespace ?? EVERYWHERE}`);
    this.slicesByService = groupBy(this.list('EndpointSlice'), (slice) =>
      idOf('Service', namespaceOf(slice), slice.metadata.labels?.[SERVICE_NAME_LABEL] ?? ''),
    );
  }

  /** `helm template` leaves the namespace to the install, so an object with none is in any. */
  get(kind: string, namespace: string, name: string | undefined): KubeObject | undefined {
    const unplaced = this.latest.get(idOf(kind, 'default', name ?? ''));
    return this.latest.get(idOf(kind, namespace, name ?? '')) ?? (unplaced?.metadata.namespace ? undefined : unplaced);
  }

  list(kind: string, namespace?: string): readonly KubeObject[] {
    if (namespace === undefined) return this.byKind.get(kind) ?? [];
    return [namespace, EVERYWHERE].flatMap((where) => this.byScope.get(`${kind} ${where}`) ?? []);
  }

  private podsIn(namespace: string): LabelIndex<KubeObject> {
    const index = () => new LabelIndex(this.list('Pod', namespace), ({ metadata }) => metadata.labels);
    return getOrAdd(this.podIndexes, namespace, index);
  }

  /** By the labels of their pods, and by their names. */
  workloadsIn(namespace: string) {
    return getOrAdd(this.workloads, namespace, () => {
      const owners = Object.keys(WORKLOAD_KINDS).flatMap((kind) => this.list(kind, namespace));
      const all = workloadsOf(owners, namespace);
      return {
        byLabel: new LabelIndex(all, ({ pod }) => pod.metadata.labels),
        byName: groupBy(all, ({ name }) => name),
      };
    });
  }

  /** The InferencePool or Service that a route means by this name. */
  frontOf(namespace: string, name: string): KubeObject | undefined {
    const [pool, service] = [POOL_KIND, 'Service'].map((kind) => this.get(kind, namespace, name));
    return this.isPool(namespace, name) ? (pool ?? service) : (service ?? pool);
  }

  /** Those whose pods the Service or InferencePool of this name selects. Where there is none, the one of that name. */
  workloadsBehind(namespace: string, name: string): Workload[] {
    const front = this.frontOf(namespace, name);
    const { byLabel, byName } = this.workloadsIn(namespace);
    const selected = byLabel.behind(front);
    return selected.length > 0 ? selected : (byName.get(name) ?? []).filter((each) => !front || isOfOperator(each));
  }

  /** The workers of a Dynamo frontend's graph, by their role: those that run, or else those that are declared. */
  workersBehind(frontend: KubeObject): Record<WorkerRole, Workload[]> {
    const graph = frontend.metadata.labels?.[GRAPH_LABEL];
    const [namespace, selector] = [namespaceOf(frontend), { [GRAPH_LABEL]: graph ?? '' }];
    const pods = this.podsIn(namespace).select(selector);
    const running = [...groupBy(pods, (pod) => pod.metadata.labels?.[COMPONENT_LABEL] ?? roleOf(pod))].map(
      ([component, alike]): Workload => ({
        owner: alike[0],
        pod: alike[0],
        name: `${graph}-${component?.toLowerCase()}`,
        // A dump may have been trimmed of its statuses.
        replicas: alike.filter((pod) => !valueAt(pod, 'status') || memberOfPod(pod).some(({ ready }) => ready)).length,
      }),
    );
    const isWorker = ({ pod }: Workload) => roleOf(pod) === 'decode' || roleOf(pod) === 'prefill';
    const workers = running.some(isWorker) ? running : this.workloadsIn(namespace).byLabel.select(selector);
    const having = (role: WorkerRole) => workers.filter(({ pod }) => roleOf(pod) === role);
    return { decode: having('decode'), prefill: having('prefill') };
  }

  runningPodsOf(namespace: string, name: string): KubeObject[] {
    return (this.membersOf(namespace, name)?.members ?? []).flatMap(({ pod }) => this.get('Pod', namespace, pod) ?? []);
  }

  /** The specs of a backend's pods: of those that the dump shows, or else as its workloads would make them. */
  podsBehind(namespace: string, name: string): KubeObject[] {
    const running = this.runningPodsOf(namespace, name);
    return running.length > 0 ? running : this.workloadsBehind(namespace, name).map(({ pod }) => pod);
  }

  /** Of every kind, in the order read. */
  get routes(): KubeObject[] {
    return [...this.latest.values()].filter(({ kind }) => isRouteKind(kind));
  }

  /** Oldest first. */
  versionsOf(object: KubeObject): readonly DumpedObject[] {
    return this.versions.get(objectId(object)) ?? [];
  }

  /** Whether the dump says which objects of a kind exist there: it has some, or `capture` listed them. */
  holds(kind: string, namespace = EVERYWHERE): boolean {
    const hasUnplaced = namespace !== EVERYWHERE && this.byScope.has(`${kind} ${EVERYWHERE}`);
    return hasUnplaced || this.heldScopes.has(`${kind} ${namespace}`) || this.heldScopes.has(`${kind} ${EVERYWHERE}`);
  }

  /** Endpoints are deleted with their Service, so if a dump has them, the Service exists though the dump leaves it out. */
  lacksService(namespace: string, name: string): boolean {
    if (this.get('Service', namespace, name) || this.workloadsBehind(namespace, name).some(isOfOperator)) return false;
    if ([namespace, EVERYWHERE].some((where) => this.listed.has(`Service ${where}`))) return true;
    const id = idOf('Service', namespace, name);
    this.notFoundByRoutes ??= new Set(
      this.routes.flatMap(servicesNotFound).map((ref) => idOf('Service', ref.namespace, ref.name)),
    );
    const hasEndpoints = this.slicesByService.has(id) || this.get('Endpoints', namespace, name) !== undefined;
    return !hasEndpoints && (this.holds('Service', namespace) || this.notFoundByRoutes.has(id));
  }

  /** Whether a route names it as an InferencePool. */
  isPool(namespace: string, name: string): boolean {
    this.pools ??= new Set(
      this.routes
        .flatMap((route) => backendRefsByRule(route).flat())
        .flatMap((ref) => (ref.isPool ? `${ref.namespace}/${ref.name}` : [])),
    );
    return this.pools.has(`${namespace}/${name}`);
  }

  /** The F5EPP that names this InferencePool. */
  pickerOf({ namespace, name }: BackendRef): KubeObject | undefined {
    this.pickers ??= groupBy(this.list(PICKER_KIND), ({ spec }) => textAt(spec, 'poolRef', 'name'));
    return this.pickers.get(name)?.find(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
  }

  lacksPool(namespace: string, name: string): boolean {
    return !this.get(POOL_KIND, namespace, name) && this.holds(POOL_KIND, namespace);
  }

  /** Undefined when the dump does not tell. */
  membersOf(namespace: string, service: string): ServiceMembers | undefined {
    return getOrAdd(this.members, idOf('Service', namespace, service), () => this.findMembers(namespace, service));
  }

  /** The Pod that has this address, unless several share it, as those on a host's network do. */
  podAt(address: string): ServiceMember | undefined {
    if (!this.podsByAddress) {
      this.podsByAddress = new Map();
      for (const member of this.list('Pod').flatMap(memberOfPod)) {
        for (const each of [member.address, ...member.otherAddresses]) addTo(this.podsByAddress, each, member);
      }
    }
    const pods = this.podsByAddress.get(address);
    return pods?.length === 1 ? pods[0] : undefined;
  }

  private findMembers(namespace: string, name: string): ServiceMembers | undefined {
    const found = (from: ServiceMembers['from'], sources: readonly KubeObject[], members: ServiceMember[]) => ({
      from,
      members,
      isDated: sources.some((source) => this.dated.has(source)),
    });
    if (this.isPool(namespace, name)) {
      if (this.lacksPool(namespace, name)) return found('Service', [], []);
      const pods = this.selectedPods(namespace, valueAt(this.get(POOL_KIND, namespace, name), 'spec', 'selector'));
      return pods && found('Pod', pods, distinctMembers(pods.flatMap(memberOfPod)));
    }
    if (this.lacksService(namespace, name)) return found('Service', [], []);
    const service = this.get('Service', namespace, name);
    const slices = this.slicesByService.get(idOf('Service', namespace, name));
    if (slices) return found('EndpointSlice', slices, membersOfSlices(service, slices));
    const endpoints = this.get('Endpoints', namespace, name);
    if (endpoints) return found('Endpoints', [endpoints], membersOfEndpoints(endpoints));
    const pods = this.selectedPods(namespace, valueAt(service, 'spec', 'selector'));
    if (!pods) return undefined;
    const takesUnready = valueAt(service, 'spec', 'publishNotReadyAddresses') === true;
    const members = pods.flatMap(memberOfPod).map((member) => (takesUnready ? { ...member, ready: true } : member));
    return found('Pod', pods, distinctMembers(members));
  }

  /** Undefined where there is no selector, or no labelled Pod of the namespace to try it on. */
  private selectedPods(namespace: string, selector: unknown): KubeObject[] | undefined {
    const pods = this.podsIn(namespace);
    return isEmptySelector(selector) || !pods.hasLabels ? undefined : pods.select(selector);
  }
}
