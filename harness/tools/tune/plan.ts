import { isDeepStrictEqual } from 'node:util';
import type { Assumptions } from '../../../analyzer/settings.ts';
import { ANALYZER_KIND, isScriptedAnalyzer } from '../../../analyzer/spec.ts';
import { metricsSourceFor } from '../../../mocks/exporters/servers/flavours.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { InputError, refusal, refuseAny } from '../../../platform/problems.ts';
import { isSecretSetting } from '../../../platform/secret-text.ts';
import type { Objective, ScriptParameter, TunedScenario } from '../../../reports/tune/result.ts';
import { loadScenario, type Overrides } from '../../input/scenario/load-scenario.ts';
import { everyObject, hasCustomScript, type Note, type Scenario } from '../../model/scenario.ts';
import { DEFAULT_LIMITS } from '../../model/tally.ts';
import { type AnalyzerName, assume, type Candidate, OWN, type Space, type VariedParameter } from './candidates.ts';
import { type IdleService, idleServiceOf } from './idle-pod.ts';
import { type Resizing, resizingOf, withPods } from './sizing.ts';
import { type PlayedTrace, tracesIn } from './trace-variation.ts';
import { DEFAULT_WINDOW_MS } from './worst-window.ts';

export const DEFAULT_OBJECTIVE: Objective = {
  ...DEFAULT_LIMITS,
  rejectedPercent: 100,
  attainmentPercent: 90,
  windowMs: DEFAULT_WINDOW_MS,
};

const CLOSED_LOOP =
  'closed-loop clients ask again when refused, so candidates see different arrivals; check goodputPerSecond too';

const TRACE =
  'each seed shifts the trace and changes its speed by up to 1%, so the intervals cover timing, but not another day';

export interface PlannedScenario extends TunedScenario {
  /** What every trial sets before the candidate's settings: an analyzer, where the scenario has none. */
  readonly set: readonly string[];
  readonly analyzers: readonly (AnalyzerName & { readonly schedule: string })[];
  /** Of its custom script. */
  readonly parameters: readonly ScriptParameter[];
  readonly throttleBase: Assumptions['throttleBase'];
  readonly traces: readonly PlayedTrace[];
  readonly idle: readonly IdleService[];
  /** Undefined where its number of pods cannot be varied. */
  readonly resizing?: Resizing | undefined;
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
  /** The values that its files mark as guessed. */
  readonly guesses: readonly string[];
  readonly secrets: readonly string[];
}

/** All that decides a sweep. It is plain JSON. */
export interface Plan {
  readonly scenarios: readonly PlannedScenario[];
  readonly overrides: Required<Overrides>;
  readonly candidates: readonly Candidate[];
  readonly seeds: number;
  /** The numbers of pods to try, rising. */
  readonly pods?: readonly number[] | undefined;
}

export interface TuneOptions {
  readonly overrides: Required<Overrides>;
  readonly space: Space;
  /** These win over the scenario's own. */
  readonly objective: Partial<Objective>;
  readonly seed?: number | undefined;
  readonly pods?: readonly number[] | undefined;
  readonly backend?: string | undefined;
}

/** Throws `InputError` where the scenario cannot be tuned as wished. */
export function planScenario(file: string, options: TuneOptions): PlannedScenario {
  const { overrides, space } = options;
  const load = (set: readonly string[]) => loadScenario(file, { ...overrides, set: [...overrides.set, ...set] });
  const written = load([]);
  refuseAny(obstacles(written, space).map((message) => ({ file, message })));

  const set = analyzersOf(written).length > 0 ? [] : [addedAnalyzer(written)];
  const scenario = set.length > 0 ? load(set) : written;
  if (analyzersOf(scenario).length === 0) {
    throw refusal(file, 'is pinned, so no analyzer runs; add --set pinned=false to tune it');
  }
  for (const { name, value } of space.constants) load([...set, ...assume({ [name]: value })]);

  const given = Object.entries(scenario.objective).concat(Object.entries(options.objective));
  const stated: Partial<Objective> = Object.fromEntries(given.filter(([, limit]) => limit !== undefined));
  // A user who set no limit wants a ranking, and should not fail on limits that we chose.
  const unasked = Object.keys(stated).length === 0 && { attainmentPercent: 0 };
  const { attainmentPercent = DEFAULT_OBJECTIVE.attainmentPercent } = scenario.defaults;
  const objective = { ...DEFAULT_OBJECTIVE, attainmentPercent, ...unasked, ...stated };
  const parameters = parametersOf(analyzersOf(scenario)[0]);
  const traces = tracesIn(scenario);
  const checkSize = (resizing: Resizing, pods: number) => {
    try {
      load([...set, ...withPods(resizing, pods)]);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError([{ file, message: `cannot run with the ${pods} of --pods` }, ...error.problems]);
    }
  };
  const resizing = resizingOf(scenario, [...overrides.set, ...set], options.backend);
  if (typeof resizing !== 'string') for (const pods of options.pods ?? []) checkSize(resizing, pods);
  else if (options.pods || options.backend !== undefined) throw refusal(file, resizing);
  return {
    name: scenario.name,
    file,
    firstSeed: options.seed ?? scenario.seed,
    secrets: scenario.secrets(),
    set,
    objective,
    traces,
    idle: idleServiceOf(scenario, objective),
    resizing: typeof resizing === 'string' ? undefined : resizing,
    defaults: (Object.keys(DEFAULT_OBJECTIVE) as (keyof Objective)[]).filter((limit) => !(limit in stated)),
    analyzers: analyzersOf(scenario).map((object) => ({
      name: object.metadata.name,
      namespace: namespaceOf(object),
      schedule: textAt(object, 'spec', 'schedule') as string,
    })),
    parameters,
    throttleBase: scenario.analyzerSettings.assumptions.throttleBase,
    notes: [
      ...(set.length > 0 ? ['it runs no analyzer, so a builtin one was added; create one before you patch it'] : []),
      ...(hasCustomScript(scenario) ? ['your script sets the weights, and our analyzer moves the ladder'] : []),
      ...(scenario.load.some(({ arrivals }) => arrivals.kind === 'concurrency') ? [CLOSED_LOOP] : []),
      ...unsetParameters(space.parameters, parameters),
      ...(traces.length > 0 ? [TRACE] : []),
      ...messagesOf(scenario, ({ code }) => code === 'data-source-redirected'),
    ],
    // Every candidate says whether reduction is enabled.
    warnings: messagesOf(scenario, ({ level, code }) => level === 'warning' && code !== 'reduction-not-enabled'),
    guesses: [
      ...messagesOf(scenario, ({ code }) => code === 'guessed-value'),
      // With no error measured for it, the timing is little more.
      ...scenario.backends.flatMap(({ name, timing }) =>
        timing.ttftErrorPercent === null && timing.basis !== 'profile'
          ? `the timing of ${name} is ${timing.reason}`
          : [],
      ),
    ],
  };
}

const messagesOf = ({ notes }: Scenario, isWanted: (note: Note) => boolean) =>
  notes.filter(isWanted).map(({ message }) => message);

const analyzersOf = ({ objects }: Scenario) => objects.filter(({ kind }) => kind === ANALYZER_KIND);

function obstacles(scenario: Scenario, { sources, parameters }: Space): string[] {
  const everyAnalyzer = everyObject(scenario).filter(({ kind }) => kind === ANALYZER_KIND);
  return [
    !scenario.environments.includes('sim') && 'tune runs in sim, which is not among its environments',
    scenario.load.length === 0 && 'has no load, so there is nothing to compare',
    scenario.load.length > 0 &&
      !scenario.load.some(({ target }) => 'route' in target) &&
      'no load passes the ingress, where capacity reduction acts; send it to a route',
    everyAnalyzer.length > analyzersOf(scenario).length &&
      'an event applies an F5BigAnalyzer, which would undo the settings under test; list it under "manifests"',
    scenario.analyzerSettings.assumptions.ladder !== undefined &&
      'assumptions.ladder would replace every preset; remove it, and try it with --ladder',
    hasCustomScript(scenario) &&
      sources.some((choice) => choice !== OWN) &&
      'has a custom script, which chooses its own metrics; leave out --sources',
    parameterObstacle(parameters, analyzersOf(scenario), scenario.secrets()),
  ].filter((message) => message !== false);
}

function addedAnalyzer({ backends }: Scenario): string {
  const source = metricsSourceFor(backends.map(({ server }) => server));
  const builtin = `{name: LLMLoadMonitor, metricsSources: [${source}]}`;
  return `analyzer={schedule: 10s, script: {type: builtin, builtin: ${builtin}}}`;
}

/** That of the first scenario, where all have the same backend at the same size. */
export function commonResizing(scenarios: readonly PlannedScenario[]): Resizing | undefined {
  const first = scenarios[0]?.resizing;
  return scenarios.every(({ resizing }) => resizing?.backend === first?.backend && resizing?.pods === first?.pods)
    ? first
    : undefined;
}

const parametersOf = (analyzer: KubeObject | undefined) =>
  listAt(analyzer, 'spec', 'script', 'custom', 'parameters') as readonly ScriptParameter[];

/** Why one patch could not set these parameters on these analyzers. */
function parameterObstacle(
  varied: readonly VariedParameter[],
  analyzers: readonly KubeObject[],
  secrets: readonly string[],
): string | false {
  if (varied.length === 0) return false;
  if (analyzers.length === 0 || !analyzers.every(isScriptedAnalyzer)) {
    return '--parameter needs a custom script in every analyzer; for the built-in one, use --constant';
  }
  const own = parametersOf(analyzers[0]);
  if (!analyzers.every((analyzer) => isDeepStrictEqual(parametersOf(analyzer), own))) {
    return '--parameter needs the same parameters in every analyzer, since one patch sets them all';
  }
  // Reports hide a secret, so the printed patch would overwrite it with the mark that stands for it.
  const secret = [...own, ...varied.flatMap(({ key, values }) => values.map((value) => ({ key, value })))].find(
    ({ key, value }) => isSecretSetting(key, value) || secrets.some((text) => value.includes(text)),
  );
  return (
    secret !== undefined &&
    `the parameter ${secret.key} holds a secret, which the patch of --parameter would have to repeat; compare values with run --set`
  );
}

const unsetParameters = (varied: readonly VariedParameter[], own: readonly ScriptParameter[]) =>
  varied
    .filter(({ key }) => !own.some((one) => one.key === key))
    .map(({ key }) => `its analyzer has no parameter ${key}, so one was added; check that the script reads it`);
