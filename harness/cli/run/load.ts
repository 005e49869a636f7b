import { relative } from 'node:path';
import { packagePath } from '../../../platform/installation.ts';
import { InputError, refuseAny, UsageError } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { kindRefusals } from '../../environments/kind/refusals.ts';
import { readInputFiles } from '../../input/files.ts';
import { isSupportingFile, loadScenario } from '../../input/scenario/load-scenario.ts';
import type { Scenario } from '../../model/scenario.ts';
import { checkFilters, type FilterFlags, isChosenBy } from '../flags/filters.ts';
import { overridesOf } from '../flags/overrides.ts';
import { readAnalyzerManifests } from './analyzer-manifests.ts';
import type { PlanFlags } from './plan.ts';

export interface LoadFlags extends PlanFlags, FilterFlags {
  readonly library?: true;
}

/** Every chosen scenario, or every problem with any of them. */
export function loadAll(paths: readonly string[], flags: LoadFlags) {
  const library = flags.library ? [libraryFolder()] : [];
  if (library.length + paths.length === 0) {
    throw new UsageError('nothing to run: name a scenario file or a folder, or add --library');
  }
  const found: Scenario[] = [];
  let areAllNamed = true;
  const load = (roots: readonly string[], wanted: (scenario: Scenario) => boolean) =>
    readInputFiles(roots, ({ path, named }) => {
      if (!named && isSupportingFile(path)) return;
      areAllNamed &&= named;
      const scenario = loadWithFlags(path, flags, wanted);
      if (wanted(scenario)) found.push(scenario);
    });

  const foreign =
    flags.analyzerManifests === undefined
      ? undefined
      : readAnalyzerManifests(flags.analyzerManifests, overridesOf(flags).vars);
  const analyzerManifests = foreign?.objects;
  const isForKind = (scenario: Scenario) => flags.env === 'kind' && scenario.environments.includes('kind');
  const problems = [
    ...load(library, ({ environments }) => environments.includes(flags.env)),
    ...load(paths, () => true),
    ...found.filter(isChosenBy(flags)).filter(isForKind).flatMap(kindRefusals),
    ...(foreign?.problems ?? []),
  ];
  refuseAny(problems);
  if (found.length === 0) throw new UsageError(`nothing to run: no scenario in ${[...library, ...paths].join(', ')}`);
  checkFilters(found, flags);
  const filesRead = found.flatMap(({ inputFiles }) => inputFiles);
  const secrets = Secrets.of([...found, foreign]);
  return { scenarios: found.filter(isChosenBy(flags)), analyzerManifests, areAllNamed, filesRead, secrets };
}

/** `--set` need suit only the scenarios that will run. The others are loaded as written, for their names and tags. */
function loadWithFlags(path: string, flags: LoadFlags, wanted: (scenario: Scenario) => boolean): Scenario {
  const { set, vars } = overridesOf(flags);
  try {
    return loadScenario(path, { set, vars });
  } catch (error) {
    const asWritten = error instanceof InputError && set.length > 0 ? loadIfValid(path, vars) : undefined;
    if (!asWritten || (wanted(asWritten) && isChosenBy(flags)(asWritten))) throw error;
    return asWritten;
  }
}

function loadIfValid(path: string, vars: Record<string, string>): Scenario | undefined {
  try {
    return loadScenario(path, { vars });
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Relative when it is below the working folder, which keeps replay commands short. */
export function libraryFolder(): string {
  const folder = packagePath('scenarios');
  const fromHere = relative('.', folder) || '.';
  return fromHere.startsWith('..') ? folder : fromHere;
}
