import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { isObject, textAt, valueAt } from '../../../platform/json.ts';
import { SERVICE_NAME_LABEL } from '../../../platform/members.ts';
import { backendRefsByRule, isRouteKind, POOL_KIND, selectorOf } from '../../../platform/routes.ts';
import {
  distinct,
  memberOfPod,
  membersOfEndpoints,
  membersOfSlices,
  type ServiceMember,
} from '../workloads/service-members.ts';
import { servicesNotFound } from './conditions.ts';
import type { Dump, DumpedObject } from './dump.ts';
import { idOf, laterFiles, versionsById } from './versions.ts';

export interface ServiceMembers {
  /** `Service` is for one that does not exist. */
  readonly from: 'EndpointSlice' | 'Endpoints' | 'Pod' | 'Service';
  /** Ready or not. */
  readonly members: readonly ServiceMember[];
  /** Whether they come from an earlier dump than the latest of a route. */
  readonly isDated: boolean;
}

const EVERYWHERE = '*';
const shelfOf = (object: KubeObject) => `${object.kind} ${namespaceOf(object)}`;

/** The cluster as a dump last shows it. Every look-up is by index. */
export class ClusterView {
  private readonly versions: Map<string, DumpedObject[]>;
  private readonly latest = new Map<string, KubeObject>();
  private readonly dated = new Set<KubeObject>();
  private readonly byKind: Map<string, KubeObject[]>;
  private readonly shelves = new Set<string>();
  private readonly listed: ReadonlySet<string>;
  private readonly slicesByService: Map<string, KubeObject[]>;
  private readonly members = new Map<string, ServiceMembers | undefined>();
  private pools: ReadonlySet<string> | undefined;
  private disowned: ReadonlySet<string> | undefined;
  private podsByLabel: Map<string, KubeObject[]> | undefined;
  private readonly labelledNamespaces = new Set<string>();
  private podsByAddress: Map<string, ServiceMember[]> | undefined;

  constructor({ objects, listed = [] }: Pick<Dump, 'objects' | 'listed'>) {
    for (const { kind, namespace = EVERYWHERE } of listed) this.shelves.add(`${kind} ${namespace}`);
    this.listed = new Set(this.shelves);
    this.versions = versionsById(objects);
    const later = laterFiles(this.versions.values());
    const shelvesByFile = new Set(later.size > 0 ? objects.map((it) => `${shelfOf(it.object)} ${it.place.file}`) : []);
    for (const [id, versions] of this.versions) {
      const current = versions.findLast(({ place }) => !later.has(place.file));
      const last = versions.at(-1) as DumpedObject;
      const isUnchanged = current?.object.metadata.resourceVersion === last.object.metadata.resourceVersion;
      const { object, place } = current && isUnchanged && !isRouteKind(last.object.kind) ? current : last;
      const successors = isRouteKind(object.kind) ? [] : [...(later.get(place.file) ?? [])];
      // A later dump that lists this kind without it shows that it has gone.
      const holders = new Set(successors.length > 0 ? versions.map((version) => version.place.file) : []);
      if (successors.some((file) => !holders.has(file) && shelvesByFile.has(`${shelfOf(object)} ${file}`))) continue;
      if (successors.some((file) => !holders.has(file))) this.dated.add(object);
      this.latest.set(id, object);
      this.shelves.add(shelfOf(object));
    }
    this.byKind = groupBy(this.latest.values(), ({ kind }) => kind);
    this.slicesByService = groupBy(this.list('EndpointSlice'), (slice) =>
      idOf('Service', namespaceOf(slice), slice.metadata.labels?.[SERVICE_NAME_LABEL] ?? ''),
    );
  }

  get(kind: string, namespace: string, name: string): KubeObject | undefined {
    return this.latest.get(idOf(kind, namespace, name));
  }

  list(kind: string): readonly KubeObject[] {
    return this.byKind.get(kind) ?? [];
  }

  /** Of every kind, in the order read. */
  get routes(): KubeObject[] {
    return [...this.latest.values()].filter(({ kind }) => isRouteKind(kind));
  }

  /** Oldest first. */
  versionsOf(object: KubeObject): readonly DumpedObject[] {
    return this.versions.get(idOf(object.kind, namespaceOf(object), object.metadata.name)) ?? [];
  }

  /** Whether the dump says which objects of a kind exist there: it has some, or `capture` listed them. */
  holds(kind: string, namespace = EVERYWHERE): boolean {
    return this.shelves.has(`${kind} ${namespace}`) || this.shelves.has(`${kind} ${EVERYWHERE}`);
  }

  /** Endpoints go with their Service, so they vouch for one that a partial dump leaves out. */
  lacksService(namespace: string, name: string): boolean {
    if (this.get('Service', namespace, name)) return false;
    if ([namespace, EVERYWHERE].some((where) => this.listed.has(`Service ${where}`))) return true;
    const id = idOf('Service', namespace, name);
    this.disowned ??= new Set(
      this.routes.flatMap(servicesNotFound).map((ref) => idOf('Service', ref.namespace, ref.name)),
    );
    const hasEndpoints = this.slicesByService.has(id) || this.get('Endpoints', namespace, name) !== undefined;
    return !hasEndpoints && (this.holds('Service', namespace) || this.disowned.has(id));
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

  lacksPool(namespace: string, name: string): boolean {
    return !this.get(POOL_KIND, namespace, name) && this.holds(POOL_KIND, namespace);
  }

  /** Undefined when the dump does not tell. */
  membersOf(namespace: string, service: string): ServiceMembers | undefined {
    const id = idOf('Service', namespace, service);
    if (!this.members.has(id)) this.members.set(id, this.findMembers(namespace, service));
    return this.members.get(id);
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
      const pods = this.selectedPods(namespace, selectorOf(this.get(POOL_KIND, namespace, name)));
      return pods && found('Pod', pods, distinct(pods.flatMap(memberOfPod)));
    }
    if (this.lacksService(namespace, name)) return found('Service', [], []);
    const service = this.get('Service', namespace, name);
    const slices = this.slicesByService.get(idOf('Service', namespace, name));
    if (slices)
      return found('EndpointSlice', slices, membersOfSlices(slices, textAt(service, 'spec', 'ipFamilies', 0)));
    const endpoints = this.get('Endpoints', namespace, name);
    if (endpoints) return found('Endpoints', [endpoints], membersOfEndpoints(endpoints));
    const pods = this.selectedPods(namespace, valueAt(service, 'spec', 'selector'));
    if (!pods) return undefined;
    const takesUnready = valueAt(service, 'spec', 'publishNotReadyAddresses') === true;
    const members = pods.flatMap(memberOfPod).map((member) => (takesUnready ? { ...member, ready: true } : member));
    return found('Pod', pods, distinct(members));
  }

  /** Undefined where there is no selector, or no labelled Pod of the namespace to try it on. */
  private selectedPods(namespace: string, selector: unknown): KubeObject[] | undefined {
    const labelId = (inNamespace: string, label: readonly unknown[]) => JSON.stringify([inNamespace, label]);
    const wanted = isObject(selector) ? Object.entries(selector) : [];
    if (wanted.length === 0) return undefined;
    if (!this.podsByLabel) {
      this.podsByLabel = new Map();
      for (const pod of this.list('Pod')) {
        for (const label of Object.entries(pod.metadata.labels ?? {})) {
          addTo(this.podsByLabel, labelId(namespaceOf(pod), label), pod);
          this.labelledNamespaces.add(namespaceOf(pod));
        }
      }
    }
    if (!this.labelledNamespaces.has(namespace)) return undefined;
    return wanted
      .map((label) => this.podsByLabel?.get(labelId(namespace, label)) ?? [])
      .reduce((fewest, pods) => (pods.length < fewest.length ? pods : fewest))
      .filter((pod) => wanted.every(([label, value]) => pod.metadata.labels?.[label] === value));
  }
}
