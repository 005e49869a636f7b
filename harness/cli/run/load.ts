import { relative } from 'node:path';
import * as z from 'zod';
import type { KubeObject } from '../../../platform/cluster.ts';
import { packagePath } from '../../../platform/installation.ts';
import { isObject } from '../../../platform/json.ts';
import { InputError, type Problem, refuseAny, UsageError } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { kindRefusals } from '../../environments/kind/refusals.ts';
import type { Field } from '../../input/document/field.ts';
import { Findings } from '../../input/document/findings.ts';
import { parse } from '../../input/document/parse.ts';
import { fillPlaceholders, readTemplate } from '../../input/document/placeholders.ts';
import { readInputFiles } from '../../input/files.ts';
import { isSupportingFile, loadScenario } from '../../input/scenario/load-scenario.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Scenario } from '../../model/scenario.ts';
import { overridesOf } from '../flags/options.ts';
import { checkFilters, isChosenBy } from './filters.ts';
import type { RunFlags } from './flags.ts';

/** Every chosen scenario, or every problem with any of them. */
export function loadAll(paths: readonly string[], flags: RunFlags) {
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
function loadWithFlags(path: string, flags: RunFlags, wanted: (scenario: Scenario) => boolean): Scenario {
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

const word = z.string().min(1);
const anyObject = z.looseObject({
  apiVersion: word,
  kind: word,
  metadata: z.looseObject({ name: word, namespace: word.optional() }),
});

/** The objects, of any kind, in the file that `--analyzer-manifests` names. */
export function readAnalyzerManifests(
  path: string,
  vars: Readonly<Record<string, string>>,
): { objects: KubeObject[]; problems: readonly Problem[]; secrets(): string[] } {
  const findings = new Findings(path);
  const secrets = () => findings.secrets();
  try {
    const text = readTextFile(path, LIMITS.fileBytes);
    // A placeholder that no --var names may be meant for a container's shell, so it fills itself.
    const unchanged = [...text.matchAll(/\$\{([\w.-]+)\}/g)].map(([whole, name = '']) => [name, whole] as const);
    const values = new Map([...unchanged, ...Object.entries(vars)]);
    const objects = readTemplate(text, path, findings).flatMap((each) => readObjects(fillPlaceholders(each, values)));
    findings.throwIfAnyProblem();
    return {
      objects,
      secrets,
      problems: objects.length > 0 ? [] : [{ file: path, message: 'holds no Kubernetes object' }],
    };
  } catch (error) {
    if (error instanceof InputError) return { objects: [], secrets, problems: error.problems };
    throw error;
  }
}

function readObjects(field: Field): KubeObject[] {
  const list = field.at('kind').text?.endsWith('List') ? field.at('items') : field;
  if (Array.isArray(list.value)) return list.items().flatMap(readObjects);
  if (isObject(field.value)) return parse(field, anyObject) ? [field.value as KubeObject] : [];
  field.report('expected a Kubernetes object, with apiVersion, kind and metadata');
  return [];
}
