import { mapProperties, type Schema, when } from './json-schema.ts';
import { KEY_MEANINGS } from './key-meanings.ts';
import { KIND_MEANINGS } from './kind-meanings.ts';

const MEANINGS = new Map(Object.entries({ ...KEY_MEANINGS, ...KIND_MEANINGS }));

/** That of the longest ending of the path that has one: `burst.rate` wins over `rate`. */
function meaningOf(path: readonly string[]): string | undefined {
  return path.map((_, start) => MEANINGS.get(path.slice(start).join('.'))).find(Boolean);
}

/** Gives each key, event and check the text that an editor shows for it. */
export function described(schema: Schema, path: readonly string[] = []): Schema {
  const result = mapProperties(schema, (property, key) =>
    typeof property === 'object'
      ? { description: meaningOf([...path, key]), ...described(property, [...path, key]) }
      : property,
  );
  const form = (each: Schema) =>
    typeof each.const === 'string' ? { ...each, description: meaningOf([...path, each.const]) } : described(each, path);
  const rule = (each: Schema) => (each.then ? when(each.if as Schema, described(each.then as Schema, path)) : each);
  return {
    ...result,
    ...(schema.items && { items: described(schema.items as Schema, path) }),
    ...(schema.anyOf && { anyOf: schema.anyOf.map(form) }),
    ...(schema.allOf && { allOf: schema.allOf.map(rule) }),
  };
}
