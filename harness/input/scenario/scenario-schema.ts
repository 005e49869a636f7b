import { has, mapOf, orNull, type Schema, schemaOf, unless } from '../document/json-schema.ts';
import { SELF_CONTAINED } from './backends.ts';
import { TOP_LEVEL } from './top-level.ts';

/** The shape of a scenario, from the reader's own keys. What names and times refer to is left to the reader. */
export function scenarioSchema(): Schema {
  const { properties = {}, ...map } = schemaOf(mapOf(TOP_LEVEL));
  // A list whose items are all commented out is null.
  const allowingNull = ([key, property]: [string, Schema]) => {
    const isOptionalList = property.type === 'array' && !('default' in property) && !map.required?.includes(key);
    return [key, isOptionalList ? orNull(property) : property];
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Weighbridge scenario',
    ...map,
    properties: Object.fromEntries(Object.entries(properties as Record<string, Schema>).map(allowingNull)),
    // With no manifests, there is no analyzer to patch, and no workload.
    ...unless(has('manifests'), {
      ...has('backends'),
      properties: { analyzer: has('schedule', 'script'), backends: { items: SELF_CONTAINED } },
    }),
  };
}

export const scenarioSchemaText = () => `${JSON.stringify(scenarioSchema(), undefined, 2)}\n`;
