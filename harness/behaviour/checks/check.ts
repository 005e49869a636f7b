import * as z from 'zod';
import type { Decision } from '../../../analyzer/ports/ports.ts';
import type { MemberView } from '../../../mocks/ingress/route-state.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { duration, percent } from '../../../platform/fields.ts';
import { round } from '../../../platform/numbers.ts';
import type { Recording } from '../../model/recording.ts';
import type { CheckNeeds, Subject, Window } from '../../model/scenario.ts';
import { isSubject } from '../../model/tally.ts';
import {
  backendName,
  type Declaration,
  type FieldProblem,
  podName,
  type Resolved,
  routeName,
  ruleIndex,
} from '../declaration.ts';

export interface Verdict {
  readonly passed: boolean;
  readonly observed: number | readonly number[] | null;
  readonly saw: string;
  readonly atMs?: number;
}

/** A time in which a check could not observe its subject. */
export interface Gap extends Window {
  /** Such as `the route had no annotation`. */
  readonly why: string;
}

/** One kind of `expect[].check`. */
export interface CheckKind<Shape extends z.ZodRawShape = z.ZodRawShape> extends Declaration<Shape> {
  /** What it measures, such as `weight`. A result adds the subject: `weight of llama-0 on chat`. */
  title(fields: Resolved<Shape>): string;
  /** Such as `at most 20%`. */
  expected(fields: Resolved<Shape>): string;
  needs?(fields: Resolved<Shape>): CheckNeeds;
  /** Where it could not observe its subject. It fails if one falls in its window, whatever it saw elsewhere. */
  gaps(fields: Resolved<Shape>, window: Window, recording: Recording): Gap[];
  /** Whether, given no `rule`, it counts the requests of all the route's rules. */
  readonly spansRules?: true;
  judge(fields: Resolved<Shape>, window: Window, recording: Recording): Verdict;
  /** What the analyzer's last decision says of a failure. By default, its reason for the subject's weight. */
  explain?(decision: Decision): string;
}

export const defineCheck = <Shape extends z.ZodRawShape>(kind: CheckKind<Shape>) => kind;

/** One route, or with none every request. */
export const anyRoute = { route: routeName.optional(), rule: ruleIndex };

/** A pod or a backend on a route. */
export const routeMember = {
  route: routeName,
  rule: ruleIndex,
  pod: podName.optional(),
  backend: backendName.optional(),
};
export const A_MEMBER = ['pod', 'backend'];

export const NO_ANNOTATION = 'the route had no annotation in the window';
export const NO_ROUTE = 'the route did not exist in the window';

/** The members of a rule that a check means. A backend is one of the rule's Services, or else a workload behind one. */
export function membersMeant(subject: Subject, members: readonly MemberView[], { backendsByPod }: Recording) {
  const isService = members.some(({ backend }) => backend === subject.backend);
  return members.filter(({ pod, backend }) =>
    isSubject(subject, pod, isService ? [backend] : (backendsByPod.get(pod)?.names ?? [])),
  );
}

export interface Bounds {
  readonly min?: number | undefined;
  readonly max?: number | undefined;
  readonly eventually?: boolean;
}

/** The values of a check's subject at one moment. With none, the moment has no data. */
interface TimedValues {
  readonly atMs: number;
  readonly values: readonly number[];
}

export const eventually = z
  .boolean()
  .default(false)
  .describe('Whether one moment of the window will do, in place of all.');

export const noData = (why: string): Verdict => ({ passed: false, observed: null, saw: `no data: ${why}` });

export function boundProblems({ min = -Infinity, max = Infinity }: Bounds): FieldProblem[] {
  return min > max ? [{ field: 'min', message: 'is above max, so the check could never pass' }] : [];
}

/** How one kind of value is written, bounded and judged. */
function scale<Value extends z.ZodType<number>>(value: Value, format: (value: number) => string) {
  // Rounded, so that 20.000000000000004 is not over 20.
  const margin = (value: number, { min = -Infinity, max = Infinity }: Bounds) =>
    Math.min(round(value, 9) - min || 0, max - round(value, 9) || 0);
  const verdict = (value: number, bounds: Bounds): Verdict => ({
    passed: margin(value, bounds) >= 0,
    observed: round(value, 6),
    saw: format(value),
  });
  return {
    fields: {
      min: value.optional().describe('The least value that passes.'),
      max: value.optional().describe('The greatest value that passes.'),
    },

    expected({ min, max, eventually }: Bounds): string {
      const when = eventually ? ' at some moment' : '';
      if (min === undefined) return `at most ${format(max ?? Infinity)}${when}`;
      if (max === undefined) return `at least ${format(min)}${when}`;
      return `${min === max ? `exactly ${format(min)}` : `${format(min)} to ${format(max)}`}${when}`;
    },

    format,
    verdict,

    /** Decided by the worst moment, or for `eventually` by the first that holds, or else the best. */
    verdictOver(moments: readonly TimedValues[], bounds: Bounds, whyEmpty: string): Verdict {
      const worst = <Item extends { margin: number }>(items: Item[]) =>
        items.reduce((a, b) => (b.margin < a.margin ? b : a));
      const judged = moments
        .filter(({ values }) => values.length > 0)
        .map(({ atMs, values }) => worst(values.map((value) => ({ atMs, value, margin: margin(value, bounds) }))));
      if (judged.length === 0) return noData(whyEmpty);
      const { atMs, value } = bounds.eventually
        ? (judged.find(({ margin }) => margin >= 0) ?? judged.reduce((a, b) => (b.margin > a.margin ? b : a)))
        : worst(judged);
      return { ...verdict(value, bounds), saw: `${format(value)} at ${formatDuration(atMs)}`, atMs };
    },
  };
}

const plain = (value: number) => String(Math.abs(value) < 1 ? Number(value.toPrecision(3)) : round(value, 2));

export const PERCENTS = scale(percent, (value) => `${plain(value)}%`);
export const NUMBERS = scale(z.number(), plain);
export const COUNTS = scale(z.int().min(0), String);
export const DURATIONS = scale(duration, (valueMs) => formatDuration(Number(valueMs.toPrecision(4))));
export const TOKEN_RATES = scale(z.number().min(0), (value) => `${plain(value)} tokens/s`);
export const RATIOS = scale(
  z.number('expected a ratio, such as 1.1, since there is a versus').min(0),
  (value) => `${round(value, 3)}×`,
);

export type Scale = Pick<typeof NUMBERS, 'expected'>;

/** The common part of a check that holds a value to `min` or `max`. It needs one of those, and one of each of `others`. */
export const boundedBy = ({ expected }: Scale, ...others: string[][]) => ({
  needsOneOf: [...others, ['min', 'max']],
  problems: boundProblems,
  expected,
});
