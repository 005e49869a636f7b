import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { Cancel } from '../../../platform/clock.ts';
import type { Cluster, KubeObject } from '../../../platform/cluster.ts';
import { isObject, type JsonObject, listAt, mergePatch, textAt } from '../../../platform/json.ts';
import type { NameMap } from './names.ts';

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
