import { isScriptedAnalyzer } from '../../../analyzer/spec.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { shown } from '../../../platform/wording.ts';
import { everyObject, type Note, type Scenario } from '../../model/scenario.ts';

/** What an analyzer gets when it names no source. */
export const OWN_DATA_SOURCE = { name: 'prometheus', endpoint: 'http://prometheus.invalid:9090' };

type NamedSource = NonNullable<Note['dataSource']>;

const describeSource = ({ name, analyzer }: NamedSource) =>
  `data source ${shown(name)} of analyzer ${analyzer.metadata.name}`;

export const redirectMessage = (source: NamedSource) =>
  `${describeSource(source)} is pointed at the scenario's own Prometheus`;

/** The data sources that the user has given to custom scripts. Only these can be let through. */
export function scriptSources(scenario: Scenario): NamedSource[] {
  return everyObject(scenario)
    .filter(isScriptedAnalyzer)
    .flatMap((analyzer) =>
      listAt(analyzer, 'spec', 'dataSources')
        .filter((source) => textAt(source, 'endpoint') !== OWN_DATA_SOURCE.endpoint)
        .map((source) => ({ name: textAt(source, 'name') ?? '', analyzer })),
    );
}

/** The scenario with notes that are true when these sources are let through. */
export function withSourcesAllowed(scenario: Scenario, names: readonly string[]): Scenario {
  const notes = scenario.notes.map((note) => {
    const source = note.dataSource;
    if (!source || !isScriptedAnalyzer(source.analyzer) || !names.includes(source.name)) return note;
    const message = `${describeSource(source)} keeps its own endpoint, so this run may not repeat`;
    return { ...note, code: 'data-source-allowed', message };
  });
  return { ...scenario, notes };
}
