import { pairUp } from '../../../platform/grouping.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import { type DiffDetail, type FigureDiff, type Tolerance, verdictOf } from '../../../reports/diff/result.ts';
import { BLOCKING_CHECK } from '../../../reports/run/result.ts';
import type { Overrides } from '../../input/scenario/load-scenario.ts';
import type { Scenario } from '../../model/scenario.ts';
import { inOrder } from '../../parallel/in-order.ts';
import type { Workers } from '../../parallel/workers.ts';
import { replayCommand } from '../../run/replay-command.ts';
import { tracesIn, variationOf } from '../tune/trace-variation.ts';
import { ByRoute, textsOf } from './by-route.ts';
import { changedInputs } from './changed-inputs.ts';
import { compareFigures, type Figure, SEEDS_TO_PASS } from './figures.ts';
import { FAILED, type ReadingTrial, type ReadRun } from './readings.ts';
import { type AddedRollout, rolloutFor } from './rollout.ts';
import { bothOf, differ, easedTerms, type Sides, systemOf, type Traffic, testOf, trafficOf } from './simulated.ts';
import { doubtsOn } from './unsimulated.ts';
import type { VersionPair } from './versions.ts';

export const DEFAULT_MAX_SEEDS = 40;
/** The figures are judged after this many seeds, and then after each half as many again. */
const FIRST_SEEDS = 5;

export interface DiffOptions {
  readonly overrides: Required<Overrides>;
  readonly tolerance: Tolerance;
  /** The most. */
  readonly seeds: number;
  readonly seed?: number | undefined;
  readonly keepsSeries: boolean;
}

type Runner = Pick<Workers<ReadingTrial, ReadRun>, 'count' | 'run'>;

interface Comparison extends DiffOptions {
  readonly sides: Sides<Scenario>;
  readonly file: string;
  readonly seed: number;
  readonly traffic: readonly Traffic[];
  readonly order: Sides<readonly number[]>;
  readonly isAlike: boolean;
}

/** Numbers them, so that a worker knows when to read the files afresh. */
let comparisons = 0;

async function readRun(workers: Runner, trial: ReadingTrial, file: string): Promise<ReadRun> {
  const run = await workers.run(trial);
  if (run.result.status === 'error') throw new EnvironmentError(`${file} could not run: ${run.result.reason}`);
  return run;
}

/** Runs both versions on the same seeds, until a figure is worse, none can be, or the seeds run out. */
async function compare(comparison: Comparison, workers: Runner, rollout?: AddedRollout) {
  const { sides, file, overrides, tolerance, traffic, isAlike, seed: firstSeed } = comparison;
  const most = isAlike ? 1 : comparison.seeds;
  const hasOtherPods = rollout !== undefined || differ(sides, (side) => systemOf(side).backends);
  const number = ++comparisons;
  const trialOf = (side: 0 | 1, seed: number): ReadingTrial => {
    // The first seed is a plain run. On the others, a load draws the same arrivals wherever it is in the list.
    const isFirst = seed === firstSeed;
    const variation = isFirst ? [] : variationOf(tracesIn(sides[side]), seed);
    return {
      comparison: number,
      source: {
        ...overrides,
        file: sides[side].file,
        set: [...overrides.set, ...variation, ...(rollout?.set[side] ?? [])],
      },
      settings: { seed, keepsDecisions: false, keepsSeries: comparison.keepsSeries && isFirst },
      traffic: traffic.map(({ loads }) => loads[side]),
      window: rollout?.window,
      order: isFirst ? undefined : comparison.order[side],
    };
  };
  const runs: Sides<ReadRun>[] = [];
  for (let seeds = Math.min(FIRST_SEEDS, most); ; seeds = Math.min(Math.floor(1.5 * seeds), most)) {
    const trials = Array.from({ length: 2 * (seeds - runs.length) }, (_, at) =>
      trialOf(at % 2 ? 1 : 0, firstSeed + runs.length + (at >> 1)),
    );
    let earlier: ReadRun | undefined;
    for await (const [, run] of inOrder(trials, workers, (trial) => readRun(workers, trial, file))) {
      if (earlier) runs.push([earlier, run]);
      earlier = earlier ? undefined : run;
    }
    const readings = runs.map((pair) => bothOf(pair, (run) => run.readings));
    const figures = compareFigures(readings, { tolerance, isAlike, hasOtherPods, isLastLook: seeds === most });
    const isAny = (wanted: Figure['verdict']) => figures.some(({ verdict }) => verdict === wanted);
    if (seeds < most && !isAny('worse') && (seeds < SEEDS_TO_PASS || isAny('unclear'))) continue;
    return { figures, runs, first: runs[0] as Sides<ReadRun>, rollout };
  }
}

/** A new scenario has nothing to be worse than, but must pass. */
async function added({ file, removedNames = [] }: VersionPair, after: Scenario, options: DiffOptions, workers: Runner) {
  const settings = { seed: options.seed ?? after.seed, keepsDecisions: false };
  const run = await readRun(
    workers,
    { comparison: ++comparisons, source: { file: after.file, ...options.overrides }, settings, traffic: [] },
    file,
  );
  const checks = run.readings.filter(({ unit }) => unit === 'check');
  const figures = compareFigures([[[], checks]], { tolerance: options.tolerance, isLastLook: true });
  const warnings = [
    ...run.result.notices.flatMap(({ level, message }) => (level === 'warning' ? message : [])),
    ...(removedNames.length > 0
      ? [`if it replaces ${someOf(removedNames)}, give it that name, and the two will be compared`]
      : []),
  ];
  const byRoute = new ByRoute([after, after], []);
  const replay = replayOf(file, options.overrides, settings.seed);
  return {
    verdict: 'added',
    seeds: 1,
    routes: byRoute.inputs([]),
    figures: byRoute.figures(figures),
    warnings,
    replay,
  } as const;
}

function removed({ file, changedFiles = [] }: VersionPair) {
  if (changedFiles.length === 0) return { verdict: 'removed' } as const;
  const message = `it is removed in the change that alters ${someOf(changedFiles)}, which it tested; make those two changes apart`;
  return { verdict: 'unclear', unsimulated: [{ subject: file, message, routes: [] }] } as const;
}

function replayOf(file: string, { set, vars }: Required<Overrides>, seed: number, more: readonly string[] = []) {
  const assignments = Object.entries(vars).map((pair) => pair.join('='));
  return replayCommand(file, { seed, policy: 'analyzer', env: 'sim', set: [...set, ...more], var: assignments });
}

export async function diffScenario(pair: VersionPair, options: DiffOptions, workers: Runner): Promise<DiffDetail> {
  const { before, after, file, sharedInputs = [] } = pair;
  const outline = { name: (after ?? before)?.name ?? file, file };
  if (!before || !after) {
    const own = after ? await added(pair, after, options, workers) : removed(pair);
    return { diff: { ...outline, seeds: 0, changedInputs: [], figures: [], warnings: [], ...own } };
  }
  const sides = [before, after] as const;
  const isNewSystem = differ(sides, systemOf);
  const isAlike = !isNewSystem && !differ(sides, testOf);
  const comparison = { ...options, ...trafficOf(sides), seed: options.seed ?? after.seed, sides, file, isAlike };
  const plain = await compare(comparison, workers);
  const rollout = plain.figures.some(({ verdict }) => verdict === 'worse') ? undefined : rolloutFor(sides);
  const rolled = rollout && (await compare(comparison, workers, rollout));

  const byRoute = new ByRoute(sides, comparison.traffic);
  const asWritten = byRoute.figures(plain.figures);
  const inRollout = byRoute
    .figures(rolled?.figures.filter(({ unit }) => unit !== 'hours') ?? [])
    .map((figure) => ({ ...figure, name: `${figure.name}, in a rollout` }));
  const figures = [...asWritten, ...inRollout];
  const shown = rolled && verdictOf(inRollout) !== 'same' ? rolled : plain;
  const changes = changedInputs(sides);
  const eased = easedTerms(sides);
  const easing = eased.length > 0 ? [`the test is easier or different at ${someOf(eased)}`] : [];
  const doubts = [
    ...doubtsOn(sides, changes, plain.runs),
    ...blindSpots(asWritten, isNewSystem, easing, rolled?.first).map((each) => ({
      ...each,
      subject: `${file}: ${each.message}`,
      isSimulated: false,
    })),
  ];
  const unsimulated = doubts.flatMap(({ subject, message, about, isSimulated }) =>
    isSimulated ? [] : { subject, message, routes: byRoute.reaching(about) },
  );
  const verdict = verdictOf(figures, unsimulated);
  const replay = replayOf(file, options.overrides, comparison.seed, shown.rollout?.set[1]);
  const diff = {
    ...outline,
    verdict,
    seeds: Math.max(plain.runs.length, rolled?.runs.length ?? 0),
    changedInputs: textsOf(changes),
    sharedInputs,
    routes: byRoute.inputs(isAlike && verdict === 'same' ? [] : changes),
    figures,
    unsimulated,
    addedRollouts: rollout?.backends,
    replay,
    warnings: [
      ...changedTerms(sides, plain.first),
      ...(isNewSystem ? [] : easing),
      ...warningsOn(asWritten, plain.first),
    ],
  };
  const simulated = doubts.flatMap(({ isSimulated, subject }) => (isSimulated ? subject : []));
  const [earlier, later] = bothOf(shown.first, ({ result, series }, side) => ({
    result: { ...result, file, replay, policy: side ? 'after' : 'before', notices: [] },
    series,
  }));
  return { diff, simulated, overlay: later.series && { ...later, baselines: [earlier] } };
}

/** The ways in which figures can be alike and prove nothing. */
function blindSpots(
  figures: readonly FigureDiff[],
  isNewSystem: boolean,
  easing: readonly string[],
  rolled?: Sides<ReadRun>,
) {
  const spots: { message: string; about?: string | undefined }[] = [];
  for (const text of isNewSystem ? easing : [])
    spots.push({ message: `${text}, which could hide a loss; change the test and the system apart` });
  for (const { route, before, after } of figures.filter(({ name }) => name === FAILED)) {
    const [where, about] = [route ? `to ${route}` : 'past the routes', route?.replace(/.*\//, '')];
    if (before !== null && after === null) spots.push({ about, message: `no request is sent ${where} any more` });
    if (isNewSystem && before === 100 && after === 100)
      spots.push({ about, message: `neither version serves a request ${where}` });
  }
  if (
    rolled?.every(({ result }) =>
      result.notices.some(({ code, level }) => code === 'cannot-start' && level === 'warning'),
    )
  )
    spots.push({ message: 'neither version can start the pods of the added rollout' });
  return spots;
}

function changedTerms(sides: Sides<Scenario>, [{ result: first }, { result: second }]: Sides<ReadRun>): string[] {
  const terms = { duration: 'durationMs', warmup: 'warmupMs', objective: 'objective' } as const;
  const changed = Object.entries(terms).flatMap(([name, key]) => (differ(sides, (side) => side[key]) ? name : []));
  const checks = pairUp(
    first.expectations.filter(({ check }) => check !== BLOCKING_CHECK),
    second.expectations,
    ({ description, expected }) => description + expected,
    ({ description }) => description,
  );
  return [
    ...(changed.length > 0 ? [`the ${listOf(changed, 'and')} changed, so the figures are not measured alike`] : []),
    ...checks.flatMap(([was, now]) => {
      if (was && !now) return `no longer checked: ${was.description}`;
      return was && was.expected !== now?.expected
        ? `${was.description} now expects ${now?.expected}, and before ${was.expected}`
        : [];
    }),
  ];
}

function warningsOn(figures: readonly FigureDiff[], [{ result: before }, { result: after }]: Sides<ReadRun>): string[] {
  const known = new Set(before.notices.map(({ code }) => code));
  const failing = figures.filter(({ unit, before, after }) => unit === 'check' && before === 100 && after === 100);
  const blocking = new Set(after.expectations.flatMap(({ check, saw }) => (check === BLOCKING_CHECK ? saw : [])));
  return [
    ...after.notices.flatMap(({ level, code, message }) =>
      level === 'warning' && !known.has(code) && !blocking.has(message) ? `new: ${message}` : [],
    ),
    ...(after.summary.requests === 0 ? ['it sends no request, so only its checks and weights are compared'] : []),
    ...(failing.length > 0
      ? [`both versions fail ${someOf(failing.map(({ name }) => name.replace(/^check: /, '')))}`]
      : []),
  ];
}
