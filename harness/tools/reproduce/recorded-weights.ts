import { formatDuration } from '../../../platform/duration.ts';
import { round, sum } from '../../../platform/numbers.ts';
import type { Window } from '../../model/scenario.ts';
import { assumed, type DraftRoute, type Noted, under } from './draft.ts';
import type { CheckedRule } from './subjects.ts';
import { splitUnder } from './subjects.ts';

const MAX_VERSIONS = 2000;
/** With no load to follow, a longer wait between two versions shows nothing more. */
const MAX_GAP_PERIODS = 6;
/** For a change to reach the ingress, on kind too. */
const ARRIVAL_MS = 5000;

type Version = { readonly atMs: number; readonly annotation: string | undefined };

/**
 * Each route's `versions` in the scenario's time, of which the first is in force from the start. By `endMs` the last has
 * reached the ingress; it is 0 with no history. `load` is the time that the recorded load stands for, by the cluster's clock.
 */
export function recordedWeights(routes: readonly DraftRoute[], periodMs: number, load: Window | undefined) {
  const all = routes.flatMap(({ history }) => history.slice(-MAX_VERSIONS));
  const timesMs = [...new Set(all.map(({ atMs = Number.NaN }) => atMs))].sort((a, b) => a - b);
  const isTimed = routes.every(({ history }) =>
    history.every(({ atMs = Number.NaN }, at) => atMs > (history[at - 1]?.atMs ?? -Infinity)),
  );
  const followed =
    isTimed && load && timesMs.some((atMs) => atMs > load.fromMs && atMs < load.untilMs) ? load : undefined;
  const placed = new Map<number, number>();
  for (const [at, atMs] of timesMs.entries()) {
    const beforeMs = timesMs[at - 1] ?? atMs;
    const isInLoad = followed && atMs <= followed.untilMs;
    const ownMs = isInLoad
      ? Math.max(0, atMs - followed.fromMs)
      : Math.max(
          (placed.get(beforeMs) ?? 0) + Math.min(atMs - beforeMs, MAX_GAP_PERIODS * periodMs),
          followed ? followed.untilMs - followed.fromMs : 0,
        );
    placed.set(atMs, Math.round(ownMs));
  }

  const loadMs = load ? load.untilMs - load.fromMs : 0;
  const versions = new Map<DraftRoute, Version[]>();
  for (const route of routes.filter(({ history }) => history.length > 0)) {
    const history = route.history.slice(-MAX_VERSIONS);
    const evenMs = Math.max(periodMs, 1000 * Math.floor(loadMs / history.length / 1000));
    const timed = history.map(({ atMs = 0, annotation }, at) => ({
      atMs: isTimed ? (placed.get(atMs) as number) : at * evenMs,
      annotation,
    }));
    const atStart = timed.findLastIndex(({ atMs }) => atMs === 0);
    versions.set(route, timed.slice(Math.max(0, atStart)));
  }
  const notes = [
    'The weights as they were recorded. They cannot respond to the simulation. With pinned: false these do not happen.',
    ...(isTimed ? [] : [assumed('the times of the versions, which the dump does not tell. They are spread evenly.')]),
    ...(isTimed && !followed ? [`A wait of over ${MAX_GAP_PERIODS} periods between two versions is cut to that.`] : []),
    ...(sum([...versions.values()].map(({ length }) => length)) < sum(routes.map(({ history }) => history.length))
      ? ['The earliest versions are left out.']
      : []),
  ];
  const changes = [...versions]
    .flatMap(([{ label }, own]) => own.slice(1).map((version) => ({ ...version, label })))
    .sort((a, b) => a.atMs - b.atMs);
  const endMs = changes.length > 0 ? 1000 * Math.ceil(((changes.at(-1)?.atMs ?? 0) + ARRIVAL_MS) / 1000) : 0;
  const events = changes.map(({ atMs, label, annotation = null }) => ({
    at: formatDuration(atMs),
    do: 'set-annotation',
    route: label,
    recorded: true,
    value: annotation,
  }));
  return { versions, endMs, events: under(notes, events) };
}

/** Where the recorded weights oscillate, healthy ones move half as much at most. */
export function steadinessChecks(
  { route, rule, scope, target }: CheckedRule,
  { versions, endMs }: ReturnType<typeof recordedWeights>,
  periodMs: number,
): Noted[] {
  if (endMs === 0 || !rule.inspected.findings.some(({ code }) => code === 'oscillating-weights')) return [];
  const splits = (versions.get(route) ?? []).map(({ annotation }) => splitUnder(annotation, rule, scope).pods);
  const gains = splits.flatMap((split, at) =>
    [...split].map(([pod, percent]) => Math.max(0, percent - ((splits[at - 1] ?? split).get(pod) ?? 0))),
  );
  const max = round((sum(gains) * periodMs) / endMs / 2, 2);
  const check = { check: 'weight-movement', ...target, until: formatDuration(endMs), max };
  return under('The recorded weights oscillate, and healthy ones move half as much at most.', [check]);
}
