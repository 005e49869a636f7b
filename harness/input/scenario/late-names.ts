import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import type { RouteRef } from '../../../platform/routes.ts';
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

  constructor(
    private readonly objects: readonly KubeObject[],
    private readonly backends: readonly BackendPlan[],
    events: readonly Placed<ScenarioEvent>[],
  ) {
    this.events = events.toSorted((a, b) => a.step.atMs - b.step.atMs);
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
    const steps = () => this.events.map(({ step }) => step);
    const { route } = subject;
    if (route && !holdsRoute(this.objects, route)) {
      const brings = (event: ScenarioEvent) => holdsRoute(event.effects.objects ?? [], route);
      yield ['route', `route ${route.name}`, steps().filter(brings)];
    }
    const [pod, backend, index] = /^(.*)-(\d+)$/.exec(subject.pod ?? '') ?? [];
    // When an autoscaler or a rollout makes a pod, only the run can tell.
    const isPlanned = !steps().some(({ effects }) => effects.template?.name === backend);
    if (
      pod &&
      isPlanned &&
      this.backends.some(({ name, pods, autoscaler }) => name === backend && pods <= Number(index) && !autoscaler)
    ) {
      const adds = ({ effects: { resize } }: ScenarioEvent) =>
        resize !== undefined && resize.backend === backend && resize.pods > Number(index);
      yield ['pod', pod, steps().filter(adds)];
    }
  }
}

function holdsRoute(objects: readonly KubeObject[], { kind, namespace, name }: RouteRef): boolean {
  return objects.some(
    (object) => object.kind === kind && namespaceOf(object) === namespace && object.metadata.name === name,
  );
}

const overlaps = ({ atMs, untilMs = Infinity }: ScenarioEvent, window: Window) =>
  atMs < window.untilMs && untilMs > window.fromMs;

function origin(sources: readonly ScenarioEvent[], nowMs?: number): string {
  const { do: verb, line, atMs, untilMs } = sources[0] as ScenarioEvent;
  const until = untilMs === undefined ? '' : ` until ${formatDuration(untilMs)}`;
  const order = atMs === nowMs ? ', and events at one time happen in the order written' : '';
  return `the ${verb} on line ${line} adds it at ${formatDuration(atMs)}${until}${order}`;
}
