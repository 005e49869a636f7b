import * as z from 'zod';
import type { KubeObject } from '../../../platform/cluster.ts';
import { objectId } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { duration } from '../../../platform/fields.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { isObject } from '../../../platform/json.ts';
import { routeId } from '../../../platform/routes.ts';
import { listOf, nearest, shown, unknownWord } from '../../../platform/wording.ts';
import { CHECKS } from '../../behaviour/checks/checks.ts';
import type { Declaration, FieldProblem } from '../../behaviour/declaration.ts';
import { EVENTS } from '../../behaviour/events/events.ts';
import { backendOf } from '../../model/pods.ts';
import type { BackendPlan, EventEffects, Expectation, ScenarioEvent, Subject, Window } from '../../model/scenario.ts';
import { type Field, Overlay } from '../document/field.ts';
import { anyOf, has, mapOf, schemaOf, when } from '../document/json-schema.ts';
import type { OutputOf } from '../document/parse.ts';
import { parse, parseMap } from '../document/parse.ts';
import type { Vars } from '../document/placeholders.ts';
import type { Backends, KnownBackend } from './backends/backends.ts';
import { type Manifests, readNamedManifests, UNREADABLE, withoutDuplicates } from './manifests/manifests.ts';
import { checkEnd, checkStart, type Names, readWindow, resolveSubject, WINDOW } from './subjects.ts';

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
  const misspelt = field.has(key) ? undefined : field.keys().find((other) => other !== key && nearest(other, [key]));
  if (misspelt) return field.at(misspelt).report(unknownWord('key', misspelt, [key]), 'key');
  const name = parse(field.at(key), z.string());
  return name === undefined || known.includes(name) ? name : field.at(key).report(unknownWord(noun, name, known));
}

function readStep<Times extends z.ZodRawShape>(
  field: Field,
  [key, noun]: readonly [string, string],
  kinds: Readonly<Record<string, Declaration>>,
  timeShape: Times,
): Step<OutputOf<Times>> {
  const name = readKind(field, key, noun, Object.keys(kinds));
  const kind = name === undefined ? undefined : kinds[name];
  if (!isObject(field.value)) return { field, kind: name, times: {}, fields: {}, isWhole: false };
  // With no kind to go by, only the times can be judged.
  const variant = kind?.variant && field.has(kind.variant.when) ? kind.variant.fields : {};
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
  return { field, kind: name, times: pick(timeShape) as Partial<OutputOf<Times>>, fields, isWhole };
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
      const open = Object.fromEntries(Object.keys(common).map((each) => [each, true]));
      return { ...own, properties: { ...open, ...own.properties } };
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
  else if (!isWhole && field.has('pods')) backends.resize(field.at('backend').text ?? '', undefined, field);
}

/** Reads each `to` on top of those of the rollouts that are in force when it begins. */
export function withTemplates(steps: readonly EventStep[], backends: Backends): EventStep[] {
  const rollouts = steps
    .filter(({ fields }) => fields.to !== undefined)
    .sort((a, b) => (a.times.at ?? 0) - (b.times.at ?? 0));
  const changesInForce = new Map<KnownBackend, { change: Field; untilMs: number }[]>();
  const templatesOf = ({ field, fields, times: { at = 0, until = Infinity } }: EventStep) =>
    (field.has('backend') ? backends.named(String(fields.backend)) : backends.all).flatMap((backend) => {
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
  // An item that `--set` added has no line of its own.
  const { line = 1 } = field.place();
  const subject = { route, rule, pod, backend };
  return { line, subject, fields: { ...fields, ...(route && { route }), ...(pod && { pod }) } };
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

/** An event or a check, and where it was written. */
export interface Placed<Step> {
  readonly field: Field;
  readonly step: Step;
}

/** Finds events and checks that come when their route, which an `apply` brings, or their pod, which a `scale` adds, is not there. */
export class LateNames {
  /** In the order in which they begin. */
  private readonly events: readonly Placed<ScenarioEvent>[];
  private readonly firstRoutes: ReadonlySet<string>;
  private readonly bringers = new Map<string, ScenarioEvent[]>();
  private readonly scalings: ReadonlyMap<string | undefined, ScenarioEvent[]>;
  /** The first size of each backend whose pods only `scale` events add. Of others, only the run can tell. */
  private readonly planned: Map<string, number>;

  constructor(
    objects: readonly KubeObject[],
    backends: readonly BackendPlan[],
    events: readonly Placed<ScenarioEvent>[],
  ) {
    this.events = events.toSorted((a, b) => a.step.atMs - b.step.atMs);
    const steps = this.events.map(({ step }) => step);
    this.firstRoutes = new Set(objects.map(objectId));
    for (const step of steps)
      for (const object of step.effects.objects ?? []) addTo(this.bringers, objectId(object), step);
    this.scalings = groupBy(steps, ({ effects }) => effects.resize?.backend);
    const isPlanned = ({ id, name, names, autoscaler }: BackendPlan) =>
      id === name && !autoscaler && names.every((other) => other === name || !this.scalings.has(other));
    this.planned = new Map(backends.filter(isPlanned).map(({ name, pods }) => [name, pods]));
    for (const { name } of steps.flatMap(({ effects }) => effects.templates ?? [])) this.planned.delete(name);
  }

  checkEvents(): void {
    const rankOf = new Map(this.events.map(({ step }, rank) => [step, rank]));
    for (const [rank, { field, step }] of this.events.entries()) {
      for (const [key, name, sources] of this.lateSubjects(step.subject)) {
        const begun = sources.filter((source) => (rankOf.get(source) as number) < rank);
        // A pod that has come and gone is left to the run, since any `scale` may take it away.
        if (begun.some(({ untilMs = Infinity }) => key === 'pod' || untilMs > step.atMs)) continue;
        field.at(key).report(`${name} does not exist at ${formatDuration(step.atMs)}; ${origin(sources, step.atMs)}`);
      }
    }
  }

  checkExpectation({ field, step }: Placed<Expectation>): void {
    for (const [key, name, sources] of this.lateSubjects(step.subject)) {
      if (sources.some((source) => overlaps(source, step))) continue;
      const problem = `${name} does not exist in the check's window; ${origin(sources)}`;
      // That a pod has nothing before it comes may be the very point, but a missing route can only give no data.
      if (key === 'route') field.at(key).report(problem);
      else field.note('pod-not-in-window', `line ${step.line}: ${problem}`, 'warning');
    }
  }

  private *lateSubjects(subject: Subject): Generator<['route' | 'pod', string, ScenarioEvent[]]> {
    const { route } = subject;
    if (route && !this.firstRoutes.has(routeId(route)))
      yield ['route', `route ${route.name}`, this.bringers.get(routeId(route)) ?? []];
    const [pod, backend = '', index] = /^(.*)-(\d+)$/.exec(subject.pod ?? '') ?? [];
    if (pod && (this.planned.get(backend) ?? Infinity) <= Number(index)) {
      const adds = ({ effects: { resize } }: ScenarioEvent) => (resize?.pods ?? 0) > Number(index);
      yield ['pod', pod, (this.scalings.get(backend) ?? []).filter(adds)];
    }
  }
}

const overlaps = ({ atMs, untilMs = Infinity }: ScenarioEvent, window: Window) =>
  atMs < window.untilMs && untilMs > window.fromMs;

function origin(sources: readonly ScenarioEvent[], nowMs?: number): string {
  const { do: verb, line, atMs, untilMs } = sources[0] as ScenarioEvent;
  const until = untilMs === undefined ? '' : ` until ${formatDuration(untilMs)}`;
  const order = atMs === nowMs ? ', and events at one time happen in the order written' : '';
  return `the ${verb} on line ${line} adds it at ${formatDuration(atMs)}${until}${order}`;
}
