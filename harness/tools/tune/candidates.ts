import { isDeepStrictEqual } from 'node:util';
import type { Ladder } from '../../../analyzer/decide/ladder.ts';
import { AGGRESSIVENESS, type MetricsSource } from '../../../analyzer/spec.ts';
import { parseDuration } from '../../../platform/duration.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { quoteForShell } from '../../../reports/text/printable.ts';
import type { CandidateSettings, ScriptParameter } from '../../../reports/tune/result.ts';

export const PRESETS = ['off', ...AGGRESSIVENESS] as const;
export type Preset = (typeof PRESETS)[number];

/** Stands for the scenario's own schedule or sources. */
export const OWN = 'own';

/** One of a custom script's parameters, and the values to try. */
export interface VariedParameter {
  readonly key: string;
  readonly values: readonly string[];
}

export interface Space {
  readonly presets: readonly Preset[];
  readonly schedules: readonly string[];
  readonly sources: readonly (readonly MetricsSource[] | typeof OWN)[];
  readonly parameters: readonly VariedParameter[];
  readonly ladders: readonly Ladder[];
  /** Each is tried on its own, with every preset that throttles. */
  readonly constants: readonly { readonly name: string; readonly value: string | number }[];
}

export interface Candidate {
  readonly id: string;
  readonly settings: CandidateSettings;
}

export const isAvailableInF5 = ({ settings }: Candidate) => settings.assumptions === undefined;
export const throttles = ({ settings }: Candidate) => settings.reduction !== 'off';
export const differInParameters = (a: Candidate, b: Candidate) =>
  !isDeepStrictEqual(a.settings.parameters, b.settings.parameters);

/** F5's come first, and the gentlest first among them, so that an exact tie goes to the smaller change. */
export function candidatesIn(
  space: Space,
  ownSchedules: readonly string[],
  ownParameters: readonly ScriptParameter[] = [],
): Candidate[] {
  const schedules = space.schedules
    .flatMap((schedule) => (schedule === OWN ? ownSchedules : schedule))
    .map((text) => ({ text, periodMs: parseDuration(text) as number }))
    .filter(({ periodMs }, index, all) => all.findIndex((other) => other.periodMs === periodMs) === index)
    .sort((a, b) => a.periodMs - b.periodMs);
  const across = (name: string, { reduction, assumptions }: Omit<CandidateSettings, 'schedule'>, suffix = '') =>
    schedules.flatMap(({ text: schedule }) =>
      space.sources.flatMap((sources) => {
        const metricsSources = sources === OWN ? undefined : sources;
        const stem = [name, schedule, ...(metricsSources ?? [])].join('-').toLowerCase();
        const fixed = { reduction, schedule, ...(metricsSources && { metricsSources }) };
        return combinationsOf(space.parameters, ownParameters).map(({ suffix: varied, parameters }) => ({
          id: stem + varied + suffix,
          settings: { ...fixed, ...(parameters && { parameters }), ...(assumptions && { assumptions }) },
        }));
      }),
    );

  const presets = PRESETS.filter((preset) => space.presets.includes(preset));
  const all = [
    ...presets.flatMap((reduction) => across(reduction, { reduction })),
    ...space.ladders.flatMap((ladder) =>
      across(`ladder-${ladder.steps.join('-')}x${ladder.periods}`, { reduction: 'custom', assumptions: { ladder } }),
    ),
    ...space.constants.flatMap(({ name, value }) =>
      presets
        .filter((preset) => preset !== 'off')
        .flatMap((reduction) => across(reduction, { reduction, assumptions: { [name]: value } }, `+${name}=${value}`)),
    ),
  ];
  return [...new Map(all.map((candidate) => [candidate.id, candidate])).values()];
}

/** Every combination, as whole lists, since a merge patch replaces a list. With nothing varied, one that sets none. */
function combinationsOf(varied: readonly VariedParameter[], own: readonly ScriptParameter[]) {
  let all: { suffix: string; parameters?: readonly ScriptParameter[] }[] = [{ suffix: '' }];
  for (const { key, values } of varied) {
    all = all.flatMap(({ suffix, parameters = own }) =>
      values.map((value) => ({
        suffix: `${suffix}+${key}=${value}`,
        parameters: parameters.some((one) => one.key === key)
          ? parameters.map((one) => (one.key === key ? { key, value } : one))
          : [...parameters, { key, value }],
      })),
    );
  }
  return all;
}

export const SET_PARAMETERS = 'analyzer.script.custom.parameters=';

/** As for `--set`. */
export function assignmentsOf({ settings }: Candidate): string[] {
  const { reduction, schedule, metricsSources, parameters, assumptions = {} } = settings;
  return [
    `analyzer.schedule=${schedule}`,
    ...reductionAssignments(reduction),
    ...(metricsSources ? [`analyzer.script.builtin.metricsSources=[${metricsSources.join(', ')}]`] : []),
    ...(parameters ? [SET_PARAMETERS + JSON.stringify(parameters)] : []),
    ...assume(assumptions),
  ];
}

export function reductionAssignments(reduction: CandidateSettings['reduction']): string[] {
  const isPreset = reduction !== 'off' && reduction !== 'custom';
  return [
    `analyzer.script.dynamicCapacityReduction.enabled=${reduction !== 'off'}`,
    ...(isPreset ? [`analyzer.script.dynamicCapacityReduction.aggressiveness=${reduction}`] : []),
  ];
}

export function assume(assumptions: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(assumptions).map(([name, value]) => `assumptions.${name}=${JSON.stringify(value)}`);
}

export interface AnalyzerName {
  readonly name: string;
  readonly namespace: string;
}

/** Built from F5's documented fields alone. Our `assumptions` have no way in. */
export function patchOf({ reduction, schedule, metricsSources, parameters }: CandidateSettings): JsonObject {
  const dynamicCapacityReduction =
    reduction === 'off' ? { enabled: false } : { enabled: true, aggressiveness: reduction };
  const builtin = metricsSources && { builtin: { metricsSources } };
  const custom = parameters && { custom: { parameters } };
  return { spec: { schedule, script: { ...builtin, ...custom, dynamicCapacityReduction } } };
}

export function kubectlPatch({ name, namespace }: AnalyzerName, patch: JsonObject): string {
  return ['kubectl', 'patch', 'f5-big-analyzers', name, '-n', namespace, '--type', 'merge', '-p', JSON.stringify(patch)]
    .map(quoteForShell)
    .join(' ');
}
