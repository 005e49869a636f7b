import * as z from 'zod';
import type { Overlaps } from '../run/overlaps.ts';
import type { Stage } from '../run/stage.ts';
import type { FieldProblem, Resolved } from '../scenario/scenario.ts';

export type Undo = () => void | Promise<void>;

/**
 * One verb of `events[].do`. The scenario reader knows the fields `pod`, `backend`, `route`, `rule` and `file` by
 * their names: it checks that they exist and resolves them.
 */
export interface EventKind<Shape extends z.ZodRawShape = z.ZodRawShape> {
  /** Beside `at`, `do` and `until`. */
  readonly fields: Shape;
  problems?(fields: z.output<z.ZodObject<Shape>>): FieldProblem[];
  /** Makes it happen, and returns what `until` is to do. `lasts` says whether there is an `until`. */
  start(
    fields: Resolved<z.output<z.ZodObject<Shape>>>,
    stage: Stage & { readonly overlaps: Overlaps },
    lasts: boolean,
  ): Undo | Promise<Undo>;
}

export const defineEvent = <Shape extends z.ZodRawShape>(kind: EventKind<Shape>) => kind;

/** One pod, one backend's pods, or with neither every pod. */
export const podTarget = { pod: z.string().optional(), backend: z.string().optional() };
