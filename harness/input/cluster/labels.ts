import type { KubeObject } from '../../../platform/cluster.ts';
import { addTo } from '../../../platform/grouping.ts';
import { isObject, listAt, textAt, valueAt } from '../../../platform/json.ts';

/** Where other objects are found, such as a pod's Node and ConfigMaps. */
export interface Objects {
  get(kind: string, namespace: string, name: string | undefined): KubeObject | undefined;
}

/** The labels that a selector names outright. A Service's is a plain map, where others have `matchLabels`. */
function wantedBy(selector: unknown): [string, unknown][] {
  const isPlain = ['matchLabels', 'matchExpressions'].every((key) => valueAt(selector, key) === undefined);
  const labels = isPlain ? selector : valueAt(selector, 'matchLabels');
  return isObject(labels) ? Object.entries(labels) : [];
}

export const isEmptySelector = (selector: unknown) =>
  wantedBy(selector).length + listAt(selector, 'matchExpressions').length === 0;

/** As Kubernetes has it, an empty selector takes everything. */
export function selects(selector: unknown, labels: unknown): boolean {
  const holds = (expression: unknown) => {
    const value = valueAt(labels, textAt(expression, 'key') ?? '');
    const operator = textAt(expression, 'operator');
    const isIn = listAt(expression, 'values').includes(value);
    return { In: isIn, NotIn: !isIn, Exists: value !== undefined, DoesNotExist: value === undefined }[operator ?? ''];
  };
  return (
    wantedBy(selector).every(([label, value]) => valueAt(labels, label) === value) &&
    listAt(selector, 'matchExpressions').every(holds)
  );
}

const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

export const labelsOfNamespace = (name: string, objects: Objects) => ({
  ...objects.get('Namespace', 'default', name)?.metadata.labels,
  [NAMESPACE_LABEL]: name,
});

/** Of a Namespace that is not among the objects only the name is known, so any other label may be there. */
export function selectsNamespace(selector: unknown, name: string, objects: Objects): boolean {
  const isKnown = (key: unknown) => key === NAMESPACE_LABEL || objects.get('Namespace', 'default', name);
  const matchLabels = Object.fromEntries(wantedBy(selector).filter(([key]) => isKnown(key)));
  const matchExpressions = listAt(selector, 'matchExpressions').filter((each) => isKnown(valueAt(each, 'key')));
  return selects({ matchLabels, matchExpressions }, labelsOfNamespace(name, objects));
}

/** Finds what a selector takes without trying it on everything. */
export class LabelIndex<Item> {
  private readonly byLabel = new Map<string, Item[]>();

  constructor(
    readonly items: readonly Item[],
    private readonly labelsOf: (item: Item) => unknown,
  ) {
    for (const item of items)
      for (const label of Object.entries(labelsOf(item) ?? {})) addTo(this.byLabel, label.join('='), item);
  }

  get hasLabels(): boolean {
    return this.byLabel.size > 0;
  }

  select(selector: unknown): Item[] {
    return wantedBy(selector)
      .map((label): readonly Item[] => this.byLabel.get(label.join('=')) ?? [])
      .reduce((fewest, items) => (items.length < fewest.length ? items : fewest), this.items)
      .filter((item) => selects(selector, this.labelsOf(item)));
  }

  /** What a Service or an InferencePool selects. Unlike other kinds, one with an empty selector takes nothing. */
  behind(front: KubeObject | undefined): Item[] {
    const selector = valueAt(front, 'spec', 'selector');
    return isEmptySelector(selector) ? [] : this.select(selector);
  }
}

export const nodeAffinityOf = (pod: KubeObject) => valueAt(pod, 'spec', 'affinity', 'nodeAffinity');
export const requiredTermsOf = (pod: KubeObject) =>
  listAt(nodeAffinityOf(pod), 'requiredDuringSchedulingIgnoredDuringExecution', 'nodeSelectorTerms');

/** The values of the first of these labels that a term of an affinity asks for. */
export function valuesIn(term: unknown, labels: readonly string[]): string[] {
  const expressions = listAt(term, 'matchExpressions').filter((each) => textAt(each, 'operator') === 'In');
  const [first] = labels.flatMap((label) => expressions.filter((each) => textAt(each, 'key') === label));
  return listAt(first, 'values').map(String);
}

/** The first of these labels that its Node has, or must have. Of a choice of values, the first. */
export function nodeLabelOf(pod: KubeObject, objects: Objects, labels: readonly string[]): string | undefined {
  const node = objects.get('Node', 'default', textAt(pod, 'spec', 'nodeName'));
  const required = (label: string) => requiredTermsOf(pod).flatMap((term) => valuesIn(term, [label]));
  return [
    ...labels.map((label) => textAt(node, 'metadata', 'labels', label)),
    ...labels.flatMap((label) => textAt(pod, 'spec', 'nodeSelector', label) ?? required(label)),
  ].find(Boolean);
}
