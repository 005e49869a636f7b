import { countOf } from '../../../platform/wording.ts';
import type { SweepProgress } from '../../../reports/text/progress.ts';
import { inOrder } from '../../parallel/in-order.ts';
import { startWorkers, type Workers } from '../../parallel/workers.ts';
import type { Trial } from '../../run/trial.ts';
import { setsPreset, withoutLadder } from './idle-ladders.ts';
import type { SweepInputs } from './inputs.ts';
import { MEASURING, type Measurement, type RunTrials, type SweepPoint, type SweepStage } from './measurement.ts';
import type { RunLog, SavedRun } from './run-log.ts';

/** Runs a stage's trials on other machines, and gives `keep` each result as it arrives, with its trial's index. */
export type RunElsewhere = (
  trials: readonly Trial[],
  title: string,
  keep: (measurement: Measurement, index: number) => void,
) => Promise<void>;

interface Means {
  readonly inputs: SweepInputs;
  readonly workerCount: number;
  readonly progress: SweepProgress;
  readonly signal: AbortSignal;
  readonly log: RunLog | undefined;
  /** The runs of shards. */
  readonly given: readonly SavedRun[];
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

  constructor(private readonly means: Means) {
    this.given = new Map(means.given.map((run) => [run.key, run]));
    // Runs under way are given up, since one may take minutes. The sweep's owner hears of a failure to close.
    means.signal.addEventListener('abort', () => this.close().catch(() => {}));
  }

  readonly runTrials: RunTrials = async (trials, stage) => {
    await this.complete(trials, stage);
    return trials.map((trial) => this.runs.get(this.means.inputs.keyOf(trial))?.measurement as Measurement);
  };

  knows(trial: SweepPoint): boolean {
    return this.find(this.means.inputs.keyOf(trial)) !== undefined;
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
export async function nextStage(
  sweep: Sweep,
  compare: (runTrials: RunTrials) => Promise<unknown>,
): Promise<{ stage: SweepStage; trials: readonly SweepPoint[] } | undefined> {
  try {
    await compare(async (trials, stage) => {
      if (!trials.every((trial) => sweep.knows(trial))) throw new Unfinished(stage, trials);
      return sweep.runTrials(trials, stage);
    });
    return undefined;
  } catch (error) {
    if (error instanceof Unfinished) return error;
    throw error;
  }
}
