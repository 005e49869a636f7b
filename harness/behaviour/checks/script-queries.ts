import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import type { Expression } from '../../../mocks/prometheus/promql/expression.ts';
import { parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { countOf } from '../../../platform/wording.ts';
import { metricsOf } from '../../model/metrics.ts';
import type { Recording } from '../../model/recording.ts';
import { describeUnserved } from './query-subjects.ts';

/** Warns of a custom script that cannot have learnt anything from a query. To be called when the run is over. */
export function reviewScriptQueries(recording: Recording): void {
  const { scenario, scriptQueries, decisions } = recording;
  const queries = scriptQueries.list();
  const first = decisions.find(({ scriptCalls }) => scriptCalls);
  if (first && queries.length === 0 && !scriptQueries.isPartial && !recording.scriptFailures) {
    const message = 'the custom script asked Prometheus nothing, so its weights cannot follow the pods';
    recording.notices.add({ level: 'warning', source: 'analyzer', code: 'no-queries', message });
  }
  const served = queries.length > 0 ? metricsOf(scenario) : [];
  for (const { query, asked, answered, lastMs, error } of queries) {
    const unserved = error === undefined ? describeUnserved(parsedOrNothing(query), served) : undefined;
    const isAlwaysEmpty = answered === 0 && lastMs >= recording.firstDataMs(query);
    if (!isAlwaysEmpty && !unserved && (error === undefined || answered > 0)) continue;
    const fault = answered === 0 ? `came back empty all ${countOf(asked, 'time')}` : 'read no metric';
    const cause =
      error ?? unserved ?? 'its metrics are served, so look at its labels and comparisons, and for NaN from 0 / 0';
    const message = `the script's query ${query.trim().replace(/\s+/g, ' ')} ${fault}: ${cause}`;
    recording.notices.add({ level: 'warning', source: 'analyzer', code: 'MetricsMissing', message });
  }
}

/** A real Prometheus answers queries that ours cannot parse. */
function parsedOrNothing(query: string): Expression {
  try {
    return parsePromql(query);
  } catch (error) {
    if (error instanceof PromqlError) return parsePromql('0');
    throw error;
  }
}
