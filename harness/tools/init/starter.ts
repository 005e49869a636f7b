import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatDuration } from '../../../platform/duration.ts';
import { packagePath } from '../../../platform/installation.ts';
import { clamp, sum } from '../../../platform/numbers.ts';
import { InputError } from '../../../platform/problems.ts';
import { Findings } from '../../input/document/findings.ts';
import { asWritten, readTemplate } from '../../input/document/placeholders.ts';
import { ASSUMED } from '../../input/scenario/guesses.ts';
import { readScenario } from '../../input/scenario/read-scenario.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import type { Scenario } from '../../model/scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';
import type { Noted, Sections } from '../reproduce/draft.ts';
import { scenarioText } from '../reproduce/scenario-text.ts';
import type { Setup } from './setup.ts';
import { fixed, type StarterCheck, slowPod, TTFT_ROOM, ttftCheck } from './starter-checks.ts';
import { suitedLoad } from './suited-load.ts';
import { analyzersOf, type StarterTarget, targetsOf } from './targets.ts';

/** The run has six parts: one before the fault, three for the analyzer to answer it, and two to check. */
const PERIODS_PER_PART = 6;
const [MIN_PART_MS, MAX_PART_MS] = [60_000, 30 * 60_000];
const HEADING = 'A Weighbridge scenario: pods, routes, an analyzer, load, faults, and what should hold.';

export interface Starter {
  readonly text: string;
  readonly assumptions: readonly string[];
  readonly warnings: readonly string[];
}

/** As if it were saved at `file`. */
function load(sections: Sections, file: string): Scenario {
  const [document] = readTemplate(scenarioText([], sections), file, new Findings(file)).map(asWritten);
  try {
    return readScenario(document as NonNullable<typeof document>, {});
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // Nobody can look up a line in a file that was never written.
    const unplaced = { file: 'the starter scenario', line: undefined, column: undefined };
    throw new InputError(error.problems.map((each) => (each.file === file ? { ...each, ...unplaced } : each)));
  }
}

function standingChecks(targets: readonly StarterTarget[], from: string, hasScript: boolean): StarterCheck[] {
  const routesOf = (some: readonly StarterTarget[]) => [...new Set(some.map(({ subject }) => subject.route))];
  const trial = hasScript ? 'a trial run with the declared weights' : 'a trial run';
  const note = `${TTFT_ROOM} times the time to first token in ${trial}. Put your own limit here.`;
  return [
    ...routesOf(targets).map((route, index) => ttftCheck(route, from, index === 0 ? [note] : [])),
    ...routesOf(targets.filter(({ isWeighed }) => isWeighed)).map((route) =>
      fixed({ value: { check: 'valid-weights', route, from } }),
    ),
    ...(hasScript ? [fixed({ value: { check: 'notice', code: 'ScriptFailed', max: 0 } })] : []),
    fixed({ value: { check: 'failed', max: 0 } }),
  ];
}

function assumptionsIn(sections: Sections): string[] {
  const notes = Object.values(sections).flatMap((section) => [section].flat().flatMap(({ notes = [] }) => notes));
  return notes.filter((note) => note.startsWith(ASSUMED)).map((note) => note.slice(ASSUMED.length));
}

/** Chooses the load and the checks by trial runs on `sim`, none of which starts a custom script. */
export async function starter(setup: Setup, file: string, schemaLocation: string): Promise<Starter> {
  const sectionsWith = (more: Sections) => ({
    version: { value: SCENARIO_VERSION },
    duration: { value: '1m' },
    ...setup.sections,
    ...more,
  });
  const bare = load(sectionsWith({}), file);
  const subjects = new Set(bare.notes.filter(({ code }) => code === 'not-modelled').map(({ subject }) => subject));
  const reason = 'it was there when this file was written';
  const accept = [...subjects].map((subject) => ({ value: { code: 'not-modelled', subject, reason } }));
  const loadWith = (more: Sections) => load(sectionsWith({ accept, ...more }), file);
  const targets = targetsOf(bare);
  if (targets.length === 0) {
    const message = 'every backend has a weight of 0, so no route can take a load';
    throw new InputError([{ file: bare.inputFiles.slice(1).join(', '), message }]);
  }
  const hasScript = analyzersOf(bare).some(({ script }) => script.type === 'custom');
  const partMs = clamp(PERIODS_PER_PART * bare.periodMs, MIN_PART_MS, MAX_PART_MS);
  const after = (parts: number) => formatDuration(parts * partMs);
  const common = { duration: { value: after(6) }, load: await suitedLoad(targets, loadWith) };

  const attempt = async (faults: readonly Noted[], checks: readonly StarterCheck[]) => {
    const events = [...(setup.faults ?? []), ...faults];
    const scenario = loadWith({ ...common, events, expect: checks.map(({ trial }) => trial) });
    const { result } = await runScenario(scenario, { policy: hasScript ? 'round-robin' : 'analyzer' });
    const settled = checks.map(({ trial, settle }, index) => {
      const observed = result.expectations[index]?.observed;
      if (!settle) return trial;
      return typeof observed === 'number' ? settle(observed) : undefined;
    });
    const failures = result.expectations.filter(({ passed }, index) => !passed && !checks[index]?.settle);
    return { events, settled, failures, notices: result.notices };
  };

  const standing = standingChecks(targets, after(4), hasScript);
  const pool = targets.find(
    ({ isWeighed, members }) =>
      isWeighed && members.every(({ backend }) => !backend.graph) && sum(members.map((it) => it.backend.pods)) > 1,
  );
  const fault = pool && !hasScript ? slowPod(pool, after(1), after(4)) : undefined;
  const faulted = fault && (await attempt([fault.event], [fault.check, ...standing]));
  // An analyzer may be too slow or too blind to answer the fault, and the starter should pass.
  const { events, settled, failures, notices } = faulted?.settled[0] ? faulted : await attempt([], standing);

  const sections = sectionsWith({ ...common, events, expect: settled.filter((check) => check !== undefined), accept });
  const warnings = [
    ...notices.filter(({ level, accepted }) => level !== 'info' || accepted).map(({ message }) => message),
    ...(hasScript
      ? ['your custom script has not been tried; weighbridge run starts it on this machine']
      : failures.map(({ description, saw }) => `a check fails as things stand: ${description}: ${saw}`)),
  ];
  const text = `# yaml-language-server: $schema=${schemaLocation}\n${scenarioText([HEADING], sections)}`;
  return setup.secrets.hideIn({ text, assumptions: assumptionsIn(sections), warnings });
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
