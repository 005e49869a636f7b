import type { Decision, Warning } from '../../analyzer/ports/ports.ts';
import { readWeights } from '../../platform/annotations/weights.ts';
import { memoize } from '../../platform/grouping.ts';
import { textAt } from '../../platform/json.ts';
import type { RouteRef } from '../../platform/routes.ts';
import type { Moment, MomentDecision, PodWeight } from '../../reports/html/timeline.ts';
import type { Recording, TimedView } from '../model/recording.ts';

const MAX_WARNINGS = 5;

interface Wanted {
  /** These are kept whatever they take. */
  readonly failuresMs: readonly number[];
  /** The room for the others, as JSON. */
  readonly characters: number;
}

/** Every stretch in which a route's annotation and its reasons stood still, or as many as there is room for. */
export function momentsOf(recording: Recording, route: RouteRef, { failuresMs, characters }: Wanted): Moment[] {
  const { durationMs, world, events } = recording.scenario;
  const views = recording.viewsIn(route, { fromMs: 0, untilMs: durationMs });
  const decisions = recording.decisionsOn(route);
  const analyzers = new Set(decisions.map(({ analyzer }) => analyzer));
  // A route without a decision may have none for the reason that a warning gives.
  const warnings = recording.analyzerWarnings
    .filter(({ analyzer }) => analyzers.size === 0 || analyzers.has(analyzer))
    .sort((a, b) => a.atMs - b.atMs);

  const [viewsMs, warningsMs] = [views.map(({ atMs }) => atMs), warnings.map(({ atMs }) => atMs)];
  const arrivalsMs = decisions.map(({ atMs }) => atMs + world.annotationDelay);
  const startsMs = [...new Set([...viewsMs, ...arrivalsMs, ...warningsMs])]
    .filter((atMs) => atMs >= (viewsMs[0] ?? Infinity) && atMs < durationMs)
    .sort((a, b) => a - b);

  const podNames = podNamesByAddress(recording.objects);

  const momentAt = (index: number): Moment => {
    const atMs = startsMs[index] as number;
    const { annotation, capacityReduction } = (views[lastUpTo(viewsMs, atMs)] as TimedView).view;
    const decision = decisions[lastUpTo(arrivalsMs, atMs)];
    const last = lastUpTo(warningsMs, atMs);
    const recent = warnings.slice(Math.max(0, last + 1 - MAX_WARNINGS), last + 1);
    return {
      atSeconds: atMs / 1000,
      untilSeconds: (startsMs[index + 1] ?? durationMs) / 1000,
      annotation,
      capacityReduction,
      decision: decision && reasonsOf(decision),
      weights: decision || annotation === null ? undefined : weightsIn(annotation, podNames),
      warnings: messagesSince(decision?.atMs ?? 0, recent),
    };
  };

  const kept = new Map<number, Moment>();
  let used = 0;
  const keep = (timesMs: readonly number[], room: number) => {
    for (const atMs of coarseToFine(timesMs)) {
      if (used >= room) return;
      const index = lastUpTo(startsMs, atMs);
      if (index < 0 || kept.has(index)) continue;
      kept.set(index, momentAt(index));
      used += JSON.stringify(kept.get(index)).length;
    }
  };
  const reductionsMs = views
    .filter(({ view }, index) => view.capacityReduction !== (views[index - 1]?.view.capacityReduction ?? 0))
    .map(({ atMs }) => atMs);
  keep([...events.map(({ atMs }) => atMs), ...reductionsMs, ...warningsMs], characters / 2);
  keep(startsMs, characters);
  keep(failuresMs, Infinity);
  return [...kept.values()].sort((a, b) => a.atSeconds - b.atSeconds);
}

function reasonsOf({ atMs, weights, reductionReason, scriptCalls }: Decision): MomentDecision {
  const reasons = weights.map(({ pod, address, weight, reason }) => ({ pod: pod ?? address, address, weight, reason }));
  return { atSeconds: atMs / 1000, reasons, reductionReason, scriptCalls };
}

/** Of the pods that the run ended with. */
const podNamesByAddress = memoize((objects: Recording['objects']) => {
  const pods = objects.filter(({ kind }) => kind === 'Pod');
  return new Map(pods.map((pod) => [textAt(pod, 'status', 'podIP'), pod.metadata.name]));
});

function weightsIn(annotation: string, podNames: ReadonlyMap<string | undefined, string>): PodWeight[] {
  const { entries } = readWeights(annotation);
  return entries.map(({ address, weight }) => ({ pod: podNames.get(address) ?? address, address, weight }));
}

function messagesSince(fromMs: number, warnings: readonly Warning[]): string[] {
  return [...new Set(warnings.filter(({ atMs }) => atMs >= fromMs).map(({ message }) => message))];
}

/** The place of the last time that is not after `atMs`, or -1. */
function lastUpTo(sortedMs: readonly number[], atMs: number): number {
  let [low, high] = [0, sortedMs.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sortedMs[middle] as number) <= atMs) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** All the items, in an order that leaves them evenly spread wherever it is cut off. */
function* coarseToFine<Item>(items: readonly Item[]): Generator<Item> {
  yield* items.slice(0, 1);
  for (let stride = 2 ** Math.floor(Math.log2(items.length)); stride >= 1; stride /= 2) {
    for (let index = stride; index < items.length; index += 2 * stride) yield items[index] as Item;
  }
}
