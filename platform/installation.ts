import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The absolute path of a file that ships with the package. */
export function packagePath(relative: string): string {
  // This code is one folder below the root both as source (platform/) and in the flat bundle (dist/).
  return join(dirname(fileURLToPath(import.meta.url)), '..', relative);
}

const QUOTED_CHUNK = /["']\.\/([\w.-]+-[A-Z0-9]{8}\.js)["']/g;

export const isChunk = (name: string) => /-[A-Z0-9]{8}\.js$/.test(name);

/** The entries and the chunks that they reach, by name. The folder may still hold the chunks of earlier builds. */
export function readReached(distFolder: string, entries: readonly string[]): Map<string, string> {
  const texts = new Map<string, string>();
  const reached = new Set(entries.toSorted());
  for (const name of reached) {
    const text = readFileSync(join(distFolder, name), 'utf8');
    texts.set(name, text);
    for (const [, chunk] of text.matchAll(QUOTED_CHUNK)) if (chunk) reached.add(chunk);
  }
  return texts;
}
