import { isObject, valueAt } from '../../../platform/json.ts';
import { POOL_GROUPS, POOL_KIND } from '../../../platform/routes.ts';
import { Field, type KeyPath, type Part } from '../document/field.ts';

/** Plain data in which a `Field` stands for what the user wrote, so that its problems are still reported there. */
export type Draft = unknown;

/** An object that an operator would make. */
export interface Made {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly metadata?: { labels?: Draft; annotations?: Draft };
  readonly spec: Draft;
}

/** The user's object of a kind and name, in the namespace of the operator's resource or in none. */
export type Find = (kind: string, name: string | undefined) => Field | undefined;

export interface Operator {
  readonly group: string;
  /** Its `spec`, where other objects add to that. */
  resolve?(resource: Field, find: Find): Draft;
  make(resource: Field, find: Find): (Made | false)[];
}

export const nameOf = (resource: Field) => resource.at('metadata', 'name').text ?? '';
export const namespaceOf = (resource: Field) => resource.at('metadata', 'namespace').text ?? 'default';

const contentOf = (draft: Draft) => (draft instanceof Field ? draft.value : draft);
const childOf = (draft: Draft, key: PropertyKey) => (draft instanceof Field ? draft.at(key) : valueAt(draft, key));
const keysOf = (draft: Draft) => Object.keys(contentOf(draft) ?? {});

/** The lists that Kubernetes merges item by item, by name. */
const NAMED_LISTS = ['containers', 'initContainers', 'env', 'volumes'];

/** As in a strategic merge patch: the later of two drafts wins. */
export function merged(base: Draft, top: Draft, key = ''): Draft {
  const [under, over] = [contentOf(base), contentOf(top)];
  if (over === undefined || over === null) return base;
  if (isObject(under) && isObject(over)) {
    const keys = new Set([...keysOf(base), ...keysOf(top)]);
    return Object.fromEntries([...keys].map((key) => [key, merged(childOf(base, key), childOf(top, key), key)]));
  }
  if (!NAMED_LISTS.includes(key) || !Array.isArray(under) || !Array.isArray(over)) return top;
  const byName = new Map<unknown, Draft>();
  for (const item of [base, top].flatMap((list) => keysOf(list).map((at) => childOf(list, Number(at))))) {
    const name = contentOf(childOf(item, 'name'));
    byName.set(name, merged(byName.get(name), item));
  }
  return [...byName.values()];
}

/** A map without these keys, which it leaves unread. */
export function without(map: Field, keys: string): Record<string, Field> {
  const left = new Set(keys.split(/\s+/));
  return Object.fromEntries(map.keys().flatMap((key) => (left.has(key) ? [] : [[key, map.at(key)]])));
}

/** The value that a draft stands for. What the user did not write is placed at `resource`. `fill` may change any text. */
export function fieldFrom(draft: Draft, resource: Field, fill = (text: string) => text): Field {
  const text = JSON.stringify(draft, (_, part) => {
    const content = contentOf(part) ?? undefined;
    return typeof content === 'string' ? fill(content) : content;
  });
  const locate = (path: KeyPath, part: Part) => {
    let inner = draft;
    for (const key of path) inner = childOf(inner, key);
    return inner instanceof Field ? inner.place(part) : resource.place();
  };
  return new Field(JSON.parse(text), { ...resource.origin, locate });
}

const makerOf =
  (apiVersion: string, kind: string) =>
  (name: string, spec: Draft): Made => ({ apiVersion, kind, name, spec });

export const POOL_GROUP = POOL_GROUPS[0];
export const deployment = makerOf('apps/v1', 'Deployment');
export const httpRoute = makerOf('gateway.networking.k8s.io/v1', 'HTTPRoute');
export const inferencePool = makerOf(`${POOL_GROUP}/v1`, POOL_KIND);

const scalerOf = (make: ReturnType<typeof makerOf>) => (name: string, target: string, spec: Draft) =>
  make(name, merged({ scaleTargetRef: { name: target } }, spec));

export const hpa = scalerOf(makerOf('autoscaling/v2', 'HorizontalPodAutoscaler'));
export const scaledObject = scalerOf(makerOf('keda.sh/v1alpha1', 'ScaledObject'));
