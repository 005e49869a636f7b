import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { InputError, UsageError } from '../../../platform/problems.ts';
import { readInputFiles, statusOf } from '../../input/files.ts';
import { isSupportingFile, loadScenario, type Overrides } from '../../input/scenario/load-scenario.ts';
import type { Scenario } from '../../model/scenario.ts';
import type { GitCheckout } from './git-checkout.ts';

/** A scenario before and after a change. One of the two may not exist. */
export interface VersionPair {
  /** As the user would name it. */
  readonly file: string;
  readonly before: Scenario | undefined;
  readonly after: Scenario | undefined;
  /** For one that is new: the scenarios that have gone, any of which it may be under another name. */
  readonly removedNames?: readonly string[];
  /** The files that git does not have, so that `before` reads today's. */
  readonly sharedInputs?: readonly string[];
}

/** By its path below `root`. */
function scenariosIn(root: string, overrides: Overrides, checkout?: GitCheckout): Map<string, Scenario> {
  const found = new Map<string, Scenario>();
  const problems = readInputFiles([root], ({ path, named }) => {
    if (named || !isSupportingFile(path))
      found.set(relative(root, path), loadScenario(path, overrides, checkout?.provide));
  });
  if (problems.length > 0) throw new InputError(problems);
  return found;
}

/** By path, and then by name, so that a file which has moved is still compared. */
function paired(
  before: Map<string, Scenario>,
  after: Map<string, Scenario>,
  nameOf = (file: string) => file,
): VersionPair[] {
  const unpaired = new Map([...before].filter(([path]) => !after.has(path)));
  const pairs = [...after].map(([path, later]) => {
    const [movedFrom = '', moved] = before.has(path)
      ? []
      : ([...unpaired].find(([, { name }]) => name === later.name) ?? []);
    if (moved) unpaired.delete(movedFrom);
    return { file: later.file, before: before.get(path) ?? moved, after: later };
  });
  const removedNames = [...unpaired.values()].map(({ name }) => name);
  return [
    ...pairs.map((pair) => (pair.before ? pair : { ...pair, removedNames })),
    ...[...unpaired.values()].map((earlier) => ({ file: nameOf(earlier.file), before: earlier, after: undefined })),
  ];
}

export function pairsOfPaths(before: string, after: string, overrides: Overrides): VersionPair[] {
  const [earlier, later] = [scenariosIn(before, overrides), scenariosIn(after, overrides)];
  if (statusOf(before)?.isDirectory() !== statusOf(after)?.isDirectory())
    throw new UsageError('diff needs two files or two folders');
  return paired(earlier, later);
}

/** The earlier versions are files of `checkout`, which must outlive their runs. */
export function pairsInGit(paths: readonly string[], checkout: GitCheckout, overrides: Overrides): VersionPair[] {
  const pairs = paths.flatMap((path) => {
    const base = checkout.pathOf(path);
    const later = existsSync(path) || !existsSync(base) ? scenariosIn(path, overrides) : new Map<string, Scenario>();
    const earlier = existsSync(base)
      ? checkout.reading(() => scenariosIn(base, overrides, checkout))
      : new Map<string, Scenario>();
    return paired(earlier, later, (file) => checkout.workingPathOf(file)).map((pair) => {
      if (!pair.before) checkout.checkNew(pair.file, path);
      return { ...pair, sharedInputs: pair.before && checkout.sharedBy(pair.before) };
    });
  });
  return [...new Map(pairs.map((pair) => [relative('.', pair.file), pair])).values()];
}
