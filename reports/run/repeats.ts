import { READING_KEYS, type Reading, type ReadingKey, type RepeatSummary, type ScenarioResult } from './result.ts';

const BEST_FIRST: readonly ScenarioResult['status'][] = ['skipped', 'passed', 'failed', 'error'];

/** Sums up the runs of one scenario, given seed by seed, and keeps only one of them. */
export class Repeats {
  /** The first run of the worst status. */
  worst: ScenarioResult;
  private readonly firstSeed: number;
  private seed: number;
  private runs = 0;
  private failedRuns = 0;
  private readonly failedSeeds = new Set<number>();
  private readonly failedReadings = new Map<string, Reading>();
  private readonly decisiveKeys = new Set<ReadingKey>();
  private onThisSeed: { readonly reading: Reading; readonly status: ScenarioResult['status'] }[] = [];

  /** `first` is to be added like the others. */
  constructor(first: ScenarioResult) {
    this.worst = first;
    this.firstSeed = first.seed;
    this.seed = first.seed;
  }

  add(result: ScenarioResult): void {
    const { seed, reading, status, passed } = result;
    if (BEST_FIRST.indexOf(status) > BEST_FIRST.indexOf(this.worst.status)) this.worst = result;
    if (seed !== this.seed) this.onThisSeed = [];
    this.seed = seed;
    this.runs++;
    if (reading) this.compare(reading, status);
    if (passed) return;
    this.failedRuns++;
    this.failedSeeds.add(seed);
    if (reading) this.failedReadings.set(JSON.stringify(reading), reading);
  }

  summary(): RepeatSummary {
    const { name, file, passed, status, reading } = this.worst;
    return {
      ...{ name, file, passed, status, runs: this.runs, failedRuns: this.failedRuns },
      seeds: { first: this.firstSeed, count: this.seed - this.firstSeed + 1, failed: [...this.failedSeeds] },
      readings: reading && {
        count: this.onThisSeed.length,
        varied: READING_KEYS.filter((key) => key in reading),
        dependsOn: READING_KEYS.filter((key) => this.decisiveKeys.has(key)),
        failed: [...this.failedReadings.values()],
      },
    };
  }

  private compare(reading: Reading, status: ScenarioResult['status']): void {
    for (const other of this.onThisSeed) {
      // A run that could not be made says nothing of its reading.
      if (other.status === status || other.status === 'error' || status === 'error') continue;
      const [key, second] = READING_KEYS.filter((each) => reading[each] !== other.reading[each]);
      if (key && !second) this.decisiveKeys.add(key);
    }
    this.onThisSeed.push({ reading, status });
  }
}
