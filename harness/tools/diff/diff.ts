import { EnvironmentError } from '../../../platform/problems.ts';
import { someOf } from '../../../platform/wording.ts';
import type { DiffDetail, DiffVerdict, FigureDiff, Tolerance } from '../../../reports/diff/result.ts';
import type { Overrides } from '../../input/scenario/load-scenario.ts';
import type { Scenario } from '../../model/scenario.ts';
import { inOrder } from '../../parallel/in-order.ts';
import type { Workers } from '../../parallel/workers.ts';
import { replayCommand } from '../../run/replay-command.ts';
import type { Run } from '../../run/run-scenario.ts';
import type { Trial } from '../../run/trial.ts';
import { tracesIn, variationOf } from '../tune/trace-variation.ts';
import { changedInputs } from './changed-inputs.ts';
import { compareFigures, readingsOf, type SeedPair } from './figures.ts';
import type { VersionPair } from './versions.ts';

export const FIRST_SEEDS = 5;
export const DEFAULT_MAX_SEEDS = 40;

export interface DiffOptions {
  readonly overrides: Required<Overrides>;
  readonly tolerance: Tolerance;
  /** The most. Their number doubles from `FIRST_SEEDS` while any figure is unclear. */
  readonly seeds: number;
  readonly seed?: number | undefined;
  readonly keepsSeries: boolean;
}

function verdictOf(figures: readonly FigureDiff[]): DiffVerdict {
  const [isWorse, isBetter] = ['worse', 'better'].map((wanted) => figures.some(({ verdict }) => verdict === wanted));
  return isWorse ? (isBetter ? 'mixed' : 'worse') : isBetter ? 'better' : 'same';
}

/** Runs both versions of a scenario on the same seeds, until every figure is settled or the seeds run out. */
export async function diffScenario(
  { before, after, file }: VersionPair,
  options: DiffOptions,
  workers: Pick<Workers<Trial, Run>, 'count' | 'run'>,
): Promise<DiffDetail> {
  const name = (after ?? before)?.name ?? file;
  if (!before || !after) {
    return {
      diff: {
        name,
        file,
        verdict: after ? 'added' : 'removed',
        seeds: 0,
        changedInputs: [],
        figures: [],
        warnings: [],
      },
    };
  }
  const { overrides, tolerance, seed: firstSeed = after.seed } = options;
  const changes = changedInputs(before, after);
  const setFor = (scenario: Scenario, seed: number) => [
    ...overrides.set,
    ...(seed === firstSeed ? [] : variationOf(tracesIn(scenario), seed)),
  ];
  const trialOf = (scenario: Scenario, seed: number): Trial => ({
    source: { file: scenario.file, set: setFor(scenario, seed), vars: overrides.vars },
    settings: { seed, keepsDecisions: false, keepsSeries: options.keepsSeries && seed === firstSeed },
  });

  const pairs: SeedPair[] = [];
  const firstRuns: Run[] = [];
  // With the same inputs the runs are the same, so one seed shows it.
  const most = changes.length === 0 ? 1 : options.seeds;
  let figures: FigureDiff[] = [];
  for (let seeds = Math.min(FIRST_SEEDS, most); pairs.length < seeds; ) {
    const trials = Array.from({ length: seeds - pairs.length }, (_, index) => firstSeed + pairs.length + index).flatMap(
      (seed) => [trialOf(before, seed), trialOf(after, seed)],
    );
    let earlier: Run | undefined;
    for await (const [, run] of inOrder(trials, workers, workers.run)) {
      if (run.result.status === 'error') throw new EnvironmentError(`${file} could not run: ${run.result.reason}`);
      if (firstRuns.length < 2) firstRuns.push(run);
      if (earlier) pairs.push([readingsOf(earlier.result), readingsOf(run.result)]);
      earlier = earlier ? undefined : run;
    }
    figures = compareFigures(pairs, tolerance, seeds === most);
    if (figures.some(({ verdict }) => verdict === 'unclear')) seeds = Math.min(2 * seeds, most);
  }

  const [first, second] = firstRuns as [Run, Run];
  const vars = Object.entries(overrides.vars).map((pair) => pair.join('='));
  const replay = replayCommand(file, {
    seed: firstSeed,
    policy: 'analyzer',
    env: 'sim',
    set: overrides.set,
    var: vars,
  });
  const diff = {
    ...{ name, file, verdict: verdictOf(figures), seeds: pairs.length, changedInputs: changes, figures, replay },
    warnings: warningsOn(figures, first, second, most === 1 && changes.length > 0),
  };
  if (!second.series) return { diff };
  const outline = ({ result }: Run, policy: string) => ({ ...result, file, replay, policy, timeline: [], notices: [] });
  const baselines = [{ result: outline(first, 'before'), series: first.series }];
  return { diff, overlay: { result: outline(second, 'after'), series: second.series, baselines } };
}

function warningsOn(figures: readonly FigureDiff[], before: Run, after: Run, isOneSeed: boolean): string[] {
  const codes = new Set(before.result.notices.map(({ code }) => code));
  const about = (isMeant: (figure: FigureDiff) => boolean, say: (names: string) => string) =>
    figures.some(isMeant) ? [say(someOf(figures.filter(isMeant).map(({ name }) => name.replace(/^check: /, ''))))] : [];
  return [
    ...after.result.notices.flatMap(({ level, code, message }) =>
      level === 'warning' && !codes.has(code) ? `new: ${message}` : [],
    ),
    ...(after.result.summary.requests === 0
      ? ['it sends no request, so only its checks and weights are compared']
      : []),
    ...(isOneSeed ? ['one seed cannot tell a change from chance'] : []),
    ...about(
      ({ verdict }) => verdict === 'unclear',
      (names) => `the seeds differ too much to judge ${names}; try more --seeds`,
    ),
    ...about(
      ({ unit, before, after }) => unit === 'check' && before === 100 && after === 100,
      (names) => `both versions fail ${names}`,
    ),
    ...about(
      ({ unit, after }) => unit === 'check' && after === null,
      (names) => `no longer checked: ${names}`,
    ),
  ];
}
