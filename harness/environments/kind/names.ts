import { randomBytes } from 'node:crypto';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { Cancel } from '../../../platform/clock.ts';
import { type Cluster, type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { isObject, type JsonObject, listAt, mergePatch, textAt } from '../../../platform/json.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import { everyObject, type Scenario } from '../../model/scenario.ts';

const IPV4 = /\b\d{1,3}(\.\d{1,3}){3}\b/g;
const MATCHER = /\b((?:exported_)?(?:namespace|pod)|instance)\s*(=~|!~|!=|=)\s*"([^"\\]*)"/g;

/** A pod that is still terminating holds its name, so each replacement needs another, such as `llama-0.r1`. */
export const realPod = (name: string, replacements: number) => (replacements === 0 ? name : `${name}.r${replacements}`);
export const scenarioPod = (real: string) => real.replace(/\.r\d+$/, '');

/** Maps the namespaces, pods and addresses that a scenario names to the real ones of one run, and back. */
export class NameMap {
  /** Holds Prometheus, the ingress, the DCGM exporter and the analyzer. */
  readonly system = `wb-${randomBytes(3).toString('hex')}`;
  private readonly namespaces = new Map<string, string>();
  private readonly addresses = new Map<string, string>();

  constructor(scenario: Scenario) {
    const named = [...scenario.backends.map(({ namespace }) => namespace), ...everyObject(scenario).map(namespaceOf)];
    for (const namespace of new Set(named)) {
      const whole = `${this.system}-${namespace}`;
      this.namespaces.set(namespace, whole.length <= 63 ? whole : `${whole.slice(0, 58)}-${this.namespaces.size}`);
    }
  }

  /** The real namespaces that hold the scenario's own objects. */
  get workloadNamespaces(): string[] {
    return [...this.namespaces.values()];
  }

  get allNamespaces(): string[] {
    return [this.system, ...this.workloadNamespaces];
  }

  readonly realNamespace = (namespace: string) => this.namespaces.get(namespace) ?? namespace;
  readonly scenarioNamespace = (real: string) => keyOf(this.namespaces, real) ?? real;

  realRoute(route: RouteRef): RouteRef {
    return { ...route, namespace: this.realNamespace(route.namespace) };
  }

  scenarioRoute(route: RouteRef): RouteRef {
    return { ...route, namespace: this.scenarioNamespace(route.namespace) };
  }

  pairAddresses(scenarioAddress: string, real: string): void {
    this.addresses.set(scenarioAddress, real);
  }

  /** An address that is no pod's in the scenario must be no pod's in the cluster either. */
  readonly realAddresses = (text: string) =>
    text.replace(IPV4, (address) => {
      const isTaken = keyOf(this.addresses, address) !== undefined;
      return this.addresses.get(address) ?? (isTaken ? address.replace(/^\d+\.\d+/, '198.18') : address);
    });

  readonly scenarioAddresses = (text: string) => text.replace(IPV4, (real) => keyOf(this.addresses, real) ?? real);

  /** Rewrites the label matchers that name a namespace, a pod or an address. */
  realQuery(promql: string): string {
    return promql.replace(MATCHER, (_, label: string, operator: string, value: string) => {
      if (label === 'instance') return `${label}${operator}"${this.realAddresses(value)}"`;
      if (label.endsWith('namespace'))
        return `${label}${operator}"${value.split('|').map(this.realNamespace).join('|')}"`;
      const pattern = operator.endsWith('~') ? value : value.replace(/[^\w-]/g, '[$&]');
      return `${label}${operator.startsWith('!') ? '!~' : '=~'}"(${pattern})([.]r[0-9]+)?"`;
    });
  }
}

function keyOf(map: ReadonlyMap<string, string>, wanted: string): string | undefined {
  return [...map].findLast(([, value]) => value === wanted)?.[0];
}

/** The real cluster under the scenario's own names, so that events need not know where they run. */
export class ScenarioCluster implements Cluster {
  constructor(
    private readonly real: Cluster,
    private readonly names: NameMap,
    private readonly prometheusUrl: string,
  ) {}

  list(kind: string): readonly KubeObject[] {
    return this.real.list(kind).map((object) => this.fromReal(object));
  }

  get(kind: string, namespace: string, name: string): KubeObject | undefined {
    const object = this.real.get(kind, this.names.realNamespace(namespace), name);
    return object && this.fromReal(object);
  }

  watch(listener: (object: KubeObject) => void): Cancel {
    return this.real.watch((object) => listener(this.fromReal(object)));
  }

  apply(object: KubeObject): Promise<void> {
    // A manifest saved from another cluster carries fields that only an API server may set.
    const { name, namespace, labels } = object.metadata;
    // kubectl's copy of the manifest would carry the user's passwords in.
    const { 'kubectl.kubernetes.io/last-applied-configuration': _, ...annotations } = object.metadata.annotations ?? {};
    const manifest = { ...object, metadata: { name, namespace, labels, annotations }, status: undefined };
    return this.real.apply(this.toReal(object.kind === ANALYZER_KIND ? this.redirected(manifest) : manifest));
  }

  patch(object: KubeObject, patch: JsonObject): Promise<void> {
    return this.real.patch(this.toReal(object), this.toReal(patch));
  }

  delete(object: KubeObject): Promise<void> {
    return this.real.delete(this.toReal(object));
  }

  /** No endpoint or credential of the user's enters the cluster: every source is the scenario's own Prometheus. */
  private redirected(analyzer: KubeObject): KubeObject {
    const dataSources = listAt(analyzer, 'spec', 'dataSources').map((source) => ({
      name: textAt(source, 'name'),
      type: textAt(source, 'type') ?? textAt(source, 'auth', 'type'),
      endpoint: this.prometheusUrl,
      username: '',
      password: '',
    }));
    return mergePatch(analyzer, { spec: { dataSources } }) as KubeObject;
  }

  private toReal<Value>(value: Value): Value {
    return rename(value, this.names.realNamespace, this.names.realAddresses) as Value;
  }

  private fromReal(object: KubeObject): KubeObject {
    return rename(object, this.names.scenarioNamespace, this.names.scenarioAddresses) as KubeObject;
  }
}

type Renamer = (text: string) => string;

export function rename(value: unknown, namespace: Renamer, addresses: Renamer = (text) => text): unknown {
  if (Array.isArray(value)) return value.map((item) => rename(item, namespace, addresses));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, field]) => {
    if (typeof field !== 'string') return [key, key === 'data' ? field : rename(field, namespace, addresses)];
    return [key, key === 'namespace' ? namespace(field) : key === WEIGHTS_ANNOTATION ? addresses(field) : field];
  });
  return Object.fromEntries(entries);
}
