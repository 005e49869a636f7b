import { formatCount } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import {
  type ExpectationResult,
  type Notice,
  READING_KEYS,
  type Reading,
  type ReadingKey,
  type ReadingsSummary,
  type RepeatSummary,
  type RunResult,
  type ScenarioResult,
} from './result.ts';

const BEST_FIRST: readonly ScenarioResult['status'][] = ['skipped', 'passed', 'failed', 'error'];

/** A check over all the runs of a scenario: as it first failed, or else as it went in the run that is shown. */
export interface JudgedCheck extends ExpectationResult {
  /** Set where it failed. */
  readonly failure?: Pick<ScenarioResult, 'seed' | 'reading' | 'replay'> & {
    readonly runs: number;
    readonly of: number;
  };
}

/** What every report says of a scenario: its worst run, with the failures and the warnings of all its runs. */
export interface Judged extends ScenarioResult {
  readonly expectations: readonly JudgedCheck[];
  /** How many could not be made. */
  readonly errorRuns?: number;
}

/** Which of a scenario's runs a check failed in. Undefined where it had only one. */
export function describeFailedRuns({ failure }: JudgedCheck): string | undefined {
  if (!failure || failure.of < 2) return undefined;
  return `fails in ${formatCount(failure.runs)} of ${countOf(failure.of, 'run')}, first on ${describeRun(failure)}`;
}

/** Sums up the runs of one scenario, given seed by seed, and keeps only one of them. */
export class Repeats {
  /** The first run of the worst status. */
  worst: ScenarioResult;
  private readonly firstSeed: number;
  private seed: number;
  private runs = 0;
  private failedRuns = 0;
  private judgedRuns = 0;
  private errorRuns = 0;
  private readonly checks = new Map<string, JudgedCheck>();
  /** By code, from the first run that gave one. */
  private readonly warnings = new Map<string, Notice>();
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

  /** Whether the run is the first to fail some check, and so one that reports quote. */
  add(result: ScenarioResult): boolean {
    const { seed, reading, status, passed } = result;
    if (BEST_FIRST.indexOf(status) > BEST_FIRST.indexOf(this.worst.status)) this.worst = result;
    if (seed !== this.seed) this.onThisSeed = [];
    this.seed = seed;
    this.runs++;
    const isFirstToFail = keyed(result.expectations).some(
      ([key, check]) => !check.passed && !this.checks.get(key)?.failure,
    );
    this.gather(result);
    if (reading) this.compare(reading, status);
    if (!passed) {
      this.failedRuns++;
      this.failedSeeds.add(seed);
      if (reading) this.failedReadings.set(JSON.stringify(reading), reading);
    }
    return isFirstToFail;
  }

  judged(): Judged {
    const { worst } = this;
    const shown = new Map(keyed(worst.expectations));
    const expectations = Array.from(this.checks, ([key, check]) =>
      check.failure ? { ...check, failure: { ...check.failure, of: this.judgedRuns } } : (shown.get(key) ?? check),
    );
    const others = [...this.warnings.values()].filter(
      ({ code }) => !worst.notices.some((notice) => notice.code === code),
    );
    return { ...worst, errorRuns: this.errorRuns, expectations, notices: [...worst.notices, ...others] };
  }

  summary(): RepeatSummary {
    const { name, file, passed, status, reading } = this.worst;
    return {
      name,
      file,
      passed,
      status,
      runs: this.runs,
      failedRuns: this.failedRuns,
      seeds: { first: this.firstSeed, count: this.seed - this.firstSeed + 1, failed: [...this.failedSeeds] },
      readings: reading && {
        count: this.onThisSeed.length,
        varied: READING_KEYS.filter((key) => key in reading),
        dependsOn: READING_KEYS.filter((key) => this.decisiveKeys.has(key)),
        failed: [...this.failedReadings.values()],
      },
    };
  }

  private gather(result: ScenarioResult): void {
    const { expectations, notices, seed, reading, replay } = result;
    if (expectations.length > 0) this.judgedRuns++;
    if (result.status === 'error') this.errorRuns++;
    for (const [key, check] of keyed(expectations)) {
      const known = this.checks.get(key);
      if (check.passed) this.checks.set(key, known ?? check);
      else {
        const { failure = { seed, reading, replay, runs: 0, of: 0 } } = known ?? {};
        this.checks.set(key, { ...(known?.failure ? known : check), failure: { ...failure, runs: failure.runs + 1 } });
      }
    }
    for (const notice of notices) {
      if (notice.level !== 'warning' || this.warnings.has(notice.code)) continue;
      this.warnings.set(notice.code, { ...notice, message: `on ${describeRun(result)}: ${notice.message}` });
    }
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

/** Not by place alone, since only a run in which a custom script failed has a check for that. */
function keyed(checks: readonly ExpectationResult[]): [string, ExpectationResult][] {
  const seen = new Map<string, number>();
  return checks.map((each) => {
    seen.set(each.check, (seen.get(each.check) ?? 0) + 1);
    return [`${each.check} ${seen.get(each.check)}`, each];
  });
}

/** A scenario, and how its repeats went if it had any. */
export interface JudgedScenario {
  readonly judged: Judged;
  readonly repeats?: RepeatSummary | undefined;
}

export function judgedScenarios({ scenarios, repeats }: RunResult): JudgedScenario[] {
  let next = 0;
  return (repeats ?? scenarios.map(() => undefined)).flatMap((summary) => {
    const runs = scenarios.slice(next, next + (summary?.runs ?? 1));
    next += runs.length;
    const all = runs[0] && new Repeats(runs[0]);
    for (const run of runs) all?.add(run);
    return all ? [{ judged: all.judged(), repeats: summary }] : [];
  });
}

const SETTING_NAMES: Record<ReadingKey, string> = {
  'annotation.scope': "the writer's scope",
  'annotation.keys': 'the key style',
  'annotation.numbers': 'the number style',
  'ingress.scope': "the ingress's scope",
};

/** Such as `seeds 1-20, 24 readings`. */
export function repeatScope({ seeds: { first, count }, readings }: RepeatSummary): string {
  const seeds = count === 1 ? `seed ${first}` : `seeds ${first}-${first + count - 1}`;
  return readings ? `${seeds}, ${countOf(readings.count, 'reading')}` : seeds;
}

export function describeReading(reading: Reading, keys: readonly ReadingKey[] = READING_KEYS): string {
  return keys.flatMap((key) => (key in reading ? [`${key}=${reading[key]}`] : [])).join(' ');
}

/** Which of a scenario's runs this is. */
export function describeRun({ seed, reading }: Pick<ScenarioResult, 'seed' | 'reading'>): string {
  return `seed ${seed}${reading ? `, ${describeReading(reading)}` : ''}`;
}

/** Which seeds and readings failed, and what the verdict depends on. */
export function repeatFindings({ seeds, readings, status }: RepeatSummary): string[] {
  const count = `${formatCount(seeds.failed.length)} of ${countOf(seeds.count, 'seed')}`;
  return [
    ...(seeds.count > 1 && seeds.failed.length > 0 ? [`fails on ${count}: ${rangesOf(seeds.failed)}`] : []),
    ...(readings ? readingFindings(readings, status) : []),
  ];
}

function readingFindings(readings: ReadingsSummary, status: RepeatSummary['status']): string[] {
  const { count, varied, dependsOn, failed } = readings;
  const independence = status === 'error' ? 'not every reading could be judged' : 'the verdict depends on no reading';
  const names = dependsOn.map((key) => SETTING_NAMES[key]).join(' and ');
  const cases = failed.length < count && dependsOn.length > 0 ? `: ${failingCases(readings)}` : '';
  return [
    dependsOn.length > 0 ? `the verdict depends on ${names}` : independence,
    ...(failed.length > 0 ? [`fails under ${failed.length} of ${countOf(count, 'reading')}${cases}`] : []),
    ...(varied.length < READING_KEYS.length
      ? ["only the ingress's scope varies: our analyzer writes nothing here"]
      : []),
  ];
}

function failingCases({ count, dependsOn, failed }: ReadingsSummary): string {
  const disagrees = (reading: Reading) =>
    'annotation.scope' in reading && reading['annotation.scope'] !== reading['ingress.scope'];
  if (failed.length === count / 2 && failed.every(disagrees)) return 'those where the two scopes disagree';
  return [...new Set(failed.map((reading) => describeReading(reading, dependsOn)))].join('; ');
}

/** Such as `3, 7-9`. */
function rangesOf(ascending: readonly number[]): string {
  const starts = ascending.filter((seed, index) => ascending[index - 1] !== seed - 1);
  const ends = ascending.filter((seed, index) => ascending[index + 1] !== seed + 1);
  return starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`)).join(', ');
}
