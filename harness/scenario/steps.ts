import * as z from 'zod';
import { duration } from '../../platform/fields.ts';
import { isObject } from '../../platform/json.ts';
import { CHECKS } from '../checks/checks.ts';
import { EVENTS } from '../events/events.ts';
import type { Backends } from './backends.ts';
import type { Field } from './input/field.ts';
import { parse, parseMap } from './input/parse.ts';
import type { Vars } from './input/placeholders.ts';
import { nearest, shown, unknownWord } from './input/wording.ts';
import { type Manifests, readNamedManifests, UNREADABLE, withoutDuplicates } from './manifests.ts';
import type { Expectation, FieldProblem, ScenarioEvent } from './scenario.ts';
import { type Names, resolveSubject } from './subjects.ts';
import { checkEnd, checkStart, readWindow, WINDOW } from './windows.ts';

type Fields = Record<string, unknown>;

interface Kind {
  readonly fields: z.ZodRawShape;
  problems?(fields: Fields): FieldProblem[];
}

/** An event or a check, parsed, but with its names not yet looked up. */
interface Step<Times> {
  readonly field: Field;
  /** Undefined when it is no kind that we know. */
  readonly kind: string | undefined;
  readonly times: Partial<Times>;
  /** Those that are valid. */
  readonly fields: Fields;
}

export const EVENT_TIMES = { at: duration, until: duration.optional() };

function readKind(field: Field, key: string, noun: string, known: readonly string[]): string | undefined {
  if (!isObject(field.value)) return field.report(`expected a map, got ${shown(field.value)}`);
  const misspelt = field.at(key).isGiven
    ? undefined
    : field.keys().find((other) => other !== key && nearest(other, [key]));
  if (misspelt) return field.at(misspelt).report(unknownWord('key', misspelt, [key]), 'key');
  const name = parse(field.at(key), z.string());
  return name === undefined || known.includes(name) ? name : field.at(key).report(unknownWord(noun, name, known));
}

function readStep<Times extends z.ZodRawShape>(
  field: Field,
  [key, noun]: readonly [string, string],
  kinds: Readonly<Record<string, Kind>>,
  timeShape: Times,
): Step<z.output<z.ZodObject<Times>>> {
  const name = readKind(field, key, noun, Object.keys(kinds));
  const kind = name === undefined ? undefined : kinds[name];
  if (!isObject(field.value)) return { field, kind: name, times: {}, fields: {} };
  // With no kind to go by, only the times can be judged.
  const own = kind?.fields ?? Object.fromEntries(field.keys().map((other) => [other, z.unknown()]));
  const { valid, failed } = parseMap<z.ZodRawShape>(field, { [key]: z.unknown().optional(), ...own, ...timeShape });
  const pick = (shape: object) =>
    Object.fromEntries(Object.entries(valid).filter(([found]) => Object.hasOwn(shape, found)));
  const fields = pick(kind?.fields ?? {});
  if (kind && !Object.keys(own).some(failed)) {
    for (const problem of kind.problems?.(fields) ?? []) {
      (problem.field === undefined ? field : field.at(problem.field)).report(problem.message);
    }
  }
  return { field, kind: name, times: pick(timeShape) as Partial<z.output<z.ZodObject<Times>>>, fields };
}

export interface EventStep extends Step<{ at: number; until?: number }> {
  /** What its `file` holds. */
  readonly manifests: Manifests | undefined;
}

/** Events are read first, because the routes and pods that they add are names for everything else. */
export function readEventStep(field: Field, vars: Vars): EventStep {
  const step = readStep(field, ['do', 'event'], EVENTS, EVENT_TIMES);
  if (step.fields.file !== undefined) {
    return { ...step, manifests: withoutDuplicates(readNamedManifests(field.at('file'), vars)) };
  }
  return { ...step, manifests: step.kind === 'apply' || field.at('file').isGiven ? UNREADABLE : undefined };
}

export function addScaledPods({ field, kind, fields }: EventStep, backends: Backends): void {
  const mayScale = kind === 'scale' || (kind === undefined && field.at('pods').isGiven);
  const pods = typeof fields.pods === 'number' ? fields.pods : undefined;
  if (mayScale) backends.scale(field.at('backend').text ?? '', pods, field.at('pods'));
}

export function resolveEvent(step: EventStep, names: Names, durationMs: number): ScenarioEvent | undefined {
  const { field, kind, times, manifests } = step;
  if (times.at !== undefined) checkStart(field.at('at'), times.at, durationMs);
  if (times.until !== undefined) checkEnd(field.at('until'), times.at ?? 0, times.until, durationMs);
  const route = resolveSubject(field, step.fields, names);
  if (kind === undefined || times.at === undefined) return undefined;
  const file = manifests?.kept.map(({ object }) => object);
  const fields = { ...step.fields, ...(route && { route }), ...(file && { file }) };
  return { line: lineOf(field), do: kind, atMs: times.at, untilMs: times.until, fields };
}

export function readExpectation(field: Field, names: Names, durationMs: number): Expectation | undefined {
  const { kind, times, fields } = readStep(field, ['check', 'check'], CHECKS, WINDOW);
  const window = readWindow(field, times, durationMs);
  const route = resolveSubject(field, fields, names);
  if (kind === undefined) return undefined;
  return { line: lineOf(field), check: kind, ...window, fields: { ...fields, ...(route && { route }) } };
}

/** An item that `--set` added has no line of its own. */
const lineOf = (field: Field) => field.place().line ?? 1;
