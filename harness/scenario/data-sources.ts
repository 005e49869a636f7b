import { isScriptedAnalyzer } from '../../analyzer/spec.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { listAt, textAt } from '../../platform/json.ts';
import { shown } from './input/wording.ts';
import { everyObject, type Scenario } from './scenario.ts';

/** What an analyzer gets when it names no source. */
export const OWN_DATA_SOURCE = { name: 'prometheus', endpoint: 'http://prometheus.invalid:9090' };

const describeSource = (name: unknown, analyzer: KubeObject) =>
  `data source ${shown(name)} of analyzer ${analyzer.metadata.name}`;

export function redirectMessage(name: unknown, analyzer: KubeObject): string {
  return `${describeSource(name, analyzer)} is pointed at the scenario's own Prometheus`;
}

/** The data sources that the user has given to custom scripts. Only these can be let through. */
export function scriptSources(scenario: Scenario): { name: string; analyzer: KubeObject }[] {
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
  const allowed = scriptSources(scenario).filter(({ name }) => names.includes(name));
  const notes = scenario.notes.map((note) => {
    const source = allowed.find(({ name, analyzer }) => note.message === redirectMessage(name, analyzer));
    if (!source) return note;
    const message = `${describeSource(source.name, source.analyzer)} keeps its own endpoint, so this run may not repeat`;
    return { ...note, code: 'data-source-allowed', message };
  });
  return { ...scenario, notes };
}
