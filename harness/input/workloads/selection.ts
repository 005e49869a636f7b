import type { Field } from '../document/field.ts';

const namespaceOf = (object: Field) => object.at('metadata', 'namespace').text ?? 'default';

/** The names of the Services that select the pods of a workload. */
export function servicesOfWorkload(
  name: string | undefined,
  namespace = 'default',
  objects: readonly Field[] = [],
): string[] {
  const local = objects.filter((object) => namespaceOf(object) === namespace);
  const labels = local
    .filter((object) => object.at('metadata', 'name').text === name)
    .map((object) => object.at('spec', 'template', 'metadata', 'labels'));
  return local.flatMap((service) => {
    const selector = service.at('spec', 'selector');
    const selects = (own: Field) => selector.keys().every((label) => own.at(label).value === selector.at(label).value);
    const isMatch = service.at('kind').text === 'Service' && selector.keys().length > 0 && labels.some(selects);
    return isMatch ? (service.at('metadata', 'name').text ?? []) : [];
  });
}
