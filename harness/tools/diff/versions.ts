import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { pairUp } from '../../../platform/grouping.ts';
import { refuseAny, UsageError } from '../../../platform/problems.ts';
import { readInputFiles, statusOf } from '../../input/files.ts';
import { isSupportingFile, loadScenario, type Overrides } from '../../input/scenario/load-scenario.ts';
import { QUANTISATION_FILE } from '../../input/scenario/models/model-config.ts';
import type { Scenario } from '../../model/scenario.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';
import type { GitCheckout } from './git-checkout.ts';

/** A scenario before and after a change. One of the two may not exist. */
export interface VersionPair {
  /** As the user would name it. */
  readonly file: string;
  readonly before: Scenario | undefined;
  readonly after: Scenario | undefined;
  /** For one that is new: the scenarios that have gone, any of which it may be under another name. */
  readonly removedNames?: readonly string[];
  /** For one that has gone: those of its files that the same change alters. */
  readonly changedFiles?: readonly string[];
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
  refuseAny(problems);
  return found;
}

/** By path, and then by name, so that a file which has moved is still compared. `todayOf` finds an earlier file's place. */
function paired(
  before: Map<string, Scenario>,
  after: Map<string, Scenario>,
  todayOf: (file: string) => string,
): VersionPair[] {
  const pairs = pairUp(
    [...before],
    [...after],
    ([path]) => path,
    ([, { name }]) => name,
  );
  const removedNames = pairs.flatMap(([was, now]) => (was && !now ? was[1].name : []));
  // A file that has gone with its scenario may only have moved, if there is a new scenario to read it.
  const isChanged = (file: string) =>
    existsSync(todayOf(file))
      ? new Set(fingerprintOf([file, todayOf(file)]).map(({ sha256 }) => sha256)).size > 1
      : pairs.some(([was]) => !was);
  return pairs.map((pair) => {
    const [earlier, later] = pair.map((entry) => entry?.[1]);
    if (later) return { file: later.file, before: earlier, after: later, removedNames };
    const [file = '', ...named] = earlier?.inputFiles ?? [];
    return { file: todayOf(file), before: earlier, after: later, changedFiles: named.filter(isChanged).map(todayOf) };
  });
}

export function pairsOfPaths(before: string, after: string, overrides: Overrides): VersionPair[] {
  const [earlier, later] = [scenariosIn(before, overrides), scenariosIn(after, overrides)];
  if (statusOf(before)?.isDirectory() !== statusOf(after)?.isDirectory())
    throw new UsageError('diff needs two files or two folders');
  const root = statusOf(before)?.isDirectory() ? before : undefined;
  const isBelow = (file: string) => root !== undefined && !relative(root, file).startsWith('..');
  return paired(earlier, later, (file) => (isBelow(file) ? join(after, relative(before, file)) : file));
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
      // No key names a checkpoint's second file, so the earlier version would go on without it.
      const unnamed = pair.after?.inputFiles.filter((file) => basename(file) === QUANTISATION_FILE) ?? [];
      for (const file of pair.before ? unnamed : [pair.file]) checkout.checkNew(file);
      return { ...pair, sharedInputs: pair.before && checkout.sharedBy(pair.before) };
    });
  });
  return [...new Map(pairs.map((pair) => [relative('.', pair.file), pair])).values()];
}
