import { statSync } from 'node:fs';
import { refusal } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { countOf } from '../../../platform/wording.ts';
import type { SweepProgress } from '../../../reports/text/progress.ts';
import { loadScenario, type Overrides } from '../../input/scenario/load-scenario.ts';
import { inOrder } from '../../parallel/in-order.ts';
import { digestOf, type Fingerprint, fingerprintOf, PRODUCT } from '../../parallel/shards/fingerprint.ts';
import { startWorkers, type Workers } from '../../parallel/workers.ts';
import type { Trial } from '../../run/trial.ts';
import { setsPreset, withoutLadder } from './idle-ladders.ts';
import {
  MEASURING,
  type Measurement,
  type RunTrials,
  type SweepPoint,
  type SweepStage,
  trialOf,
} from './measurement.ts';
import type { Plan } from './plan.ts';
import type { RunLog, SavedRun } from './run-log.ts';
import { tune } from './tune.ts';

function stampOf(file: string): string {
  const status = statSync(file, { throwIfNoEntry: false });
  return [status?.ino, status?.size, status?.mtimeMs].join();
}

/** All that the result of a trial depends on. */
export class SweepInputs {
  /** Of all the scenarios, in turn. */
  readonly files: readonly string[];
  /** Of each scenario. */
  private readonly fingerprints: readonly Fingerprint[][];
  /** As a shard's record has them, from which `merge` must find the same keys. */
  private readonly recordedOverrides: Overrides;
  private readonly stamps: ReadonlyMap<string, string>;

  constructor(
    private readonly plan: Plan,
    /** For `merge`, the build that ran the shards. The overrides are then those of their records. */
    private readonly product?: typeof PRODUCT,
  ) {
    const { overrides } = plan;
    const scenarios = plan.scenarios.map(({ file }) => loadScenario(file, overrides));
    const inputFiles = scenarios.map((scenario) => scenario.inputFiles);
    this.recordedOverrides = product ? overrides : Secrets.of(scenarios).hideIn(overrides);
    this.files = inputFiles.flat();
    this.stamps = new Map(this.files.map((file) => [file, stampOf(file)]));
    this.fingerprints = inputFiles.map(fingerprintOf);
  }

  /** Two trials have one key only if they must give the same. The scenario counts by content, not by its place. */
  keyOf({ scenario, ...trial }: SweepPoint): string {
    return digestOf(
      JSON.stringify([this.product ?? PRODUCT, this.fingerprints[scenario], this.recordedOverrides, trial]),
    );
  }

  trialAt(point: SweepPoint): Trial {
    return trialOf(this.plan.scenarios[point.scenario]?.file as string, this.plan.overrides, point);
  }

  /** Each trial reads the files anew, so after an edit its result would be saved under the old content's key. */
  checkUnchanged(): void {
    for (const [file, stamp] of this.stamps) {
      if (stampOf(file) !== stamp) throw refusal(file, 'changed during the sweep; start it again');
    }
  }
}

/** Runs a stage's trials on other machines, and gives `keep` each result as it arrives, with its trial's index. */
export type RunElsewhere = (
  trials: readonly Trial[],
  title: string,
  keep: (measurement: Measurement, index: number) => void,
) => Promise<void>;

export interface SweepMeans {
  readonly inputs: SweepInputs;
  readonly workerCount: number;
  readonly progress: SweepProgress;
  readonly signal: AbortSignal;
  readonly log: RunLog | undefined;
  /** The runs of shards. */
  readonly given?: readonly SavedRun[];
  /** In place of the workers. */
  readonly elsewhere?: RunElsewhere;
}

/** Runs each trial once: on workers, unless its result is already known or another trial's run serves for it. */
export class Sweep {
  /** Those that this sweep has asked for and has. */
  readonly runs = new Map<string, SavedRun>();
  private readonly given: ReadonlyMap<string, SavedRun>;
  /** The runs in which no ladder rose, by the key of their trial without its ladder. */
  private readonly idleRuns = new Map<string, Measurement>();
  private workers: Workers<Trial, Measurement> | undefined;
  private closing: Promise<void> | undefined;

  constructor(private readonly means: SweepMeans) {
    this.given = new Map(means.given?.map((run) => [run.key, run]));
    // Runs under way are given up, since one may take minutes. The sweep's owner hears of a failure to close.
    means.signal.addEventListener('abort', () => this.close().catch(() => {}));
  }

  readonly runTrials: RunTrials = async (trials, stage) => {
    await this.complete(trials, stage);
    return trials.map((trial) => this.runs.get(this.means.inputs.keyOf(trial))?.measurement as Measurement);
  };

  knowsAll(trials: readonly SweepPoint[]): boolean {
    return trials.every((trial) => this.find(this.means.inputs.keyOf(trial)));
  }

  async complete(trials: readonly SweepPoint[], stage: SweepStage): Promise<void> {
    const { inputs, workerCount, progress, signal, log, elsewhere } = this.means;
    const wanted = new Map(trials.map((trial) => [inputs.keyOf(trial), trial]));
    const fresh = [...wanted].filter(([key]) => !this.runs.has(key));
    const reused = fresh.flatMap(([key]) => this.find(key) ?? []);
    for (const run of reused) this.keep(run);
    if (reused.length > 0) progress.say(`${stage.name}: reused ${reused.length} of ${countOf(fresh.length, 'run')}`);
    else if (this.runs.size === 0 && log?.runs.size) {
      progress.say(
        `${log.file}: kept, but did not reuse, ${countOf(log.runs.size, 'run')} of another build, input or setting`,
      );
    }
    if (reused.length === fresh.length) return;

    signal.throwIfAborted();
    const missing = fresh.filter(([key]) => !this.runs.has(key));
    const keep = ([key, trial]: [string, SweepPoint], measurement: Measurement) => {
      inputs.checkUnchanged();
      this.keep({ key, trial, measurement });
    };
    if (elsewhere) {
      const all = missing.map(([, point]) => inputs.trialAt(point));
      return elsewhere(all, stage.name, (measurement, index) =>
        keep(missing[index] as [string, SweepPoint], measurement),
      );
    }

    this.workers ??= startWorkers(MEASURING, workerCount, { isInterruptible: true });
    const { workers } = this;
    progress.begin(stage, fresh.length, reused.length);
    // Each is saved as it ends, and not in its turn, so that a signal loses none.
    const attempt = async (entry: [string, SweepPoint]) => {
      keep(entry, this.idleRunOf(entry[1]) ?? (await workers.run(inputs.trialAt(entry[1]))));
      progress.advance();
      signal.throwIfAborted();
    };
    try {
      for await (const _ of inOrder(missing, workers, attempt));
    } finally {
      // After a signal, the failures of the ended workers are only its echo.
      signal.throwIfAborted();
    }
  }

  say(text: string): void {
    this.means.progress.say(text);
  }

  async close(): Promise<void> {
    this.closing ??= this.workers?.close();
    await this.closing;
  }

  private find(key: string): SavedRun | undefined {
    return this.runs.get(key) ?? this.given.get(key) ?? this.means.log?.runs.get(key);
  }

  private idleKeyOf(trial: SweepPoint): string {
    return this.means.inputs.keyOf({ ...trial, set: withoutLadder(trial.set) });
  }

  private idleRunOf(trial: SweepPoint): Measurement | undefined {
    const run = this.idleRuns.get(this.idleKeyOf(trial));
    return run?.idlePresets?.some((preset) => setsPreset(trial.set, preset)) ? run : undefined;
  }

  private keep(run: SavedRun): void {
    const { trial, measurement } = run;
    if (measurement.idlePresets?.length) this.idleRuns.set(this.idleKeyOf(trial), measurement);
    this.means.log?.add(run);
    this.runs.set(run.key, run);
  }
}

/** Cuts the comparison short, at the first stage that lacks a run. */
class Unfinished extends Error {
  constructor(
    readonly stage: SweepStage,
    readonly trials: readonly SweepPoint[],
  ) {
    super(`the stage ${stage.name} is unfinished`);
  }
}

/** Follows the comparison as far as known runs take it, and runs nothing. Undefined when that is to its end. */
export async function nextStage(sweep: Sweep, plan: Plan): Promise<Unfinished | undefined> {
  try {
    await tune(plan, async (trials, stage) => {
      if (!sweep.knowsAll(trials)) throw new Unfinished(stage, trials);
      return sweep.runTrials(trials, stage);
    });
    return undefined;
  } catch (error) {
    if (error instanceof Unfinished) return error;
    throw error;
  }
}
