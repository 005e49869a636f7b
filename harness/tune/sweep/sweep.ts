import { countOf } from '../../scenario/input/wording.ts';
import { firstFound } from '../../threads/first-found.ts';
import type { Measurement, RunTrials, Stage, Trial } from '../trial.ts';
import type { SweepInputs } from './inputs.ts';
import type { SweepProgress } from './progress.ts';
import type { RunLog, SavedRun } from './run-log.ts';
import type { RunElsewhere } from './task.ts';
import { startWorkers, type Workers } from './workers.ts';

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

/** Runs each trial once: on workers, unless its result is already known. */
export class Sweep {
  /** Those that this sweep has asked for and has. */
  readonly runs = new Map<string, SavedRun>();
  private readonly given: ReadonlyMap<string, SavedRun>;
  private workers: Workers | undefined;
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

  knows(trial: Trial): boolean {
    return this.find(this.means.inputs.keyOf(trial)) !== undefined;
  }

  async complete(trials: readonly Trial[], stage: Stage): Promise<void> {
    const { inputs, workerCount, progress, signal, elsewhere } = this.means;
    const wanted = new Map(trials.map((trial) => [inputs.keyOf(trial), trial]));
    const fresh = [...wanted].filter(([key]) => !this.runs.has(key));
    const reused = fresh.flatMap(([key]) => this.find(key) ?? []);
    for (const run of reused) this.keep(run);
    if (reused.length > 0) progress.say(`${stage.name}: reused ${reused.length} of ${countOf(fresh.length, 'run')}`);
    if (reused.length === fresh.length) return;

    signal.throwIfAborted();
    const missing = fresh.filter(([key]) => !this.runs.has(key));
    if (elsewhere) {
      const tasks = missing.map(([, trial]) => inputs.taskOf(trial));
      return elsewhere(tasks, stage, (trial, measurement) => {
        inputs.checkUnchanged();
        this.keep({ key: inputs.keyOf(trial), trial, measurement });
      });
    }
    this.workers ??= startWorkers(workerCount);
    const { workers } = this;
    progress.begin(stage, fresh.length, reused.length);
    const attempt = async ([key, trial]: [string, Trial]) => {
      const measurement = await workers.run(inputs.taskOf(trial));
      inputs.checkUnchanged();
      this.keep({ key, trial, measurement });
      progress.advance();
      signal.throwIfAborted();
    };
    // After a signal, the failures of the ended workers are only its echo.
    await firstFound(missing, workerCount, attempt).finally(() => signal.throwIfAborted());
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

  private keep(run: SavedRun): void {
    this.means.log?.add(run);
    this.runs.set(run.key, run);
  }
}
