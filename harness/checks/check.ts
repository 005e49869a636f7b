import type * as z from 'zod';
import type { Recording } from '../run/recording.ts';
import type { FieldProblem, Resolved, Window } from '../scenario/scenario.ts';

export interface Verdict {
  readonly passed: boolean;
  readonly observed: number | readonly number[] | null;
  readonly saw: string;
  readonly atMs?: number;
}

type Fields<Shape extends z.ZodRawShape> = Resolved<z.output<z.ZodObject<Shape>>>;

/**
 * One kind of `expect[].check`. The scenario reader knows the fields `pod`, `backend`, `route` and `rule` by their
 * names: it checks that they exist and belong together, and resolves them.
 */
export interface CheckKind<Shape extends z.ZodRawShape = z.ZodRawShape> {
  /** Beside `check`, `from` and `until`. */
  readonly fields: Shape;
  problems?(fields: z.output<z.ZodObject<Shape>>): FieldProblem[];
  /** Such as `weight of llama-0 on chat`. */
  subject(fields: Fields<Shape>): string;
  /** Such as `at most 20%`. */
  expected(fields: Fields<Shape>): string;
  /** PromQL that the run is to ask throughout the window. */
  query?(fields: Fields<Shape>): string;
  judge(fields: Fields<Shape>, window: Window, recording: Recording): Verdict;
}

export const defineCheck = <Shape extends z.ZodRawShape>(kind: CheckKind<Shape>) => kind;
