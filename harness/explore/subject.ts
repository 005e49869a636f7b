import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ANALYZER_KIND, type AnalyzerSpec, analyzerSpec, dataSourcesOf } from '../../analyzer/spec.ts';
import type { ServerProfile } from '../../mocks/server/profile.ts';
import { namespaceOf } from '../../platform/cluster.ts';
import { type JsonObject, listAt, mergePatch, textAt, valueAt } from '../../platform/json.ts';
import { InputError } from '../../platform/problems.ts';
import { isRouteKind } from '../../platform/routes.ts';
import { readTextFile } from '../../platform/text-file.ts';
import { pathNamedIn } from '../scenario/input/field.ts';
import { applyOverrides } from '../scenario/input/overrides.ts';
import { LIMITS } from '../scenario/limits.ts';
import { type LoadOptions, loadScenario } from '../scenario/load-scenario.ts';
import type { Scenario } from '../scenario/scenario.ts';
import { rootOf } from './document.ts';

/** A kind of pod. */
export interface Shape {
  readonly name: string;
  /** The keys of its backend, but for those that say how many pods there are, and where. */
  readonly fields: JsonObject;
  readonly profile: ServerProfile;
}

/** What is put to the test, and stays the same while pods, load and faults vary. It is plain data, with absolute paths. */
export interface Subject {
  readonly shapes: readonly Shape[];
  readonly route: { readonly name: string; readonly namespace: string; readonly kind: string };
  /** As a scenario would give it. */
  readonly analyzer: JsonObject;
  readonly script: AnalyzerSpec['script'];
  /** `annotation`, `ingress`, `assumptions` and the like, as written. */
  readonly settings: JsonObject;
  /** How often the analyzer can learn something and act on it. */
  readonly cycleMs: number;
  /** How long it is set to hold a fault against a pod. */
  readonly memoryMs: number;
  readonly mostPods: number;
  /** Whether it can move traffic from a slower backend to a faster one. */
  readonly levelsBackends: boolean;
}

const MOST_PODS = 200;
const NOWHERE = 'http://prometheus.invalid:9090';
const GENERATED_KEYS = [
  ...['version', 'name', 'description', 'tags', 'seed', 'environments', 'duration', 'warmup', 'manifests', 'vars'],
  ...['backends', 'routes', 'analyzer', 'load', 'events', 'expect', 'objective'],
];

const without = (value: unknown, keys: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(value as JsonObject).filter(([key]) => !keys.includes(key)));

function analyzerOf({ objects, file }: Scenario) {
  const [object, second] = objects.filter(({ kind }) => kind === ANALYZER_KIND);
  if (object && !second) return { object, spec: analyzerSpec.parse(object.spec) };
  const message = `explore needs a scenario that starts with one analyzer, and this has ${object ? 'several' : 'none'}`;
  throw new InputError([{ file, field: 'analyzer', message }]);
}

/** `written` is the scenario as its file has it. */
export function subjectOf(scenario: Scenario, written: JsonObject, scriptFile?: string): Subject {
  const { object, spec } = analyzerOf(scenario);
  const { annotation, assumptions } = scenario.analyzerSettings;
  const shapes = scenario.backends.map(({ name, profile }, index): Shape => {
    const fields = without(listAt(written, 'backends')[index], ['name', 'namespace', 'pods', 'addresses']);
    const file = textAt(fields, 'profile');
    return {
      name,
      profile,
      fields: { ...fields, ...(file && { profile: resolve(pathNamedIn(scenario.file, file)) }) },
    };
  });
  const route = scenario.objects.find(({ kind }) => isRouteKind(kind)) ?? object;
  const script = mergePatch(
    valueAt(object, 'spec', 'script'),
    scriptFile ? { custom: { configMapRef: null, file: scriptFile } } : { custom: null },
  );
  // A script may ask for a source by name. Endpoints and credentials stay out of a file that people will share.
  const dataSources = dataSourcesOf(spec).map(({ name, type }) => ({ name, type, endpoint: NOWHERE }));
  const sources = spec.script.type === 'builtin' ? (spec.script.builtin?.metricsSources ?? []) : [];
  const isDcgmAlone = sources.join() === 'DCGM';
  const { scrapeInterval, dcgmInterval } = scenario.world;
  return {
    shapes,
    route: { name: route.metadata.name, namespace: namespaceOf(route), kind: route.kind },
    analyzer: { schedule: spec.schedule, ...(scriptFile && { dataSources }), script },
    script: spec.script,
    settings: without(written, GENERATED_KEYS),
    cycleMs: Math.max(scenario.periodMs, scrapeInterval, isDcgmAlone ? dcgmInterval : 0),
    memoryMs: Math.max(assumptions.xidPenalty, assumptions.rampUp),
    mostPods: Math.min(MOST_PODS, annotation.total ?? MOST_PODS),
    levelsBackends:
      sources.length > 0 && !isDcgmAlone && [annotation, scenario.ingress].every(({ scope }) => scope === 'route'),
  };
}

/** The subject of a user's scenario. A script that lives in a ConfigMap is copied to a file in `scratchFolder`. */
export function readSubject(path: string, options: LoadOptions, scratchFolder: string): Subject {
  const scenario = loadScenario(path, options);
  const root = rootOf(readTextFile(path, LIMITS.fileBytes), path);
  const written = applyOverrides(root, options.set ?? []).value as JsonObject;
  const { object, spec } = analyzerOf(scenario);
  if (spec.script.type !== 'custom' || !spec.script.custom) return subjectOf(scenario, written);

  const ownFile = textAt(written, 'analyzer', 'script', 'custom', 'file');
  if (ownFile) return subjectOf(scenario, written, resolve(pathNamedIn(path, ownFile)));
  const { name, key } = spec.script.custom.configMapRef;
  const configMap = scenario.objects.find(
    (found) => found.kind === 'ConfigMap' && found.metadata.name === name && namespaceOf(found) === namespaceOf(object),
  );
  const text = textAt(configMap, 'data', key);
  if (text === undefined) {
    throw new InputError([{ file: path, message: `explore needs the ConfigMap ${name} to be there from the start` }]);
  }
  const copy = join(scratchFolder, 'script.py');
  writeFileSync(copy, text);
  return subjectOf(scenario, written, copy);
}
