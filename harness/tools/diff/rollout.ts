import { formatDuration } from '../../../platform/duration.ts';
import { listAt } from '../../../platform/json.ts';
import type { BackendPlan, Scenario, Window } from '../../model/scenario.ts';
import { backendAsRun, bothOf, differ, type Sides, writtenIn } from './simulated.ts';
import { backendPairs, hasStartupTime, reachIn, startAllowedMs } from './unexercised.ts';

const ASSUMED_START_MS = 60_000;
/** A rollout is watched until its first pods have been replaced, and for a minute more. */
const [WATCHED_PODS, WATCHED_AFTER_MS, MOST_WATCHED_MS] = [4, 60_000, 1_800_000];

export interface AddedRollout {
  readonly backends: readonly string[];
  readonly window: Window;
  /** As for `--set`, so that `run` can replay it. */
  readonly set: Sides<readonly string[]>;
}

/** For the backends whose change shows only as pods start and end, where the scenario rolls out none as its manifest says. */
export function rolloutFor(sides: Sides<Scenario>): AddedRollout | undefined {
  const [, after] = sides;
  const { isLoaded } = reachIn(after);
  const turnoverOf = (plan: BackendPlan, scenario: Scenario) => {
    const { life, strategy, server, startupMs, terminationGraceMs, needs, pods } = backendAsRun(plan, scenario);
    const room = scenario.supplies.map(({ amount }) => [amount, needs, pods]);
    return [
      life,
      strategy,
      server,
      startupMs,
      terminationGraceMs,
      scenario.world.terminationGrace,
      scenario.defaults,
      room,
    ];
  };
  const isRolledOut = (own: BackendPlan, { events }: Scenario) =>
    (!own.life || hasStartupTime(own)) &&
    events.some(
      ({ effects, fields }) =>
        effects.templates?.some((plan) => plan.id === own.id) &&
        (fields.maxSurge ?? fields.maxUnavailable) === undefined,
    );
  const pairs = backendPairs(sides).filter(
    (pair) =>
      isLoaded(pair[1]) &&
      differ(pair, (plan, at) => turnoverOf(plan, sides[at])) &&
      bothOf(pair, (plan, at) => isRolledOut(plan, sides[at])).includes(false),
  );
  if (pairs.length === 0) return undefined;

  // Probes and strategies matter only if loading takes time. The earlier ones are known to have allowed for it.
  const startMsOf = ([was]: Sides<BackendPlan>) => Math.min(ASSUMED_START_MS, startAllowedMs(was) / 2);
  const lengthsMs = pairs.flatMap((pair) =>
    pair.map(({ pods, startupMs, life, strategy }) => {
      const readyMs = Math.max(
        startupMs || (life ? startMsOf(pair) : 0),
        life?.startup?.delayMs ?? 0,
        life?.readiness?.delayMs ?? 0,
      );
      return (
        Math.min(pods, WATCHED_PODS) * (readyMs + (strategy?.minReadyMs ?? 0)) +
        (life?.preStopMs ?? 0) +
        WATCHED_AFTER_MS
      );
    }),
  );
  const settledMs = Math.max(after.warmupMs, Math.min(...after.load.map(({ fromMs }) => fromMs)));
  const fromMs = Math.round(settledMs + Math.min(WATCHED_AFTER_MS, (after.durationMs - settledMs) / 2));
  const untilMs = fromMs + Math.round(Math.min(MOST_WATCHED_MS, Math.max(...lengthsMs)));
  const [at, until] = [fromMs, untilMs].map(formatDuration);
  const set = bothOf(sides, (scenario, side) => {
    const events = new Map(
      pairs.map((pair) => {
        const { name, life } = pair[side];
        const to = life && !hasStartupTime(pair[side]) ? `, to: {startupTime: ${formatDuration(startMsOf(pair))}}` : '';
        return [name, `{at: ${at}, do: rollout, backend: ${name}${to}}`];
      }),
    );
    const count = listAt(writtenIn(scenario), 'events').length;
    return [
      `duration=${formatDuration(Math.max(untilMs, ...sides.map(({ durationMs }) => durationMs)))}`,
      ...[...events.values()].map((event, index) => `events[${count + index}]=${event}`),
      // The scenario's own checks know nothing of it, and have been judged without it.
      `expect=[{check: failed, max: 0, from: ${at}, until: ${until}}]`,
    ];
  });
  return { backends: [...new Set(pairs.map(([, now]) => now.name))], window: { fromMs, untilMs }, set };
}
