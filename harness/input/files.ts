import { realpathSync, type Stats, statSync } from 'node:fs';
import { basename, join, resolve, sep } from 'node:path';
import { fdir } from 'fdir';
import { textAt } from '../../platform/json.ts';
import { InputError, messageOf, type Problem, refusal } from '../../platform/problems.ts';
import { textWithoutSecrets } from '../../platform/secret-text.ts';
import { causeOfFailure, readTextFile } from '../../platform/text-file.ts';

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
    try {
      if (isFolder(path)) {
        for (const file of filesBelow(path, byCharacter, visited)) if (/\.ya?ml$/i.test(file)) visit(file);
      } else if (isNew(resolve(path), visited)) read({ path, named: named.has(resolve(path)) });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // `token=abc` with no `--var` before it is taken for a file.
      const file = statusOf(path) ? undefined : textWithoutSecrets(path);
      for (const problem of error.problems) problems.push({ ...problem, file: file ?? problem.file });
    }
  };

  for (const path of paths) visit(path);
  return problems;
}

const byCharacter = (a: string, b: string): number => (a < b ? -1 : 1);
const isNew = (identity: string, visited: Set<string>) => visited.size < visited.add(identity).size;
const isHidden = (path: string) => /^(?:\.|node_modules$)/.test(basename(path));

/** Without hidden files and node_modules. A folder is known by its real path, so a link back to it ends the search. */
export function filesBelow(folder: string, order = byCharacter, visited = new Set<string>()): string[] {
  if (!isNew(realpathSync(folder), visited)) return [];
  // The library follows links only if it may drop a broken one without a word, so they are followed below.
  const crawler = new fdir({ relativePaths: true, suppressErrors: false })
    .exclude((name, path) => isHidden(name) || !isNew(realpathSync(path), visited))
    .filter((path) => !isHidden(path));
  let paths: string[];
  try {
    paths = crawler.crawl(folder).sync();
  } catch (error) {
    throw refusal(textAt(error, 'path') ?? folder, causeOfFailure(error));
  }
  // A tab sorts first, which keeps the files of a folder together.
  return paths
    .sort((a, b) => order(a.replaceAll(sep, '\t'), b.replaceAll(sep, '\t')))
    .map((path) => join(folder, path))
    .flatMap((path) => (isFolder(path) ? filesBelow(path, order, visited) : path));
}

export function statusOf(path: string, stat: (path: string) => Stats = statSync) {
  try {
    return stat(path);
  } catch {
    // Whoever reads it as a file says what is wrong with it.
    return undefined;
  }
}

export const isFolder = (path: string) => statusOf(path)?.isDirectory() === true;

/** Throws `InputError`, with the line where the JSON goes wrong. */
export function parseJsonFile(file: string, maxBytes: number): unknown {
  const text = readTextFile(file, maxBytes);
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? text.length);
    throw refusal({ file, line: text.slice(0, position).split('\n').length }, 'is not valid JSON, or is cut short');
  }
}
