import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { POLICIES } from '../../mocks/ingress/settings.ts';
import type { Path } from './options.ts';

export const loadOptions = z.strictObject({
  set: z.array(z.string()).default([]),
  vars: z.record(z.string(), z.string()).default({}),
});

export const runOptions = z.strictObject({
  seed: z.int().nonnegative().optional(),
  policy: z.enum(POLICIES).default('analyzer'),
  failOn: z.enum(['error', 'warning']).optional(),
});

/** A caller in JavaScript has no compiler to catch a misspelt option, which would quietly test something else. */
export function checkedOptions<Schema extends z.ZodType>(schema: Schema, options: unknown): z.output<Schema> {
  const { success, data, error } = schema.safeParse(options);
  if (success) return data;
  throw new TypeError(
    error.issues.map(({ path, message }) => `${['options', ...path].join('.')}: ${message}`).join('; '),
  );
}

export function pathOf(place: Path): string {
  if (typeof place === 'string') return place;
  if (typeof place?.href === 'string') return fileURLToPath(place.href);
  throw new TypeError(`expected a path or a file URL, got ${typeof place}`);
}

export function pathsOf(places: Path | readonly Path[]): string[] {
  const paths = [places].flat().map(pathOf);
  if (paths.length === 0) throw new TypeError('expected at least one path');
  return paths;
}

/** What a reader of `--json` gets: no undefined field, and nothing shared with our own state. */
export const asJson = <Value extends object>(value: Value): Value => JSON.parse(JSON.stringify(value));
