import { isDeepStrictEqual } from 'node:util';
import type { Ladder } from '../../../analyzer/decide/ladder.ts';
import { AGGRESSIVENESS, type MetricsSource } from '../../../analyzer/spec.ts';
import { parseDuration } from '../../../platform/duration.ts';
import type { CandidateSettings, ScriptParameter } from '../../../reports/tune/result.ts';
import { combinationsOf, type VariedParameter } from './parameters.ts';

export const PRESETS = ['off', ...AGGRESSIVENESS] as const;
export type Preset = (typeof PRESETS)[number];

/** Stands for the scenario's own schedule or sources. */
export const OWN = 'own';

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
      space.sources.flatMap((metricsSources) =>
        combinationsOf(space.parameters, ownParameters).map(({ suffix: varied, parameters }) => ({
          id:
            [name, schedule, ...(metricsSources === OWN ? [] : metricsSources)].join('-').toLowerCase() +
            varied +
            suffix,
          settings: {
            reduction,
            schedule,
            ...(metricsSources !== OWN && { metricsSources }),
            ...(parameters && { parameters }),
            ...(assumptions && { assumptions }),
          },
        })),
      ),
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
