import * as z from 'zod';
import { DURATION_PATTERN } from '../../../platform/duration.ts';
import { duration, percent, traitsOf } from '../../../platform/fields.ts';

export type Schema = z.core.JSONSchema.JSONSchema;

/** What a user may write for it. */
export function schemaOf(type: z.core.$ZodType): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { target: 'draft-7', io: 'input', override });
  return schema;
}

/** Adds the rules that zod holds as code, and drops what would only be noise in an editor. */
function override({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodType; jsonSchema: Schema }): void {
  const { written } = traitsOf(zodSchema);
  if (written) Object.assign(jsonSchema, schemaOf(written()), { description: jsonSchema.description });
  else if (zodSchema === duration.in) {
    Object.assign(jsonSchema, { pattern: DURATION_PATTERN, examples: ['500ms', '10s', '5m', '1h30m'] });
  } else if (zodSchema === percent.in) {
    jsonSchema.anyOf = jsonSchema.anyOf?.map((form) => (form.type === 'number' ? schemaOf(percent.out) : form));
  }
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  // Most editors and validators read patterns without Unicode classes.
  if (/\\p\{/i.test(jsonSchema.pattern ?? '')) delete jsonSchema.pattern;
}

/** A map with no other keys, and with rules that zod cannot state. */
export const mapOf = (shape: z.ZodRawShape, rules: Schema = {}) => z.strictObject(shape).meta(rules);

export const anyOf = (...forms: Schema[]): Schema => ({ anyOf: forms });

export const has = (...keys: string[]): Schema => ({ required: keys });

export const exactlyOneOf = (...keys: string[]): Schema => ({ oneOf: keys.map((key) => has(key)) });

export const when = (condition: Schema, consequence: Schema): Schema => ({
  if: condition,
  // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
  then: consequence,
});

export const unless = (condition: Schema, consequence: Schema): Schema => ({ if: condition, else: consequence });

function mapProperties(schema: Schema, change: (property: Schema, key: string) => Schema): Schema {
  if (!schema.properties) return schema;
  const entries = Object.entries(schema.properties).map(([key, property]) => [key, change(property as Schema, key)]);
  return { ...schema, properties: Object.fromEntries(entries) };
}

/** A JSON merge patch on it: any key may be left out, or removed with null, but a list is replaced whole. */
export function patchOn({ required: _, ...schema }: Schema): Schema {
  return mapProperties(schema, (property) => orNull(patchOn(property)));
}

export function orNull(schema: Schema): Schema {
  if (typeof schema.type !== 'string') return { ...anyOf(schema, { type: 'null' }), description: schema.description };
  return { ...schema, type: [schema.type, 'null'] as never, enum: schema.enum && [...schema.enum, null] };
}
