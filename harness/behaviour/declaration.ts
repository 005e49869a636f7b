import * as z from 'zod';
import type { KubeObject } from '../../platform/cluster.ts';
import type { RouteRef } from '../../platform/routes.ts';
import type { BackendPlan } from '../model/scenario.ts';

/** Something wrong with an event or check, or with one of its fields. */
export interface FieldProblem {
  readonly field?: string;
  readonly message: string;
}

type Written<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** The fields once the reader has found the `route`, read the manifests in the `file`, and made each workload's template of `to`. */
export type Resolved<Shape extends z.ZodRawShape, Fields = Written<Shape>> = {
  readonly [Key in keyof Fields]: Key extends 'route'
    ? RouteRef | Extract<Fields[Key], undefined>
    : Key extends 'file'
      ? readonly KubeObject[]
      : Key extends 'to'
        ? readonly BackendPlan[]
        : Fields[Key];
};

/**
 * What a kind of event or check says of itself. The reader, the JSON Schema and the manual's tables all come from it.
 * The reader knows `pod`, `backend`, `route`, `rule` and `file` by name, and checks that they exist and go together.
 */
export interface Declaration<Shape extends z.ZodRawShape = z.ZodRawShape> {
  readonly description: string;
  /** Beside its name and its times. Each has a description of its own. */
  readonly fields: Shape;
  /** Fields that take the place of some of those, when the key `when` is given. */
  readonly variant?: { readonly when: string; readonly fields: z.ZodRawShape };
  /** Of each list, at least one field must be given. */
  readonly needsOneOf?: readonly (readonly string[])[];
  /** Why `kind` cannot do it. A single field says that with `withTraits`. */
  readonly simOnly?: string;
  problems?(fields: Written<Shape>): FieldProblem[];
}

export const routeName = z.string().describe('The name of a route, or `namespace/name`.');
export const ruleIndex = z.int().min(0).optional().describe("One of the route's rules, counted from 0.");
export const podName = z.string().describe('One pod, such as `llama-0`.');
export const backendName = z.string().describe('The name of a backend.');
