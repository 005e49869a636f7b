import { type KubeObject, qualifiedName } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { routeId } from '../../../platform/routes.ts';
import type { BackendPlan, Expectation, ScenarioEvent, Subject, Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';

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
    this.firstRoutes = new Set(objects.map(idOf));
    for (const step of steps) for (const object of step.effects.objects ?? []) addTo(this.bringers, idOf(object), step);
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
      else field.origin.findings.note('warning', 'pod-not-in-window', `line ${step.line}: ${problem}`);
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

const idOf = (object: KubeObject) => `${object.kind} ${qualifiedName(object)}`;

const overlaps = ({ atMs, untilMs = Infinity }: ScenarioEvent, window: Window) =>
  atMs < window.untilMs && untilMs > window.fromMs;

function origin(sources: readonly ScenarioEvent[], nowMs?: number): string {
  const { do: verb, line, atMs, untilMs } = sources[0] as ScenarioEvent;
  const until = untilMs === undefined ? '' : ` until ${formatDuration(untilMs)}`;
  const order = atMs === nowMs ? ', and events at one time happen in the order written' : '';
  return `the ${verb} on line ${line} adds it at ${formatDuration(atMs)}${until}${order}`;
}
