import * as z from 'zod';
import { duration } from '../../../platform/fields.ts';
import { isObject } from '../../../platform/json.ts';
import { listOf, nearest, shown, unknownWord } from '../../../platform/wording.ts';
import { CHECKS } from '../../behaviour/checks/checks.ts';
import type { Declaration, FieldProblem } from '../../behaviour/declaration.ts';
import { EVENTS } from '../../behaviour/events/events.ts';
import { backendOf } from '../../model/pods.ts';
import type { EventEffects, Expectation, ScenarioEvent, Subject } from '../../model/scenario.ts';
import { type Field, Overlay } from '../document/field.ts';
import { anyOf, has, mapOf, schemaOf, when } from '../document/json-schema.ts';
import { parse, parseMap } from '../document/parse.ts';
import type { Vars } from '../document/placeholders.ts';
import type { Backends, KnownBackend } from './backends.ts';
import { type Manifests, readNamedManifests, UNREADABLE, withoutDuplicates } from './manifests.ts';
import { type Names, resolveSubject } from './subjects.ts';
import { checkEnd, checkStart, readWindow, WINDOW } from './windows.ts';

type Fields = Record<string, unknown>;

/** An event or a check, parsed, but with its names not yet looked up. */
interface Step<Times> {
  readonly field: Field;
  /** Undefined when it is no kind that we know. */
  readonly kind: string | undefined;
  readonly times: Partial<Times>;
  /** Those that are valid. */
  readonly fields: Fields;
  /** Whether that is all of them. */
  readonly isWhole: boolean;
}

const EVENT_TIMES = {
  at: duration.describe('When it happens, such as `1m30s`.'),
  until: duration.optional().describe('When it is undone.'),
};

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
  kinds: Readonly<Record<string, Declaration>>,
  timeShape: Times,
): Step<z.output<z.ZodObject<Times>>> {
  const name = readKind(field, key, noun, Object.keys(kinds));
  const kind = name === undefined ? undefined : kinds[name];
  if (!isObject(field.value)) return { field, kind: name, times: {}, fields: {}, isWhole: false };
  // With no kind to go by, only the times can be judged.
  const variant = kind?.variant && field.at(kind.variant.when).isGiven ? kind.variant.fields : {};
  const own = kind
    ? { ...kind.fields, ...variant }
    : Object.fromEntries(field.keys().map((other) => [other, z.unknown()]));
  const { valid, failed } = parseMap<z.ZodRawShape>(field, { [key]: z.unknown().optional(), ...own, ...timeShape });
  const pick = (shape: object) =>
    Object.fromEntries(Object.entries(valid).filter(([found]) => Object.hasOwn(shape, found)));
  const fields = pick(kind?.fields ?? {});
  const isWhole = kind !== undefined && !Object.keys(own).some(failed);
  if (isWhole) reportAll(field, problemsOf(kind, fields));
  if (kind?.simOnly) field.at(key).markSimOnly(kind.simOnly);
  return { field, kind: name, times: pick(timeShape) as Partial<z.output<z.ZodObject<Times>>>, fields, isWhole };
}

function problemsOf(kind: Declaration, fields: Fields): FieldProblem[] {
  const lacking = (kind.needsOneOf ?? []).filter((keys) => keys.every((key) => fields[key] === undefined));
  return [...lacking.map((keys) => ({ message: `needs ${listOf(keys)}` })), ...(kind.problems?.(fields) ?? [])];
}

function reportAll(item: Field, problems: readonly FieldProblem[]): void {
  for (const { field, message } of problems) (field === undefined ? item : item.at(field)).report(message);
}

/** Its kind picks its other keys, so that an editor offers only those. */
function shapeOf(key: string, description: string, kinds: Readonly<Record<string, Declaration>>, times: z.ZodRawShape) {
  const names = Object.entries(kinds).map(([name, kind]) => z.literal(name).describe(kind.description));
  const common = { [key]: z.union(names).describe(description), ...times };
  const allOf = Object.entries(kinds).map(([name, { fields, variant, needsOneOf = [] }]) => {
    const rules = needsOneOf.map((keys) => anyOf(...keys.map((each) => has(each))));
    if ('pod' in fields && 'backend' in fields) rules.push({ not: has('pod', 'backend') });
    const formOf = (shape: z.ZodRawShape) => {
      const own = schemaOf(mapOf(shape, rules.length > 0 ? { allOf: rules } : {}));
      return {
        ...own,
        properties: { ...Object.fromEntries(Object.keys(common).map((each) => [each, true])), ...own.properties },
      };
    };
    const form = variant
      ? { ...when(has(variant.when), formOf({ ...fields, ...variant.fields })), else: formOf(fields) }
      : formOf(fields);
    return when({ properties: { [key]: { const: name } }, ...has(key) }, form);
  });
  return z.object(common).meta({ allOf });
}

export const eventShape = () => shapeOf('do', 'What happens.', EVENTS, EVENT_TIMES);
export const checkShape = () =>
  shapeOf('check', 'What is measured. A check fails when its window has no data.', CHECKS, WINDOW);

export interface EventStep extends Step<{ at: number; until?: number }> {
  /** What its `file` holds. */
  readonly manifests: Manifests | undefined;
  readonly effects: EventEffects;
}

/** Events are read first, because the routes and pods that they add are names for everything else. */
export function readEventStep(field: Field, vars: Vars): EventStep {
  const step = readStep(field, ['do', 'event'], EVENTS, EVENT_TIMES);
  const kind = EVENTS[step.kind ?? ''];
  const file = field.at('file');
  const unread = file.isGiven || kind?.fields.file ? UNREADABLE : undefined;
  const manifests = step.fields.file === undefined ? unread : withoutDuplicates(readNamedManifests(file, vars));
  const fields = { ...step.fields, ...(manifests && { file: manifests.kept.map(({ object }) => object) }) };
  return { ...step, fields, manifests, effects: (step.isWhole && kind?.effects?.(fields)) || {} };
}

export function addResizedPods({ field, isWhole, effects: { resize } }: EventStep, backends: Backends): void {
  if (resize) backends.resize(resize.backend, resize.pods, field.at('pods'));
  // A mistake may hide how many pods it adds.
  else if (!isWhole && field.at('pods').isGiven) backends.resize(field.at('backend').text ?? '', undefined, field);
}

/** Reads each `to` on top of those of the rollouts that are in force when it begins. */
export function withTemplates(steps: readonly EventStep[], backends: Backends): EventStep[] {
  const rollouts = steps
    .filter(({ fields }) => fields.to !== undefined)
    .sort((a, b) => (a.times.at ?? 0) - (b.times.at ?? 0));
  const changesInForce = new Map<KnownBackend, { change: Field; untilMs: number }[]>();
  const templatesOf = ({ field, fields, times: { at = 0, until = Infinity } }: EventStep) =>
    (field.at('backend').isGiven ? backends.named(String(fields.backend)) : backends.all).flatMap((backend) => {
      const layers = (changesInForce.get(backend) ?? []).filter(({ untilMs }) => untilMs > at);
      // Changes that end together are kept as one, so that a long series of rollouts costs no more each.
      const merged = layers.at(-1)?.untilMs === until ? layers.pop() : undefined;
      layers.push({ change: merged ? new Overlay(merged.change, field.at('to')) : field.at('to'), untilMs: until });
      changesInForce.set(backend, layers);
      const whole = layers.map(({ change }) => change).reduce((under, over) => new Overlay(under, over));
      return backends.revise(backend, whole) ?? [];
    });
  const revised = new Map(rollouts.map((step) => [step, templatesOf(step)]));
  return steps.map((step) => {
    const templates = revised.get(step);
    return templates
      ? { ...step, fields: { ...step.fields, to: templates }, effects: { ...step.effects, templates } }
      : step;
  });
}

function resolved({ field, fields }: Step<unknown>, names: Names) {
  const route = resolveSubject(field, fields, names);
  const { rule, pod: written, backend } = fields as Subject;
  const pod = written && names.backends.podNamed(written);
  return {
    line: lineOf(field),
    subject: { route, rule, pod, backend },
    fields: { ...fields, ...(route && { route }), ...(pod && { pod }) },
  };
}

export function resolveEvent(step: EventStep, names: Names, durationMs: number): ScenarioEvent | undefined {
  const { field, kind, times, effects } = step;
  if (times.at !== undefined) checkStart(field.at('at'), times.at, durationMs);
  if (times.until !== undefined) checkEnd(field.at('until'), times.at ?? 0, times.until, durationMs);
  const common = resolved(step, names);
  if (kind === undefined || times.at === undefined) return undefined;
  return { ...common, do: kind, atMs: times.at, untilMs: times.until, effects };
}

/** For an event that is otherwise right, once every backend is known. */
export function checkEventOnBackends(field: Field, event: ScenarioEvent, backends: Backends): void {
  const { problemsOn } = EVENTS[event.do] ?? {};
  if (!problemsOn) return;
  const { pod, backend = pod && backendOf(pod) } = event.subject;
  const reached = backend === undefined ? backends.plans : backends.plansNamed(backend);
  reportAll(field, problemsOn(reached, event.fields));
}

export function readExpectation(field: Field, names: Names, durationMs: number): Expectation | undefined {
  const step = readStep(field, ['check', 'check'], CHECKS, WINDOW);
  const window = readWindow(field, step.times, durationMs);
  const common = resolved(step, names);
  if (step.kind === undefined) return undefined;
  const needs = (step.isWhole && CHECKS[step.kind]?.needs?.(common.fields)) || {};
  return { ...common, check: step.kind, ...window, needs };
}

/** An item that `--set` added has no line of its own. */
const lineOf = (field: Field) => field.place().line ?? 1;
