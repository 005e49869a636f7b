import { isDeepStrictEqual } from 'node:util';
import { EnvironmentError } from '../../../platform/problems.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import type { DiffDetail, DiffVerdict, FigureDiff, ScenarioDiff, Tolerance } from '../../../reports/diff/result.ts';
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

type Runner = Pick<Workers<Trial, Run>, 'count' | 'run'>;

/** A new scenario has nothing to be worse than, but is run once, so that a broken one does not come in unremarked. */
async function unpaired(
  { before, after, file, removedNames = [] }: VersionPair,
  { overrides, seed }: DiffOptions,
  workers: Runner,
): Promise<ScenarioDiff> {
  const outline = { name: (after ?? before)?.name ?? file, file, changedInputs: [], figures: [] };
  if (!after) return { ...outline, verdict: 'removed', seeds: 0, warnings: [] };
  const settings = { seed: seed ?? after.seed, keepsDecisions: false, keepsSeries: false };
  const { result } = await workers.run({ source: { file: after.file, ...overrides }, settings });
  if (result.status === 'error') throw new EnvironmentError(`${file} could not run: ${result.reason}`);
  const failed = result.expectations.filter(({ passed }) => !passed).map(({ description }) => description);
  const warnings = [
    ...(failed.length > 0 ? [`it fails ${someOf(failed)}`] : []),
    ...result.notices.flatMap(({ level, message }) => (level === 'warning' ? message : [])),
    ...(removedNames.length > 0
      ? [`if it replaces ${someOf(removedNames)}, give it that name, and the two will be compared`]
      : []),
  ];
  return { ...outline, verdict: 'added', seeds: 1, warnings };
}

/** Runs both versions of a scenario on the same seeds, until every figure is settled or the seeds run out. */
export async function diffScenario(pair: VersionPair, options: DiffOptions, workers: Runner): Promise<DiffDetail> {
  const { before, after, file, sharedInputs = [] } = pair;
  if (!before || !after) return { diff: await unpaired(pair, options, workers) };
  const { name } = after;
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
    name,
    file,
    verdict: verdictOf(figures),
    seeds: pairs.length,
    changedInputs: changes,
    sharedInputs,
    figures,
    replay,
    warnings: [
      ...changedTerms(before, after, first, second),
      ...warningsOn(figures, first, second, most === 1 && changes.length > 0),
    ],
  };
  if (!second.series) return { diff };
  const outline = ({ result }: Run, policy: string) => ({ ...result, file, replay, policy, timeline: [], notices: [] });
  const baselines = [{ result: outline(first, 'before'), series: first.series }];
  return { diff, overlay: { result: outline(second, 'after'), series: second.series, baselines } };
}

/** A change to how the runs are measured or judged can hide a loss, or pass for a gain. */
function changedTerms(before: Scenario, after: Scenario, { result: first }: Run, { result: second }: Run): string[] {
  const terms = { duration: 'durationMs', warmup: 'warmupMs', objective: 'objective' } as const;
  const changed = Object.entries(terms).flatMap(([name, key]) =>
    isDeepStrictEqual(before[key], after[key]) ? [] : name,
  );
  const limits = second.expectations.flatMap(({ description, expected }) => {
    const earlier = first.expectations.filter((each) => each.description === description).map((each) => each.expected);
    return earlier.length === 0 || earlier.includes(expected)
      ? []
      : `${description} now expects ${expected}, and before ${earlier[0]}`;
  });
  return [
    ...(changed.length > 0 ? [`the ${listOf(changed, 'and')} changed, so the figures are not measured alike`] : []),
    ...limits,
  ];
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
