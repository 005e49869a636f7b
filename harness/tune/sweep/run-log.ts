import { appendFileSync, createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { valueAt } from '../../../platform/json.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { digestOf } from '../../shards/fingerprint.ts';
import type { Measurement, Trial } from '../trial.ts';

export const RUN_LOG = 'tune-runs.jsonl';
const VERSION = 1;

export interface SavedRun {
  readonly key: string;
  readonly trial: Trial;
  readonly measurement: Measurement;
}

/** The finished runs under `--out`, one a line. Lines are only ever added, so a kill can tear none but the last. */
export class RunLog {
  readonly runs = new Map<string, SavedRun>();
  /** Torn, edited, or of a later format. */
  unusableLines = 0;
  /** Whether the file may end in the middle of a line. */
  private mayBeTorn = false;

  private constructor(readonly file: string) {}

  static async open(folder: string): Promise<RunLog> {
    const log = new RunLog(join(folder, RUN_LOG));
    if (!existsSync(log.file)) return log;
    try {
      const input = createReadStream(log.file, 'utf8').on('data', (text) => {
        log.mayBeTorn = text.at(-1) !== '\n';
      });
      for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
        const run = runIn(line);
        if (run) log.runs.set(run.key, run);
        else if (line !== '') log.unusableLines++;
      }
    } catch (error) {
      throw new EnvironmentError(`cannot read ${log.file}: ${messageOf(error)}`);
    }
    return log;
  }

  add(run: SavedRun): void {
    if (this.runs.has(run.key)) return;
    const line = JSON.stringify({ version: VERSION, run, sha256: digestOf(JSON.stringify(run)) });
    try {
      appendFileSync(this.file, `${this.mayBeTorn ? '\n' : ''}${line}\n`);
    } catch (error) {
      this.mayBeTorn = true;
      throw new EnvironmentError(`cannot write ${this.file}: ${messageOf(error)}`);
    }
    this.mayBeTorn = false;
    this.runs.set(run.key, run);
  }
}

function runIn(line: string): SavedRun | undefined {
  try {
    const entry: unknown = JSON.parse(line);
    const run = valueAt(entry, 'run');
    const isWhole = valueAt(entry, 'version') === VERSION && valueAt(entry, 'sha256') === digestOf(JSON.stringify(run));
    return isWhole ? (run as SavedRun) : undefined;
  } catch {
    return undefined;
  }
}
