import { appendFileSync, createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { valueAt } from '../../../platform/json.ts';
import { EnvironmentError, InputError, messageOf, refusal } from '../../../platform/problems.ts';
import { otherVersion } from '../../../platform/wording.ts';
import { digestOf } from '../../parallel/shards/fingerprint.ts';
import type { Measurement, SweepPoint } from './measurement.ts';

export const RUN_LOG = 'tune-runs.jsonl';
const VERSION = 1;

export interface SavedRun {
  readonly key: string;
  readonly trial: SweepPoint;
  readonly measurement: Measurement;
}

/** The finished runs under `--out`, one a line. Lines are only ever added, so a kill can tear none but the last. */
export class RunLog {
  readonly runs = new Map<string, SavedRun>();
  /** Torn or edited. */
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
      let lineNumber = 0;
      for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
        lineNumber++;
        const entry = entryIn(line);
        const version = valueAt(entry, 'version');
        if (typeof version === 'number' && version > VERSION) {
          input.destroy();
          const message = `${otherVersion(VERSION, version)}, or give another --out`;
          throw refusal({ file: log.file, line: lineNumber }, message);
        }
        const run = runIn(entry);
        if (run) log.runs.set(run.key, run);
        else if (line !== '') log.unusableLines++;
      }
    } catch (error) {
      if (error instanceof InputError) throw error;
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

function entryIn(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function runIn(entry: unknown): SavedRun | undefined {
  const run = valueAt(entry, 'run');
  if (run === undefined || valueAt(entry, 'version') !== VERSION) return undefined;
  return valueAt(entry, 'sha256') === digestOf(JSON.stringify(run)) ? (run as SavedRun) : undefined;
}
