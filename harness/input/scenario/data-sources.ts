import { type AnalyzerSpec, dataSourcesOf, isScriptedAnalyzer } from '../../../analyzer/spec.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { listOf, shown } from '../../../platform/wording.ts';
import { everyObject, type Note, type Scenario } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';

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

/** With no credentials or query, and without the ending that a Service's name may or may not have. */
function plainEndpoint(endpoint: string): string {
  const url = /^\w+:\/\//.test(endpoint) ? endpoint : `http://${endpoint}`;
  if (!URL.canParse(url)) return 'no URL';
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host.replace(/\.svc(\.cluster\.local)?\.?(?=:|$)/, '')}${pathname.replace(/\/+$/, '')}`;
}

interface Asker {
  readonly spec: AnalyzerSpec | undefined;
  readonly field: Field;
}

/** Each Prometheus that is asked, and where that is written. The built-in script asks only its first. */
export function endpointsAsked(analyzers: readonly Asker[], scalers: readonly Field[]) {
  const ofAnalyzers = analyzers.flatMap(({ spec, field }) =>
    (spec ? dataSourcesOf(spec) : [])
      .flatMap(({ type, endpoint }, at) =>
        type === 'prometheus' ? { endpoint, field: field.at('dataSources', at) } : [],
      )
      .slice(0, spec?.script.type === 'builtin' ? 1 : undefined),
  );
  const ofTriggers = scalers
    .flatMap((scaler) => scaler.items('spec', 'triggers'))
    .map((field) => ({ field, endpoint: field.at('metadata', 'serverAddress').text }));
  return [...ofAnalyzers, ...ofTriggers].flatMap(({ field, endpoint }) =>
    endpoint && endpoint !== OWN_DATA_SOURCE.endpoint ? { field, endpoint: plainEndpoint(endpoint) } : [],
  );
}

/** Every run asks its own Prometheus, so only this shows that a cluster's analyzer or autoscaler would ask another. */
export function warnOfOtherPrometheus(
  stated: readonly string[],
  analyzers: readonly Asker[],
  scalers: readonly Field[],
) {
  if (stated.length === 0) return;
  const known = stated.map(plainEndpoint);
  for (const { field, endpoint } of endpointsAsked(analyzers, scalers)) {
    const message = `${field.origin.owner ?? 'the analyzer'} asks ${endpoint}, and the pods' metrics are in ${listOf(known, 'and')}, as prometheus.endpoint says`;
    if (!known.includes(endpoint)) field.warn('not-scraped', message, `asks ${endpoint}`);
  }
}
