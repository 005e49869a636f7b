import { resolve, sep } from 'node:path';
import { stringify } from 'yaml';
import { isObject, type JsonObject } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { otherVersion } from '../../../platform/wording.ts';
import { unusedAcceptances, withAcceptance } from '../../model/accept.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Scenario } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { type BeforeReading, Findings, unlessRefused } from '../document/findings.ts';
import { noteGuesses } from '../document/guesses.ts';
import { applyOverrides, withValue } from '../document/overrides.ts';
import { asWritten, readTemplate } from '../document/placeholders.ts';
import { isAnalyzer, noteUnusedAggressiveness, readAnalyzer } from './analyzers.ts';
import { accountFor, readManifests, viewOf, withoutDuplicates } from './manifests/manifests.ts';
import { isTemplateOrRoot } from './manifests/render-inputs.ts';
import { warnOfRoutes } from './manifests/routes.ts';
import { isProfile, parseProfile } from './models/calibrated-pod.ts';
import { readScenario } from './read-scenario.ts';
import { SCENARIO_VERSIONS } from './top-level.ts';

export interface Overrides {
  /** `KEY=VALUE`, such as `load[0].rate=50`, applied in order before anything is checked. */
  readonly set?: readonly string[];
  /** These win over the scenario's own. */
  readonly vars?: Readonly<Record<string, string>>;
}

const isKubeObject = (field: Field) => field.has('apiVersion') && !field.has('backends') && !field.has('manifests');

const refuse = (field: Field, message: string) => refusal(field.place(), message);
const templateIn = (path: string) => readTemplate(readTextFile(path, LIMITS.fileBytes), path, new Findings(path));

/** Throws `InputError` with every problem in the scenario and the files that it names. */
export function loadScenario(path: string, options: Overrides = {}, beforeReading?: BeforeReading): Scenario {
  beforeReading?.({ key: [], path });
  return loadInto(new Findings(path, beforeReading), path, options);
}

/** The files that a scenario names, whether or not they exist, as far as it can be read. */
export function filesNamedBy(path: string, options: Overrides): string[] {
  const findings = new Findings(path);
  unlessRefused(() => loadInto(findings, path, options));
  return findings.namedFiles;
}

function loadInto(findings: Findings, path: string, { set = [], vars = {} }: Overrides): Scenario {
  const text = readTextFile(path, LIMITS.fileBytes);
  const [document, second] = readTemplate(text, path, findings).map(asWritten);
  noteGuesses(text, path, findings);
  if (!document) {
    throw refusal({ file: path, line: 1 }, 'is empty; a scenario needs version, duration and backends');
  }
  if (isKubeObject(document)) {
    throw refuse(document, 'holds Kubernetes objects, not a scenario; list it under "manifests" in a scenario');
  }
  if (isProfile(document))
    throw refuse(document, 'is a pod profile, not a scenario; name it as a backend\'s "profile"');
  if (!isObject(document.value))
    throw refuse(document, 'expected a scenario: a map with version, duration and backends');
  second?.report('a scenario is one YAML document; put Kubernetes objects in a file listed under "manifests"');

  const root = applyOverrides(document, set);
  const version = root.at('version');
  // Another version's keys may mean other things, so nothing more can be said of them.
  if (version.isGiven && !SCENARIO_VERSIONS.includes(version.value as number))
    throw refuse(version, otherVersion(SCENARIO_VERSIONS, version.value));
  return readScenario(root, vars);
}

/** Undefined for a file that cannot be read, so that loading it as a scenario says why. */
const firstDocument = (path: string) => unlessRefused(() => templateIn(path)[0]);

const isManifests = (first: Field) => isKubeObject(first.items()[0] ?? first);

/** Throws `InputError` for a file that cannot be parsed, since it may hold a route. */
export const isManifestFile = (path: string) => templateIn(path).some(isManifests);

/** Whether it is a part of a chart or an overlay that is no Kubernetes object. */
export function isRenderInput(path: string, first = firstDocument(path)): boolean {
  if (isTemplateOrRoot(path)) return true;
  if (!first || first.has('duration') || first.has('load') || isManifests(first)) return false;
  return first.has(0, 'op') || /values/.test(path.split(sep).slice(-2).join());
}

/** Whether it holds what scenarios name: manifests, a pod profile, or a part of a chart or an overlay. */
export function isSupportingFile(path: string): boolean {
  const first = firstDocument(path);
  return (first !== undefined && (isManifests(first) || isProfile(first))) || isRenderInput(path, first);
}

/** Checks a scenario, or a file of manifests on its own: what those refer to may be in other files. */
export function validateFile(
  path: string,
  options: Overrides = {},
): { kind: 'scenario' | 'manifests' | 'profile'; notes: Scenario['notes'] } {
  const first = firstDocument(path);
  if (first && isProfile(first)) {
    parseProfile(first);
    first.origin.findings.throwIfAnyProblem();
    return { kind: 'profile', notes: [] };
  }
  const shownNotes = (read: Pick<Scenario, 'notes' | 'accept' | 'secrets'>) =>
    Secrets.of([read]).hideIn([
      ...read.notes.map((note) => withAcceptance(read.accept, note)),
      ...unusedAcceptances(read.accept, read.notes),
    ]);
  if (!first || !isManifests(first)) return { kind: 'scenario', notes: shownNotes(loadScenario(path, options)) };
  const findings = new Findings(path);
  const manifests = withoutDuplicates(readManifests(path, new Map(Object.entries(options.vars ?? {})), findings));
  const analyzers = manifests.kept.filter(isAnalyzer).map(readAnalyzer);
  analyzers.forEach(noteUnusedAggressiveness);
  const view = viewOf(manifests);
  warnOfRoutes(manifests, view);
  accountFor(manifests, view, { workloads: [], others: [] });

  findings.throwIfAnyProblem();
  return { kind: 'manifests', notes: shownNotes(findings) };
}

const rootOf = (text: string, file: string) => asWritten(readTemplate(text, file, new Findings(file))[0] as Field);

/** A generated scenario goes through the reader of files, so that `run` will find the same in it. */
export const generatedScenario = (document: JsonObject) => scenarioIn(stringify(document), 'generated.yaml');

/** As if the text were saved at `file`. */
export const scenarioIn = (text: string, file: string) => readScenario(rootOf(text, file), {});

/** What a loaded scenario's file says after `--set`, with every path absolute, so that it may be saved anywhere. */
export function portableDocument({ file, fileKeys }: Scenario, set: readonly string[] = []): JsonObject {
  const { value } = applyOverrides(rootOf(readTextFile(file, LIMITS.fileBytes), file), set);
  return fileKeys.reduce((root, { key, path }) => withValue(root, key, 0, resolve(path), file), value) as JsonObject;
}
