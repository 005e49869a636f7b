import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../../platform/problems.ts';
import { loadScenario } from '../scenario/load-scenario.ts';
import type { Scenario } from '../scenario/scenario.ts';
import type { Reproduction } from './reproduce.ts';

/** Throws `InputError`, in the name of `dumpName`, where the dump holds what no scenario may. */
export function trialLoad({ text, files }: Reproduction, dumpName: string): Scenario {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  try {
    for (const [name, content] of [...files, ['scenario', text] as const]) writeFileSync(join(folder, name), content);
    return loadScenario(join(folder, 'scenario'));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      error.problems.map(({ field, message }) => ({
        file: dumpName,
        message: `cannot become a scenario: ${field ? `${field}: ` : ''}${message}`,
      })),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
