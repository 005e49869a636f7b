import { countOf, formatPercent } from '../figures.ts';
import type { InspectResult } from '../inspection.ts';
import { type FailOn, inspectionSuites, titleOf } from './inspection-suites.ts';
import { codeBlock, paragraph, table, troubles } from './markdown.ts';
import { isFailure } from './suite.ts';

const HEADINGS = ['Route', 'Keys', 'Scope', 'Backend', 'Declared', 'Effective'];

/** The tally, each error and warning, each backend's split, and what the dump does not tell. */
export function* inspectionSummary(result: InspectResult, failOn: FailOn): Generator<string> {
  const { counts, routes, gaps } = result;
  const suites = inspectionSuites(result, failOn);
  const mark = suites.some(({ cases }) => cases.some(isFailure)) ? '❌' : '✅';
  yield `## ${mark} Weighbridge inspect: ${countOf(counts.error, 'error')}, ${countOf(counts.warning, 'warning')}\n\n`;
  yield* troubles(suites);
  const rows = routes.flatMap((route) =>
    route.backends.map(({ name, declaredPercent, effectivePercent }) => [
      ...[titleOf(route), route.keys, route.scope, name],
      ...[declaredPercent, effectivePercent].map((percent) => (percent === null ? 'unknown' : formatPercent(percent))),
    ]),
  );
  if (rows.length > 0) yield* ['### Splits\n\n', ...table(HEADINGS, rows)];
  const unchecked = new Map(
    [...routes.flatMap((route) => route.gaps), ...gaps].map((gap) => [JSON.stringify(gap), gap]),
  );
  if (unchecked.size > 0) yield '### Not checked\n\n';
  for (const { message, command } of unchecked.values()) yield `${paragraph(message)}${codeBlock([command])}`;
}
