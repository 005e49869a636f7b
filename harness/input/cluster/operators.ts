import { groupBy } from '../../../platform/grouping.ts';
import type { Field } from '../document/field.ts';
import { tracked } from '../document/reads.ts';
import { inferenceService, llmInferenceService } from './kserve.ts';
import {
  type Find,
  fieldFrom,
  httpRoute,
  inferencePool,
  nameOf,
  namespaceOf,
  type Operator,
  without,
} from './made-objects.ts';

/** Its pods, Service, monitor and autoscaler are read with its workload. */
const nimService: Operator = {
  group: 'apps.nvidia.com',
  make(resource) {
    const [name, namespace] = [nameOf(resource), namespaceOf(resource)];
    const router = resource.at('spec', 'expose', 'router');
    const [gateway, port] = [router.at('gateway'), resource.at('spec', 'expose', 'service', 'port').value ?? 8000];
    const backendRef = gateway.at('backendRef');
    const domain = router.at('hostDomainName').text;
    return [
      backendRef.at('kind').text === 'InferencePool' &&
        router.at('eppConfig').isGiven &&
        inferencePool(name, { selector: { matchLabels: { app: name } }, targetPorts: [{ number: port }] }),
      gateway.isGiven &&
        gateway.at('httpRoutesEnabled').value !== false &&
        httpRoute(name, {
          parentRefs: [{ name: gateway.at('name'), namespace: gateway.at('namespace') }],
          hostnames: domain && [`${name}.${namespace}.${domain}`],
          rules: [{ backendRefs: [backendRef.isGiven ? backendRef : { name, port }] }],
        }),
    ];
  },
};

/** The kinds for which an operator makes objects that a run reads. */
export const OPERATORS: ReadonlyMap<string, Operator> = new Map([
  ['NIMService', nimService],
  ['LLMInferenceService', llmInferenceService],
  ['InferenceService', inferenceService],
]);

/** KServe's presets and runtimes are Go templates. Any other expression stays, and is then a word that is no flag. */
function templateFiller(resource: Field): (text: string) => string {
  const [name, namespace] = [nameOf(resource), namespaceOf(resource)];
  const model = resource.at('spec', 'model', 'name').text ?? name;
  const values = new Map(Object.entries({ Name: name, Namespace: namespace, 'Spec.Model.Name': model }));
  return (text) =>
    text.replace(/\{\{ ?(?:ChildName )?(?:\.ObjectMeta)?\.([\w.]+)(?: `([\w-]+)`)? ?\}\}/g, (whole, key, end = '') =>
      values.has(key) ? values.get(key) + end : whole,
    );
}

export interface Operated {
  /** With what other objects add to it. */
  readonly resource: Field;
  /** Without those that are among the objects already. */
  readonly made: readonly Field[];
}

/** What operators would make of these objects, by the resource that each reads. */
export function operate(objects: readonly Field[]): Map<Field, Operated> {
  const idOf = (kind: unknown, name: unknown) => `${kind} ${name}`;
  const homeOf = (object: Field) => object.at('metadata', 'namespace').text;
  const byId = groupBy(objects, (each) => idOf(each.at('kind').text, nameOf(each)));
  const operated = new Map<Field, Operated>();
  for (const written of objects) {
    const [kind = '', name, namespace] = [written.at('kind').text, nameOf(written), homeOf(written)];
    const operator = OPERATORS.get(kind);
    if (!name || !operator || !written.at('apiVersion').text?.startsWith(`${operator.group}/`)) continue;
    const find: Find = (kind, name) => {
      const namesakes = byId.get(idOf(kind, name)) ?? [];
      const places = [namespace ?? 'default', undefined, ...(kind.endsWith('Config') ? ['kserve'] : [])];
      return places.map((place) => namesakes.find((each) => homeOf(each) === place)).find(Boolean);
    };
    const spec = operator.resolve?.(written, find);
    const resource = spec
      ? tracked(fieldFrom({ ...without(written, 'spec'), spec }, written), written.origin.owner ?? '')
      : written;
    const made = operator.make(resource, find).flatMap((each) => {
      if (!each) return [];
      const { name: own, ...rest } = each;
      const metadata = { name: own, namespace, ...each.metadata, ownerReferences: [{ kind, name }] };
      // Made even where it is there already, since to make it is to read the resource.
      const field = fieldFrom({ ...rest, metadata }, resource, templateFiller(resource));
      return find(each.kind, own) ? [] : field;
    });
    operated.set(written, { resource, made });
  }
  return operated;
}
