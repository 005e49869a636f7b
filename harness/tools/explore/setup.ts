import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ANALYZER_KIND, type AnalyzerSpec, analyzerSpec, dataSourcesOf } from '../../../analyzer/spec.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { namespaceOf } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { type JsonObject, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { isRouteKind } from '../../../platform/routes.ts';
import { pathNamedIn } from '../../input/document/field.ts';
import { OWN_DATA_SOURCE } from '../../input/scenario/data-sources.ts';
import { loadScenario, type Overrides, portableDocument } from '../../input/scenario/load-scenario.ts';
import { SETTINGS } from '../../input/scenario/top-level.ts';
import type { Scenario } from '../../model/scenario.ts';
import { scrapesOf } from '../../model/scrapes.ts';

/** A kind of pod. */
export interface PodType {
  readonly name: string;
  /** The keys of its backend, but for those that say how many pods there are, and where. */
  readonly fields: JsonObject;
  readonly profile: ServerProfile;
}

/** What is put to the test, and stays the same while pods, load and faults vary. It is plain data, with absolute paths. */
export interface ExploredSetup {
  readonly shapes: readonly PodType[];
  readonly route: { readonly name: string; readonly namespace: string; readonly kind: string };
  /** As a scenario would give it. */
  readonly analyzer: JsonObject;
  readonly script: AnalyzerSpec['script'];
  /** `annotation`, `ingress`, `assumptions` and the like, as written. */
  readonly settings: JsonObject;
  /** The paths that any of those may hold. */
  readonly files: readonly string[];
  /** How often the analyzer can learn something and act on it. */
  readonly cycleMs: number;
  /** How long it is set to hold a fault against a pod. */
  readonly memoryMs: number;
  readonly maxPods: number;
  /** Whether it can move traffic from a slower backend to a faster one. */
  readonly levelsBackends: boolean;
}

const MAX_PODS = 200;
const STARTS_ANYWAY = { code: 'cannot-start', subject: '*', reason: 'only the analyzer is put to the test' };

const without = (value: unknown, keys: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(value as JsonObject).filter(([key]) => !keys.includes(key)));

function analyzerOf({ objects, file }: Scenario) {
  const [object, second] = objects.filter(({ kind }) => kind === ANALYZER_KIND);
  if (object && !second) return { object, spec: analyzerSpec.parse(object.spec) };
  const message = `explore needs a scenario that starts with one analyzer, and this has ${object ? 'several' : 'none'}`;
  throw refusal({ file, field: 'analyzer' }, message);
}

/** `written` is the scenario as its file has it, with absolute paths. */
export function subjectOf(scenario: Scenario, written: JsonObject, scriptFile?: string): ExploredSetup {
  const { object, spec } = analyzerOf(scenario);
  const { annotation, assumptions } = scenario.analyzerSettings;
  const absolute = (path: string) => resolve(pathNamedIn(scenario.file, path));
  const shapes = scenario.backends.map(({ id, profile, keys }): PodType => {
    const [file, config] = [textAt(keys, 'profile'), textAt(keys, 'model', 'config')];
    const fields = mergePatch(keys, { profile: file && absolute(file), model: config && { config: absolute(config) } });
    return { name: id.replace(/.*\//, ''), profile, fields: without(fields, ['startupTime']) };
  });
  const route = scenario.objects.find(({ kind }) => isRouteKind(kind)) ?? object;
  const script = mergePatch(
    valueAt(object, 'spec', 'script'),
    scriptFile ? { custom: { configMapRef: null, file: scriptFile } } : { custom: null },
  );
  // A script may ask for a source by name. Endpoints and credentials stay out of a file that people will share.
  const dataSources = dataSourcesOf(spec).map(({ name, type }) => ({ name, type, endpoint: OWN_DATA_SOURCE.endpoint }));
  const sources = spec.script.type === 'builtin' ? (spec.script.builtin?.metricsSources ?? []) : [];
  const isDcgmAlone = sources.join() === 'DCGM';
  const { dcgmInterval } = scenario.world;
  // Its pods have no monitors, so they take the pace of the slowest.
  const paces = scenario.backends
    .flatMap(scrapesOf)
    .map(({ intervalMs }) => intervalMs ?? scenario.world.scrapeInterval);
  const scrapeInterval = Math.max(...paces, 0) || scenario.world.scrapeInterval;
  const settings = Object.fromEntries(Object.entries(written).filter(([key]) => key in SETTINGS));
  const pace =
    scrapeInterval === scenario.world.scrapeInterval
      ? {}
      : { assumptions: { scrapeInterval: formatDuration(scrapeInterval) } };
  return {
    shapes,
    route: { name: route.metadata.name, namespace: namespaceOf(route), kind: route.kind },
    analyzer: { schedule: spec.schedule, ...(scriptFile && { dataSources }), script },
    script: spec.script,
    settings: {
      ...(mergePatch(settings, pace) as JsonObject),
      ...(scenario.notes.some(({ code }) => code === 'cannot-start') && { accept: [STARTS_ANYWAY] }),
    },
    files: [...scenario.fileKeys.map(({ path }) => resolve(path)), ...(scriptFile ? [scriptFile] : [])],
    cycleMs: Math.max(scenario.periodMs, scrapeInterval, isDcgmAlone ? dcgmInterval : 0),
    memoryMs: Math.max(assumptions.xidPenalty, assumptions.rampUp),
    maxPods: Math.min(MAX_PODS, annotation.total ?? MAX_PODS),
    levelsBackends:
      sources.length > 0 && !isDcgmAlone && [annotation, scenario.ingress].every(({ scope }) => scope === 'route'),
  };
}

/** The subject of a user's scenario. A script that lives in a ConfigMap is copied to a file in `scratchFolder`. */
export function readSubject(path: string, options: Overrides, scratchFolder: string): ExploredSetup {
  const scenario = loadScenario(path, options);
  const written = portableDocument(scenario, options.set);
  const { object, spec } = analyzerOf(scenario);
  if (spec.script.type !== 'custom' || !spec.script.custom) return subjectOf(scenario, written);

  const ownFile = textAt(written, 'analyzer', 'script', 'custom', 'file');
  if (ownFile) return subjectOf(scenario, written, ownFile);
  const { name, key } = spec.script.custom.configMapRef;
  const configMap = scenario.objects.find(
    (found) => found.kind === 'ConfigMap' && found.metadata.name === name && namespaceOf(found) === namespaceOf(object),
  );
  const text = textAt(configMap, 'data', key);
  if (text === undefined) throw refusal(path, `explore needs the ConfigMap ${name} to be there from the start`);
  const copy = join(scratchFolder, 'script.py');
  writeFileSync(copy, text);
  return subjectOf(scenario, written, copy);
}
