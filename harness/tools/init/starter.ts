import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isScriptedAnalyzer } from '../../../analyzer/spec.ts';
import { packagePath } from '../../../platform/installation.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { InputError, refusal } from '../../../platform/problems.ts';
import type { ScenarioResult } from '../../../reports/run/result.ts';
import { ASSUMED } from '../../input/document/guesses.ts';
import { scenarioIn } from '../../input/scenario/load-scenario.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import { BLOCKING_CODES } from '../../model/accept.ts';
import { hasCustomScript, type Note, type Scenario } from '../../model/scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';
import type { Noted, Sections } from '../reproduce/draft.ts';
import { scenarioText } from '../reproduce/scenario-text.ts';
import { eventsOf, loadsOf, timesOf } from './exercise.ts';
import { EXAMPLE, type Setup, WEAKNESS, weakness } from './setup.ts';
import { checksOf, probesOf, type Tried } from './starter-checks.ts';
import { targetsOf, twinsAmong } from './targets.ts';

const HEADING = 'A Weighbridge scenario: pods, routes, an analyzer, load, faults, and what should hold.';
/** A cluster would not serve the route, so only its owner can say that the manifests are wrong about that. */
const UNSERVED_CODES = ['missing-service', 'no-reference-grant', 'route-not-accepted', 'picker-not-enabled'];
const TRIAL_CODES = ['cannot-start', 'autoscaler-no-data'];
/** When an autoscaler acts is partly chance. */
const SEEDS_WITH_AUTOSCALER = 3;

export interface Starter {
  readonly text: string;
  /** Its comments on what was assumed, and on what was found to be weak. */
  readonly remarks: readonly string[];
  readonly warnings: readonly string[];
}

const withVersion = (sections: Sections) => ({ version: { value: SCENARIO_VERSION }, ...sections });

/** As if it were saved at `file`. */
function load(sections: Sections, file: string): Scenario {
  try {
    return scenarioIn(scenarioText([], withVersion(sections)), file);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // Nobody can look up a line in a file that was never written.
    const unplaced = { file: 'the starter scenario', line: undefined, column: undefined };
    throw new InputError(error.problems.map((each) => (each.file === file ? { ...each, ...unplaced } : each)));
  }
}

function starterOf(sections: Sections, schemaLocation: string, warnings: readonly string[] = []): Starter {
  const notes = Object.values(sections).flatMap((section) => [section].flat().flatMap(({ notes = [] }) => notes));
  return {
    text: `# yaml-language-server: $schema=${schemaLocation}\n${scenarioText([HEADING], withVersion(sections))}`,
    remarks: [ASSUMED, WEAKNESS].flatMap((mark) => notes.filter((note) => note.startsWith(mark))),
    warnings,
  };
}

export const example = (schemaLocation: string) => starterOf(EXAMPLE, schemaLocation);

const isBlocking = ({ level, code }: Pick<Note, 'level' | 'code'>) =>
  level === 'warning' && BLOCKING_CODES.includes(code);

const isUnserved = ({ code }: Note) => UNSERVED_CODES.includes(code);

/** What is only not modelled is no fault of the cluster's. */
function acceptances(notes: readonly Note[]): Noted[] {
  const entries = notes.map(({ code, subject, message }) => ({
    value: { code, subject, reason: 'it was there when this file was written' },
    notes: code === 'not-modelled' ? [] : [weakness(`${message.replace(/^\S+:\d+: /, '')}.`)],
  }));
  return [...new Map(entries.map((entry) => [`${entry.value.code} ${entry.value.subject}`, entry])).values()];
}

type Planned = Omit<Tried, 'seen'>;

/** The worst that each probe saw, and the warnings that only a run can give. No custom script is started. */
async function tryOut(trial: Scenario, planned: readonly Planned[]) {
  const objects = trial.objects.filter((object) => !isScriptedAnalyzer(object));
  const seeds = planned.some(({ target }) => target.isScaled) ? SEEDS_WITH_AUTOSCALER : 1;
  const results: ScenarioResult[] = [];
  for (let seed = 1; seed <= seeds; seed++)
    results.push((await runScenario({ ...trial, objects }, { seed, keepsDecisions: false })).result);

  let place = 0;
  const worstOf = (check: object, at: number) => {
    const observed = results.map(({ expectations }) => expectations[at]?.observed);
    const values = observed.filter((each) => typeof each === 'number');
    return values.length > 0 ? ('min' in check ? Math.min : Math.max)(...values) : undefined;
  };
  const seenOf = ({ probes }: Planned): Tried['seen'] =>
    Object.fromEntries(Object.entries(probes).map(([name, check]) => [name, worstOf(check, place++)]));
  return {
    seen: new Map(planned.map((each) => [each.target, seenOf(each)])),
    noticed: results.flatMap(({ notices }) => notices).filter(({ code }) => TRIAL_CODES.includes(code)),
  };
}

/** Sizes the load in closed form, and sets the limits by trial runs on `sim`. */
export async function starter(setup: Setup, file: string, schemaLocation: string): Promise<Starter> {
  const bare = load({ duration: { value: '1m' }, ...setup.sections }, file);
  const targets = targetsOf(bare, setup);
  if (targets.length === 0) {
    const message =
      'no route can take a load: every backend has a weight of 0, no pod or no model, or another rule takes its requests';
    throw refusal(setup.files.join(', '), message);
  }
  const times = timesOf(targets, bare);
  const planned = loadsOf(targets, bare, times).map((each) => ({ ...each, probes: probesOf(each.target, times) }));
  const sectionsFor = (chosen: readonly Planned[]) => ({
    duration: { value: times.end },
    ...setup.sections,
    load: chosen.flatMap(({ items }) => items),
    events: [...setup.faults, ...eventsOf(chosen, times)],
  });

  const twins = twinsAmong(targets, bare);
  const tried = planned.filter(({ target }) => !twins.has(target));
  const backends = new Map<unknown, JsonObject>(setup.sections.backends.map(({ value }) => [value.name, value]));
  for (const { main } of twins.keys())
    backends.set(main.name, { name: main.name, ...backends.get(main.name), pods: 0 });
  const trial = {
    ...sectionsFor(tried),
    backends: [...backends.values()].map((value) => ({ value })),
    expect: tried.flatMap(({ probes }) => Object.values(probes).map((value) => ({ value }))),
    // Even a route that would not be served gets its limits, for when it has been mended.
    accept: acceptances(bare.notes.filter(isBlocking)),
  };
  const { seen, noticed } = await tryOut(load(trial, file), tried);

  const all = planned.map((each) => ({ ...each, seen: seen.get(twins.get(each.target) ?? each.target) ?? {} }));
  const found = [...bare.notes, ...noticed].filter(({ level }) => level === 'warning');
  const accept = acceptances(found.filter((note) => isBlocking(note) && !isUnserved(note)));
  const warnings = found.flatMap((note) => {
    if (isUnserved(note)) return `${note.message}; a run fails with ${note.code} until that is mended`;
    return isBlocking(note) && note.code !== 'not-modelled' ? [] : note.message;
  });
  const expect = checksOf(all, times);
  if (hasCustomScript(bare)) {
    expect.push({ value: { check: 'notice', code: 'ScriptFailed', max: 0 } });
    warnings.push('your custom script has not been tried; weighbridge run starts it on this machine');
  }
  const sections = { ...sectionsFor(planned), expect, accept };
  return setup.secrets.hideIn(starterOf(sections, schemaLocation, [...new Set(warnings)]));
}

const SCHEMA_FILE = 'scenario.schema.json';
const INSTALLED = `node_modules/weighbridge/${SCHEMA_FILE}`;

/** As seen from a scenario in `folder`. A project's own copy comes first, since that path holds in every clone. */
export function schemaLocation(folder: string): string {
  for (let above = resolve(folder), up = ''; ; above = dirname(above), up += '../') {
    if (existsSync(join(above, INSTALLED))) return `${up || './'}${INSTALLED}`;
    if (above === dirname(above)) return pathToFileURL(packagePath(SCHEMA_FILE)).href;
  }
}
