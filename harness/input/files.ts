import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { InputError, messageOf, type Problem } from '../../platform/problems.ts';

export interface InputFile {
  readonly path: string;
  /** False when it was found in a folder. */
  readonly named: boolean;
}

/**
 * Gives `read` each named file, and each YAML file below each named folder in sorted order, once.
 * The problems of all files are gathered, so that one bad file hides no other.
 */
export function readInputFiles(paths: readonly string[], read: (file: InputFile) => void): Problem[] {
  const problems: Problem[] = [];
  const named = new Set(paths.map((path) => resolve(path)));
  const visited = new Set<string>();

  const visit = (path: string): void => {
    const folder = isFolder(path);
    // A folder is known by its real path, so that a link to its parent ends the search.
    const identity = folder ? realpathSync(path) : resolve(path);
    if (visited.has(identity)) return;
    visited.add(identity);
    try {
      if (folder) for (const entry of entriesOf(path)) visit(entry);
      else read({ path, named: named.has(identity) });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      for (const problem of error.problems) problems.push(problem);
    }
  };

  for (const path of paths) visit(path);
  return problems;
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules')
      .sort()
      .map((name) => join(folder, name))
      .filter((path) => /\.ya?ml$/i.test(path) || isFolder(path));
  } catch (error) {
    throw new InputError([{ file: folder, message: `cannot be listed: ${messageOf(error)}` }]);
  }
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    // Whoever reads it as a file says what is wrong with it.
    return false;
  }
}
