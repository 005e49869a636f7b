import { csvRow } from '../text/csv.ts';
import { type CandidateResult, FIGURES, type Figures, type TuningResult } from './result.ts';

/** A row for each candidate, with no scenario named. With several scenarios, a row for each of them follows it. */
export function tuningCsv({ candidates, scenarios, recommendation }: TuningResult): string {
  const rowOf = (candidate: CandidateResult, scenario: string, meetsObjective: boolean, figures: Figures) => {
    const { id, settings, availableInF5, onParetoFront } = candidate;
    return {
      id,
      scenario,
      reduction: settings.reduction,
      schedule: settings.schedule,
      metricsSources: settings.metricsSources?.join('+') ?? '',
      availableInF5,
      meetsObjective,
      onParetoFront,
      recommended: id === recommendation.candidate,
      ...Object.fromEntries(
        FIGURES.flatMap((figure) => {
          const { mean, low, high } = figures[figure];
          return Object.entries({ [figure]: mean, [`${figure}Low`]: low, [`${figure}High`]: high });
        }),
      ),
    };
  };
  const rows = candidates.flatMap((candidate) => [
    rowOf(candidate, '', candidate.meetsObjective, candidate.figures),
    ...(scenarios.length > 1 ? candidate.scenarios : []).map(({ meetsObjective, figures }, index) =>
      rowOf(candidate, scenarios[index]?.name ?? '', meetsObjective, figures),
    ),
  ]);
  return [Object.keys(rows[0] ?? {}), ...rows.map(Object.values)].map(csvRow).join('');
}
