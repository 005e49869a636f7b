import { countOf } from '../../../platform/wording.ts';
import type { AssumptionCheck, Objective, TuningResult } from '../../../reports/tune/result.ts';
import type { Conclusion } from './advice.ts';
import { assignmentsOf, assume, type Candidate, isAvailableInF5, throttles } from './candidates.ts';
import type { RunTrials, SweepPoint } from './measurement.ts';
import { commonResizing, DEFAULT_OBJECTIVE, type Plan, type PlannedScenario } from './plan.ts';
import { resultOf } from './result.ts';
import { size, type TrySize, withLoad, withPods } from './sizing.ts';
import { figuresOf, isRepeated, ranked, type Standing, standingOf } from './standings.ts';
import { variationOf } from './trace-variation.ts';
import {
  checkSupport,
  confirm,
  finalistsOf,
  findLeader,
  holdsOtherwise,
  isLadderUntried,
  type Lead,
  rematchOf,
} from './verdict.ts';
import { inWorstWindow, worstWindowAcross } from './worst-window.ts';

type Alternative = Pick<AssumptionCheck, 'topic' | 'name' | 'assumptions'>;

/** What F5's analyzer might do in place of ours, on both sides of each default. */
const ALTERNATIVES: readonly Alternative[] = [
  { topic: 'trigger', name: 'an earlier trigger', assumptions: { saturatedQueue: 2, saturatedPods: 60 } },
  { topic: 'trigger', name: 'a later trigger', assumptions: { saturatedQueue: 25, saturatedPods: 100 } },
  { topic: 'base', name: 'a base of running requests', assumptions: { throttleBase: 'running' } },
  { topic: 'base', name: 'a base of all requests in flight', assumptions: { throttleBase: 'in-flight' } },
  { topic: 'base', name: 'a fixed base for each pod', assumptions: { throttleBase: 'per-member' } },
  { topic: 'recovery', name: 'a quicker recovery', assumptions: { recoveryEvaluations: 1, holdAtLimit: '0s' } },
  { topic: 'recovery', name: 'a slower recovery', assumptions: { recoveryEvaluations: 5, holdAtLimit: '10m' } },
];

function alternativesTo(scenarios: readonly PlannedScenario[]): Alternative[] {
  return ALTERNATIVES.filter(({ assumptions }) =>
    scenarios.some((own) => own.throttleBase !== assumptions.throttleBase),
  );
}

/** Of those that throttle. The best that does not joins them. */
const FINALISTS = 3;
const MIN_REMATCH_SEEDS = 5;

/** One candidate, on the same seeds of every scenario. */
interface Entry {
  readonly candidate: Candidate;
  readonly seeds: number;
  readonly skippedSeeds?: number;
  readonly set?: readonly string[];
  readonly pods?: number;
  readonly loadMultiple?: number;
}

/** Runs one stage. `laterTrials` estimates how many the stages after it will ask for. */
type Play = (entries: readonly Entry[], stage: string, laterTrials?: number) => Promise<Standing[]>;

const rematchSeeds = ({ seeds }: Plan) => Math.min(seeds, Math.max(MIN_REMATCH_SEEDS, Math.ceil(seeds / 2)));

/** A pure function of the measurements. It asks for them in stages, and never twice for one trial. */
export async function tune(plan: Plan, runTrials: RunTrials): Promise<TuningResult> {
  let runs = 0;
  const play: Play = async (entries, name, laterTrials = 0) => {
    const trials = entries.flatMap((entry) => trialsOf(plan, entry));
    runs += trials.length;
    const left = [...(await runTrials(trials, { name, laterTrials }))];
    return entries.map(({ candidate, seeds }) => {
      const own = plan.scenarios.map(() => left.splice(0, seeds));
      return standingOf(candidate, own, objectivesOf(plan));
    });
  };
  const conclusion = await compareCandidates(plan, play);
  const sizing = await sizePool(plan, conclusion, play);
  return resultOf(plan, { ...conclusion, sizing, runs });
}

/** Throttling meets any limit by turning requests away, so here a rejection is a miss unless the objective allows it. */
async function sizePool(plan: Plan, { verdict, leader, standings }: Omit<Conclusion, 'runs'>, play: Play) {
  const resizing = commonResizing(plan.scenarios);
  const couldHelp = plan.scenarios.every(({ idle, objective }) =>
    idle.every(({ goodPercent }) => goodPercent > 0 && goodPercent >= objective.attainmentPercent),
  );
  if (!resizing || !(plan.pods || (verdict === 'none-meets-objective' && couldHelp))) return undefined;
  const neededOf = ({ attainmentPercent }: Objective) => attainmentPercent || DEFAULT_OBJECTIVE.attainmentPercent;
  const meets = ({ runs, meetsObjective }: Standing) =>
    meetsObjective &&
    plan.scenarios.every(({ objective }, index) => {
      const own = runs[index] ?? [];
      const figure = objective.rejectedPercent < 100 ? 'attainmentPercent' : 'goodputPercent';
      return Math.min(figuresOf([own])[figure].mean ?? 0, inWorstWindow(own, figure)) >= neededOf(objective);
    });
  const seeds = rematchSeeds(plan);
  const finalists = finalistsOf(leader, standings.filter(isAvailableInF5), 0);
  const attempt: TrySize = async (change) => {
    const isPresent = 'loadMultiple' in change && change.loadMultiple === 1;
    const name = 'pods' in change ? countOf(change.pods, 'pod') : `${change.loadMultiple} times the load`;
    const entries = finalists.map((candidate) => ({ candidate, seeds, ...change }));
    const played = isPresent ? finalists : await play(entries, name);
    const best = ranked(played).find(meets) ?? (ranked(played)[0] as Standing);
    return {
      candidate: best.id,
      goodputPercent: best.figures.goodputPercent,
      worstWindow: worstWindowAcross(best.runs),
      meetsObjective: meets(best),
    };
  };
  const attainmentPercent = Math.max(...objectivesOf(plan).map(neededOf));
  return { ...(await size(resizing, plan.pods, attempt)), attainmentPercent, seeds };
}

async function compareCandidates(plan: Plan, play: Play): Promise<Omit<Conclusion, 'runs'>> {
  const { scenarios, candidates, seeds } = plan;
  const throttling = Math.min(FINALISTS, candidates.filter(isAvailableInF5).filter(throttles).length);
  const freshTrials = (throttling + 1) * seeds * scenarios.length;
  const otherTrials = alternativesTo(scenarios).length * throttling * rematchSeeds(plan) * scenarios.length;

  const everyone = candidates.map((candidate) => ({ candidate, seeds }));
  const standings = await play(everyone, 'sweep', otherTrials + freshTrials);
  checkSupport(plan, standings);
  const field = standings.filter(isAvailableInF5);
  const swept = findLeader(field);
  const { verdict, leader } = swept;
  if (verdict === 'not-needed') return { ...swept, standings };

  if (verdict !== 'none-meets-objective' && isLadderUntried(standings)) {
    return { ...swept, verdict: 'no-clear-winner', standings };
  }
  const finalists = finalistsOf(leader, field, FINALISTS);
  const hasChoice = verdict !== 'none-meets-objective';
  const confirms = hasChoice && !leader.runs.some(isRepeated);
  const otherAssumptions = await assumeOtherwise(plan, swept, finalists, (entries, stage) =>
    play(entries, stage, confirms ? freshTrials : 0),
  );
  const unconfirmed = { ...swept, standings, otherAssumptions, chosen: hasChoice ? leader : undefined };
  if (!confirms) return unconfirmed;

  const entries = finalists.map((candidate) => ({ candidate, seeds, skippedSeeds: seeds }));
  const fresh = await play(entries, 'confirmation');
  // With one seed, only the fresh one can show that seeds change nothing.
  const isStale = leader.runs.some((own, index) => isRepeated([...own, ...(fresh[0]?.runs[index] ?? [])]));
  if (isStale) return unconfirmed;

  const { isAsGood, tied, holds } = confirm(swept, fresh);
  return {
    leader,
    standings,
    otherAssumptions,
    verdict: holds ? verdict : 'no-clear-winner',
    tied: verdict === 'clear' ? tied : swept.tied,
    chosen: isAsGood ? leader : undefined,
    confirmation: rematchOf(fresh, seeds, holds),
  };
}

async function assumeOtherwise(plan: Plan, { verdict }: Lead, finalists: readonly Standing[], play: Play) {
  const seeds = rematchSeeds(plan);
  const alternatives = alternativesTo(plan.scenarios);
  const entries = alternatives.flatMap(({ assumptions }) =>
    finalists.filter(throttles).map((candidate) => ({ candidate, seeds, set: assume(assumptions) })),
  );
  if (entries.length === 0) return [];
  const played = await play(entries, 'other assumptions');
  // With reduction off these assumptions play no part, so the sweep's runs serve again.
  const reused = (off: Standing) => {
    const runs = off.runs.map((own) => own.slice(0, seeds));
    return standingOf(off, runs, objectivesOf(plan));
  };
  return alternatives.map((alternative) => {
    const again = finalists.map((finalist) => (throttles(finalist) ? (played.shift() as Standing) : reused(finalist)));
    return { ...alternative, ...rematchOf(again, seeds, holdsOtherwise(verdict, again)) };
  });
}

const objectivesOf = ({ scenarios }: Plan) => scenarios.map(({ objective }) => objective);

function trialsOf(
  { scenarios }: Plan,
  { candidate, seeds, skippedSeeds = 0, set = [], pods, loadMultiple }: Entry,
): SweepPoint[] {
  return scenarios.flatMap(({ firstSeed, objective: { ttftMs, itlMs }, set: own, traces, resizing }, scenario) => {
    const resized = resizing
      ? [...(pods ? withPods(resizing, pods) : []), ...(loadMultiple ? withLoad(resizing, loadMultiple) : [])]
      : [];
    const played = traces.map((trace) => ({ ...trace, speed: trace.speed * (loadMultiple ?? 1) }));
    return Array.from({ length: seeds }, (_, index) => {
      const seed = firstSeed + skippedSeeds + index;
      const all = [...own, ...resized, ...variationOf(played, seed), ...assignmentsOf(candidate), ...set];
      return { scenario, set: all, seed, limits: { ttftMs, itlMs } };
    });
  });
}
