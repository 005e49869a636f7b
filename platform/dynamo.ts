import { type KubeObject, namespaceOf, qualifiedName } from './cluster.ts';
import { groupBy } from './grouping.ts';
export const GRAPH_LABEL = 'nvidia.com/dynamo-graph-deployment-name';
export const COMPONENT_LABEL = 'nvidia.com/dynamo-component';
export const COMPONENT_TYPE_LABEL = 'nvidia.com/dynamo-component-type';
/** Some releases of the operator call every worker `worker`, and put its role here. */
export const SUBCOMPONENT_TYPE_LABEL = 'nvidia.com/dynamo-sub-component-type';

/** The pods of one DynamoGraphDeployment. Workers that also read their own prompts are under `decode`. */
export type Graph = Readonly<Record<'frontend' | 'decode' | 'prefill', readonly KubeObject[]>>;

export function roleOf({ metadata: { labels = {} } }: KubeObject): keyof Graph | undefined {
  const type = labels[SUBCOMPONENT_TYPE_LABEL] || labels[COMPONENT_TYPE_LABEL];
  if (type === 'worker') return /prefill/i.test(labels[COMPONENT_LABEL] ?? '') ? 'prefill' : 'decode';
  return type === 'frontend' || type === 'prefill' || type === 'decode' ? type : undefined;
}

/** By `namespace/name` of each frontend pod. */
export function graphsOf(pods: readonly KubeObject[]): Map<string, Graph> {
  const labelled = pods.filter(({ metadata }) => metadata.labels?.[GRAPH_LABEL] !== undefined);
  const groups = groupBy(labelled, (pod) => `${namespaceOf(pod)}/${pod.metadata.labels?.[GRAPH_LABEL]}`);
  return new Map(
    [...groups.values()].flatMap((group) => {
      const having = (role: keyof Graph) => group.filter((pod) => roleOf(pod) === role);
      const graph = { frontend: having('frontend'), decode: having('decode'), prefill: having('prefill') };
      return graph.frontend.map((pod) => [qualifiedName(pod), graph] as const);
    }),
  );
}
