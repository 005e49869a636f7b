import { type ServerName, serverInImages } from '../../../mocks/exporters/servers/flavours.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { isObject, listAt, textAt, valueAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import type { ClusterView } from '../dump/cluster-view.ts';

/** What a Pod and its Node say of the work that it does. Undefined is what they do not say. */
export interface PodFacts {
  readonly server: ServerName | undefined;
  /** A model server that we know by name, and do not model. */
  readonly otherServer: string | undefined;
  readonly model: string | undefined;
  readonly isFp8: boolean;
  readonly gpuProduct: string | undefined;
  readonly gpus: number | undefined;
  readonly mig: string | undefined;
  readonly isDynamoFrontend: boolean;
}

const GPU_LABELS = [
  'nvidia.com/gpu.product',
  'cloud.google.com/gke-accelerator',
  'karpenter.k8s.aws/instance-gpu-name',
  'gpu.nvidia.com/class',
];
const MODEL_VARIABLES = ['NIM_MODEL_NAME', 'NIM_SERVED_MODEL_NAME', 'MODEL_NAME', 'MODEL_ID', 'MODEL'];
// A name alone is all that is taken from a command line, which may also hold keys.
const MODEL_ARGUMENT = /(?:--model(?:-path)?[= ]+|\bserve +)["']?([\w/][\w./-]{0,99})(?=["'\s]|$)/;
const MODEL_NAME = /^[\w/][\w./-]{0,99}$/;
const OTHER_SERVER = /text-generation-inference|tritonserver|tensorrt-llm|ollama|llama\.cpp|lmdeploy/;
const NIM_IMAGE = /(?:^|\/)nim\/(?:[\w.-]+\/)*([\w.-]+)/;

/** The pods that Deployments and StatefulSets would make for a Service. */
export function templatesOf(namespace: string, service: string, view: ClusterView): KubeObject[] {
  const selector = Object.entries(valueAt(view.get('Service', namespace, service), 'spec', 'selector') ?? {});
  return [...view.list('Deployment'), ...view.list('StatefulSet')].flatMap((workload) => {
    const template = valueAt(workload, 'spec', 'template');
    const isSelected = selector.every(([label, value]) => valueAt(template, 'metadata', 'labels', label) === value);
    if (selector.length === 0 || !isSelected || namespaceOf(workload) !== namespace) return [];
    const labels = valueAt(template, 'metadata', 'labels') as Record<string, string>;
    return { ...workload, metadata: { ...workload.metadata, labels }, spec: valueAt(template, 'spec') };
  });
}

export function factsOf(pod: KubeObject, view: ClusterView): PodFacts {
  const containers = listAt(pod, 'spec', 'containers');
  const images = containers.flatMap((container) => textAt(container, 'image') ?? []);
  const words = containers.flatMap((container) => [...listAt(container, 'command'), ...listAt(container, 'args')]);
  const commandLine = words.filter((word) => typeof word === 'string').join(' ');
  const nim = images.map((image) => NIM_IMAGE.exec(image)).find(Boolean);
  const variables = containers.flatMap((container) => listAt(container, 'env'));
  const variable = (name: string) =>
    textAt(
      variables.find((entry) => textAt(entry, 'name') === name),
      'value',
    ) ?? '';
  const model = [MODEL_ARGUMENT.exec(commandLine)?.[1], ...MODEL_VARIABLES.map(variable), nim?.[1]].find((name) =>
    MODEL_NAME.test(name ?? ''),
  );
  const resources = containers.flatMap((container) => {
    const [requests, limits] = ['requests', 'limits'].map((key) => valueAt(container, 'resources', key));
    return Object.entries({ ...(isObject(requests) && requests), ...(isObject(limits) && limits) });
  });
  const gpus = sum(resources.map(([name, count]) => (/^[\w.]+\/(gpu|mig-)/.test(name) && Number(count)) || 0));
  // A claim may or may not be for a GPU.
  const isSilent = containers.length === 0 || listAt(pod, 'spec', 'resourceClaims').length > 0;
  return {
    server: serverInImages(images) ?? (/\b(vllm|sglang)\b/.exec(commandLine)?.[1] as ServerName | undefined),
    otherServer: OTHER_SERVER.exec(images.join(' '))?.[0],
    model,
    isFp8: /fp8/i.test(model ?? '') || /--quantization[= ]+fp8/.test(commandLine),
    gpuProduct: gpuProductOf(pod, view),
    gpus: gpus > 0 || !isSilent ? gpus : undefined,
    mig: resources.map(([name]) => /^nvidia\.com\/mig-(\dg\.\d+gb)$/.exec(name)?.[1]).find(Boolean),
    isDynamoFrontend:
      /\bdynamo\.frontend\b/.test(commandLine) ||
      pod.metadata.labels?.['nvidia.com/dynamo-component-type'] === 'frontend' ||
      (gpus === 0 && images.some((image) => image.includes('dynamo')) && /frontend/i.test(pod.metadata.name)),
  };
}

function gpuProductOf(pod: KubeObject, view: ClusterView): string | undefined {
  const node = view.get('Node', 'default', textAt(pod, 'spec', 'nodeName') ?? '');
  const required = ['spec', 'affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'];
  const terms = listAt(pod, ...required, 'nodeSelectorTerms').flatMap((term) => listAt(term, 'matchExpressions'));
  const onlyValueOf = (label: string) => {
    const values = terms
      .filter((term) => textAt(term, 'key') === label && textAt(term, 'operator') === 'In')
      .flatMap((term) => listAt(term, 'values'));
    return values.length === 1 ? textAt(values, 0) : undefined;
  };
  return [
    ...GPU_LABELS.map((label) => textAt(node, 'metadata', 'labels', label)),
    ...GPU_LABELS.map((label) => textAt(pod, 'spec', 'nodeSelector', label) ?? onlyValueOf(label)),
  ].find(Boolean);
}
