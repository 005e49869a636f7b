import { type Decide, type DecisionState, decide, type RouteOutcome } from '../../../analyzer/decide/decide.ts';
import { LADDERS, type LadderState, startLadder, stepLadder } from '../../../analyzer/decide/ladder.ts';
import { AGGRESSIVENESS } from '../../../analyzer/spec.ts';
import { PRESETS, type Preset, reductionAssignments } from './candidates.ts';

// A ladder acts on a run only through the reduction that it writes. So all presets whose ladders stay at 0 from start
// to end give the same run as `off`, and one of those runs serves for the others.

/** Our analyzer, with every preset's ladder stepped beside its own on the same health, until each would rise. */
export function watchLadders() {
  const idle = new Set(PRESETS);
  const shadows = new WeakMap<DecisionState, Map<string, LadderState>>();
  const watching: Decide = (input, before) => {
    const decided = decide(input, before);
    const { outcomes, state } = decided;
    if (outcomes.some(({ reduction }) => reduction)) idle.clear();
    if (idle.size < 2) return decided;

    const { routes, nowMs } = input;
    const { assumptions } = input.settings;
    const [known, next] = [shadows.get(before), new Map<string, LadderState>()];
    // After an edit of the resource the controller changes the ladders' state, which these cannot follow.
    if (!known && before.pods.size > 0) idle.clear();
    for (const preset of AGGRESSIVENESS.filter((one) => idle.has(one))) {
      const ladder = assumptions.ladder ?? LADDERS[preset];
      for (const [index, { id, found }] of routes.entries()) {
        const { judged } = outcomes[index] as RouteOutcome;
        const from = known?.get(`${preset} ${id}`) ?? startLadder(found.reduction, judged.pods, nowMs);
        const stepped = stepLadder(from, { ladder, judged, route: judged, nowMs, assumptions });
        if (from.percent > 0 || stepped.state.percent > 0) idle.delete(preset);
        next.set(`${preset} ${id}`, stepped.state);
      }
    }
    shadows.set(state, next);
    return decided;
  };
  return { decide: watching, idle };
}

/** The settings that a ladder at 0 never reads. */
const OF_LADDER =
  /^(analyzer\.script\.dynamicCapacityReduction\.\w+|assumptions\.(throttleBase|recoveryEvaluations|holdAtLimit))=/;

/** Trials whose assignments differ in no others are one run while their ladders are idle. */
export const withoutLadder = (set: readonly string[]) => set.filter((assignment) => !OF_LADDER.test(assignment));

export const setsPreset = (set: readonly string[], preset: Preset) =>
  reductionAssignments(preset).every((assignment) => set.includes(assignment));
