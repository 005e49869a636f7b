import type { KubeObject } from '../../../platform/cluster.ts';
import { addTo } from '../../../platform/grouping.ts';
import { isObject, listAt, textAt, valueAt } from '../../../platform/json.ts';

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

/** Of a Namespace that is not among the objects only the name is known, so any other label may be there. */
export function selectsNamespace(
  selector: unknown,
  name: string,
  objects: { get(kind: string, namespace: string, name: string): KubeObject | undefined },
): boolean {
  const namespace = objects.get('Namespace', 'default', name);
  const labels = { ...namespace?.metadata.labels, [NAMESPACE_LABEL]: name };
  const isKnown = (key: unknown) => namespace !== undefined || key === NAMESPACE_LABEL;
  const matchLabels = Object.fromEntries(wantedBy(selector).filter(([key]) => isKnown(key)));
  const matchExpressions = listAt(selector, 'matchExpressions').filter((each) => isKnown(valueAt(each, 'key')));
  return selects({ matchLabels, matchExpressions }, labels);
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
}
