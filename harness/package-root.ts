import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The absolute path of a file that ships with the package. */
export function packagePath(relative: string): string {
  // This code is one folder below the root both as source (harness/) and in the flat bundle (dist/).
  return join(dirname(fileURLToPath(import.meta.url)), '..', relative);
}
