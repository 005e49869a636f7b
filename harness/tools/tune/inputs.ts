import { statSync } from 'node:fs';
import { refusal } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { loadScenario, type Overrides } from '../../input/scenario/load-scenario.ts';
import { digestOf, type Fingerprint, fingerprintOf, PRODUCT } from '../../parallel/shards/fingerprint.ts';
import type { Trial } from '../../run/trial.ts';
import { type SweepPoint, trialOf } from './measurement.ts';

function stampOf(file: string): string {
  const status = statSync(file, { throwIfNoEntry: false });
  return [status?.ino, status?.size, status?.mtimeMs].join();
}

/** All that the result of a trial depends on. */
export class SweepInputs {
  /** Of each scenario. */
  private readonly fingerprints: readonly Fingerprint[][];
  /** As a shard's record has them, from which `merge` must find the same keys. */
  private readonly recordedOverrides: Overrides;
  private readonly stamps: ReadonlyMap<string, string>;

  constructor(
    private readonly files: readonly string[],
    private readonly overrides: Overrides,
    /** For `merge`, the build that ran the shards. The overrides are then those of their records. */
    private readonly product?: typeof PRODUCT,
  ) {
    const scenarios = files.map((file) => loadScenario(file, overrides));
    const inputFiles = scenarios.map((scenario) => scenario.inputFiles);
    this.recordedOverrides = product ? overrides : Secrets.of(scenarios).hideIn(overrides);
    this.stamps = new Map(inputFiles.flat().map((file) => [file, stampOf(file)]));
    this.fingerprints = inputFiles.map(fingerprintOf);
  }

  get paths(): string[] {
    return [...this.stamps.keys()];
  }

  get fingerprint(): Fingerprint[] {
    return this.fingerprints.flat();
  }

  /** Two trials have one key only if they must give the same. The scenario counts by content, not by its place. */
  keyOf({ scenario, ...trial }: SweepPoint): string {
    return digestOf(
      JSON.stringify([this.product ?? PRODUCT, this.fingerprints[scenario], this.recordedOverrides, trial]),
    );
  }

  trialAt(point: SweepPoint): Trial {
    return trialOf(this.files[point.scenario] as string, this.overrides, point);
  }

  /** Each trial reads the files anew, so after an edit its result would be saved under the old content's key. */
  checkUnchanged(): void {
    for (const [file, stamp] of this.stamps) {
      if (stampOf(file) !== stamp) throw refusal(file, 'changed during the sweep; start it again');
    }
  }
}
