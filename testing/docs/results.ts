import type { FitQuality, RecordedFitQuality } from '../../reports/calibrate/result.ts';
import type { DiffResult } from '../../reports/diff/result.ts';
import type { ExplorationResult } from '../../reports/explore/result.ts';
import type { InspectResult } from '../../reports/inspect/result.ts';
import type { RunResult } from '../../reports/run/result.ts';
import type { TuningResult } from '../../reports/tune/result.ts';

interface Calibrated {
  readonly version: 1;
  /** The keys of the profile, as `--out` writes them. */
  readonly profile: Record<string, unknown>;
}

/** The result of `calibrate --json` on a benchmark. */
interface CalibrationResult extends Calibrated, FitQuality, Pick<RecordedFitQuality, 'kvCacheSource' | 'unsettled'> {
  /** The header that each figure was read from. */
  readonly columns: Record<string, string>;
}

/** The result of `calibrate --json` on a dump. */
interface RecordedCalibrationResult extends Calibrated, RecordedFitQuality {}

/** What a command prints with `--json`. Fields may be added, but none is renamed, removed or given another meaning. */
export type CommandResult =
  | RunResult
  | DiffResult
  | InspectResult
  | TuningResult
  | ExplorationResult
  | CalibrationResult
  | RecordedCalibrationResult;
