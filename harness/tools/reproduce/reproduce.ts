import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { metricsSourceFor } from '../../../mocks/exporters/servers/flavours.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { sum } from '../../../platform/numbers.ts';
import { InputError } from '../../../platform/problems.ts';
import { makeScratch, removeScratch } from '../../../platform/scratch.ts';
import type { InspectedRoute } from '../../../reports/inspect/result.ts';
import { ClusterView } from '../../input/cluster/view.ts';
import { ASSUMED, NOT_REPRODUCED } from '../../input/document/guesses.ts';
import type { Dump } from '../../input/dump/dump.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import type { Scenario } from '../../model/scenario.ts';
import { inspect } from '../inspect/inspect.ts';
import { PodLoads } from '../inspect/overload.ts';
import { draftAnalyzers, findAnalyzer } from './analyzer.ts';
import { healthyChecks, observedChecks, serves, unexpressedErrors, unexpressedFields, unmodelledOf } from './checks.ts';
import {
  assumed,
  type DraftBackend,
  type DraftRoute,
  labelOf,
  NameBook,
  type ReproduceOptions,
  type Sections,
  under,
} from './draft.ts';
import { chooseRoutes, draftOf } from './draft-routes.ts';
import { decodingGpusOf, type Hardware, hardwareOf, seemsUnableToStart } from './hardware.ts';
import { draftHistory } from './history.ts';
import { harmsOf } from './incidents.ts';
import { lightLoadOf, loadItemsOf, settlingMsOf, timingOf } from './load-items.ts';
import { recordedWeights, steadinessChecks } from './recorded-weights.ts';
import { scenarioText } from './scenario-text.ts';
import { backendItem, faultSections, kindObstacles, routeItem, styleSections, workerItems } from './sections.ts';
import { type CheckedRule, chooseScope, dueToGraphs, subjectsOf } from './subjects.ts';
import { acceptanceOf, type Twin, twinOf } from './twin.ts';

const MAX_FINDINGS = 8;
const PURPOSES = {
  observed: 'The checks hold the split that the dump shows.',
  healthy: "The checks say what should hold, and fail while the dump's fault stands.",
};

export interface Reproduction {
  readonly text: string;
  /** What goes beside the scenario, by name. */
  readonly files: ReadonlyMap<string, string>;
  /** What the dump did not tell. Each is also a comment in the text. */
  readonly assumptions: readonly string[];
  /** What the scenario leaves out, or cannot do. */
  readonly omissions: readonly string[];
  /** What could not be used of the dump's metrics. */
  readonly notes: readonly string[];
  /** The scenario's time for the end of the recorded load. */
  readonly recordedMs: number | undefined;
  /** About how many a twin plays until then. 0 with no twin. */
  readonly recordedRequests: number;
  /** The findings from the metrics that it has checks for. */
  readonly harms: readonly string[];
}

export function reproduce(dump: Dump, options: ReproduceOptions): Reproduction {
  const view = new ClusterView(dump);
  const inspection = inspect(dump);
  const { chosen, notes: leftOut } = chooseRoutes(inspection.routes, options.routes);
  const draft = draftOf(chosen, view, options.ipv4);
  const found = findAnalyzer(draft, view);
  const scope = chooseScope(draft, options.scope);
  const ownScopeOf = (route: DraftRoute) => (scope.exceptions.includes(route) ? 'backend' : undefined);
  const loads = new PodLoads(dump.series, inspection.routes);
  const declared = subjectsOf(draft.routes, (route) => ownScopeOf(route) ?? scope.scope, loads);
  // Only NIM 1 serves its metrics with no prefix.
  const isNim = dump.series.some(({ labels }) => labels.__name__ === 'num_requests_running');
  const seemsNim = isNim || found.dumped?.spec.script.builtin?.metricsSources.includes('NIM');
  const names = new NameBook();
  for (const { name } of draft.backends) names.claim(name);
  const claim = (name: string) => names.claim(labelOf(name, 'worker'));
  const context = { view, claim, source: 'dump', defaultServer: seemsNim ? 'nim' : 'vllm' } as const;
  const script = options.allowsScript ? found.scripts.map(({ text }) => text).join('\n') : '';
  const history = draftHistory(dump.series, declared, options.stem, script);
  const seriesByPod = history?.seriesByPod ?? new Map();
  const span = options.lightLoad ? undefined : history?.load?.window;
  const incidents = declared.flatMap(({ recorded }) => recorded.incidents);
  const { stem, corrections = new Map() } = options;
  const twins = new Map(
    draft.backends.map((backend): [DraftBackend, Twin] => {
      const { name, dumpedName, namespace } = backend;
      const running = backend.pods.flatMap(({ object }) => object ?? []);
      const acceptance = acceptanceOf(backend.pods.map((pod) => seriesByPod.get(pod.name) ?? []));
      const pods = running.length > 0 ? running : view.podsBehind(namespace, dumpedName);
      const hardware = hardwareOf(name, dumpedName, pods, { ...context, acceptance });
      const twin = span && twinOf(backend, hardware, { seriesByPod, span, incidents, stem, corrections });
      return [backend, twin ?? { hardware, files: [], events: [], load: [] }];
    }),
  );
  const ofTwins = <Item>(part: (twin: Twin) => readonly Item[]) => [...twins.values()].flatMap(part);
  const hardware = new Map([...twins].map(([backend, twin]) => [backend, twin.hardware]));
  const subjects = declared.map((subject) =>
    dueToGraphs(subject, (backend) => decodingGpusOf(hardware.get(backend) as Hardware)),
  );
  const hasNim = [...hardware.values()].some(({ fields }) => metricsSourceFor([fields.server]) === 'NIM');
  const analyzer = draftAnalyzers(found, draft, ownScopeOf, hasNim ? 'NIM' : 'vLLM', options);
  const weights = recordedWeights(options.continues ? [] : draft.routes, analyzer.periodMs, span);
  const settled = timingOf(subjects, analyzer.periodMs, options);
  // The last version is what the checks are about, so they wait for it.
  const waitMs = Math.max(0, weights.endMs - settled.fromMs);
  const suffered = new Map(
    span && options.expect === 'healthy'
      ? subjects.map((subject) => [subject, harmsOf(subject, span, settlingMsOf(analyzer.periodMs))])
      : [],
  );
  const harms = [...suffered.values()].flatMap((own) => own.harms);
  const durationMs = Math.max(settled.durationMs + waitMs, ...harms.map(({ window }) => window.untilMs));
  const timing = { ...settled, fromMs: settled.fromMs + waitMs, durationMs };
  const checksOf = (subject: CheckedRule) =>
    options.expect === 'healthy'
      ? [
          ...steadinessChecks(subject, weights, analyzer.periodMs),
          ...healthyChecks(subject, timing.fromMs, suffered.get(subject)),
        ]
      : observedChecks(subject, timing.fromMs, options.continues);

  const recorded = history?.load && !options.lightLoad ? loadItemsOf(subjects, history.load, timing) : undefined;
  const light = subjects.map(({ target }) => ({ ...target, ...lightLoadOf(timing) }));
  const obstacles = kindObstacles(draft);
  const unmodelled = [
    ...new Set(draft.routes.flatMap((route) => unexpressedFields(route, view))),
    ...[...hardware].flatMap(([{ name }, own]) => unmodelledOf(name, own)),
  ];
  const sections: Sections = {
    version: { value: SCENARIO_VERSION },
    ...(obstacles.length > 0 && { environments: { value: ['sim'], notes: obstacles } }),
    duration: { value: formatDuration((recorded ?? timing).durationMs), notes: timing.notes },
    backends: [...hardware].flatMap(([backend, own]) => [backendItem(backend, own), ...workerItems(own)]),
    routes: draft.routes.map((route) =>
      routeItem({ ...route, annotation: (weights.versions.get(route)?.[0] ?? route).annotation }, ownScopeOf(route)),
    ),
    pinned: {
      value: !options.continues,
      notes: ['While true, the annotation stays as it was dumped. With false, the analyzer continues from it.'],
    },
    ...analyzer.sections,
    ...styleSections(chosen.flat(), scope),
    load: [...(recorded?.items ?? under(assumed('a light load.'), light)), ...ofTwins((twin) => twin.load)],
    ...history?.sections,
    ...faultSections(hardware, [...ofTwins(({ events }) => events), ...weights.events]),
    accept: [
      ...unmodelled.map((subject) => ({ code: 'not-modelled', subject, reason: 'it was so in the dump' })),
      ...([...hardware.values()].some(seemsUnableToStart)
        ? [{ code: 'cannot-start', subject: '*', reason: 'the dump shows which pods started' }]
        : []),
    ].map((value) => ({ value })),
    expect: subjects.flatMap((subject) =>
      checksOf(subject).filter(
        ({ value }) => !serves(subject.observed) || (recorded?.canJudge(subject, value.check) ?? true),
      ),
    ),
  };
  const notes = history?.notes ?? [];
  const checked = new Set(harms.map(({ incident }) => incident.finding));
  // An error that no check can fail for is not accepted, so that the scenario cannot pass while the dump's fault stands.
  const errors =
    options.expect === 'healthy' ? unexpressedErrors(inspection, subjects, options.routes.length > 0, checked) : [];
  const unexpressed = [...errors, ...unmodelled].map((what) => NOT_REPRODUCED + what);
  const heading = [
    `Reproduced from a cluster dump. ${PURPOSES[options.expect]}`,
    ...leftOut,
    ...notes,
    ...findingsOf(chosen.flat()),
    ...unexpressed,
  ];
  const steps = [...(history?.load?.loads.values() ?? [])].flatMap((own) => own.steps);
  const files = new Map([...analyzer.files, ...(history?.files ?? []), ...ofTwins((twin) => twin.files)]);
  return {
    text: scenarioText(heading, sections),
    files,
    assumptions: assumptionsOf(sections),
    omissions: [...leftOut, ...analyzer.omissions, ...obstacles, ...unexpressed],
    notes,
    recordedRequests: span ? sum(steps.map((step) => (step.ratePerSecond * (step.untilMs - step.fromMs)) / 1000)) : 0,
    harms: [...new Set([...checked].map(({ code }) => code))],
    recordedMs: history?.load?.durationMs,
  };
}

function findingsOf(rules: readonly InspectedRoute[]): string[] {
  const all = rules.flatMap(({ name, findings }) =>
    findings.map(({ code, message }) => `- ${code}${name === null ? '' : ` on ${name}`}: ${message}`),
  );
  const lines = [...new Set(all)];
  const rest = lines.length > MAX_FINDINGS ? [`- and ${lines.length - MAX_FINDINGS} more`] : [];
  return lines.length > 0 ? ['inspect found:', ...lines.slice(0, MAX_FINDINGS), ...rest] : [];
}

function assumptionsOf(sections: Sections): string[] {
  const notes = Object.values(sections).flatMap((section) => [section].flat().flatMap(({ notes = [] }) => notes));
  return [...new Set(notes.filter((note) => note.startsWith(ASSUMED)))].map((note) => note.slice(ASSUMED.length));
}

/** Throws `InputError`, in the name of `dumpName`, where the dump holds what no scenario may. */
export function trialLoad({ text, files }: Reproduction, dumpName: string): Scenario {
  const folder = makeScratch('reproduce');
  try {
    for (const [name, content] of [...files, ['scenario', text] as const]) writeFileSync(join(folder, name), content);
    return loadScenario(join(folder, 'scenario'));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      error.problems.map(({ field, message }) => ({
        file: dumpName,
        message: `cannot become a scenario: ${field ? `${field}: ` : ''}${message}`,
      })),
    );
  } finally {
    removeScratch(folder);
  }
}
